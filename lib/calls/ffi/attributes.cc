#include "calls/ffi/attributes.h"

#include <map>

#include "formats/proto/type_numbers.h"
#include "formats/stablehlo/attribute.h"
#include "formats/stablehlo/elements.h"
#include "formats/stablehlo/tokens.h"
#include "formats/stablehlo/types.h"

namespace hlorun::calls::ffi {
namespace {

std::string ParseString(Scanner& scanner) {
  const stablehlo::Attribute text(scanner.location());
  scanner.Quoted();
  return text.String();
}

// The type follows the number, but says how to read it.
Literal ParseNumber(Scanner& scanner) {
  Scanner number(scanner.location());
  const std::string_view word = scanner.Name("a value");
  const Type type = scanner.Try(':')                      ? stablehlo::ParseElementType(scanner)
                    : word == "true" || word == "false"   ? Type::kPred
                    : word.find('.') != std::string::npos ? Type::kF64
                                                          : Type::kS64;
  return Literal::Filled(Shape(type), stablehlo::ParseElement(number, type));
}

}  // namespace

ParsedAttributes::ParsedAttributes(const std::string& config) {
  const Source source{"backend_config", config.empty() ? "{}" : config};
  Scanner scanner(source);
  root_ = ParseDictionary(scanner);
  if (!scanner.AtEnd()) scanner.Expected("the end of the configuration");
}

template <typename T>
const T& ParsedAttributes::Keep(T value) {
  return *static_cast<const T*>(kept_.emplace_back(std::make_shared<T>(std::move(value))).get());
}

const ByteSpan* ParsedAttributes::KeepBytes(std::string bytes) {
  const std::string& kept = Keep(std::move(bytes));
  return &Keep(ByteSpan{kept.data(), kept.size()});
}

const Attrs* ParsedAttributes::ParseDictionary(Scanner& scanner) {
  const Scanner::Nested nested(scanner);
  std::map<std::string, Entry> sorted;
  scanner.Expect('{');
  scanner.List('}', [&] {
    const std::string name =
        scanner.Peek() == '"' ? ParseString(scanner) : std::string(stablehlo::Identifier(scanner));
    scanner.Expect('=');
    sorted[name] = ParseValue(scanner);
  });
  std::vector<Attrs::Kind> kinds;
  std::vector<const ByteSpan*> names;
  std::vector<const void*> values;
  for (const auto& [name, entry] : sorted) {
    kinds.push_back(entry.first);
    names.push_back(KeepBytes(name));
    values.push_back(entry.second);
  }
  return &Keep(
      Attrs{{}, std::ssize(sorted), Keep(kinds).data(), Keep(names).data(), Keep(values).data()});
}

ParsedAttributes::Entry ParsedAttributes::ParseValue(Scanner& scanner) {
  const char first = scanner.Peek();
  if (first == '{') return {Attrs::kDictionary, ParseDictionary(scanner)};
  if (first == '"') return {Attrs::kString, KeepBytes(ParseString(scanner))};
  if (first == 'a' || first == 'd') {
    const Literal& array = Keep(ParseArray(scanner));
    return {Attrs::kArray, &Keep(Array{proto::NumberOf(array.type()),
                                       static_cast<size_t>(array.size()), array.data()})};
  }
  const Literal& number = Keep(ParseNumber(scanner));
  return {Attrs::kScalar, &Keep(ScalarAttr{proto::NumberOf(number.type()), number.data()})};
}

// `array<i32: 1, 2>` or `dense<[1, 2]> : tensor<2xi32>`
Literal ParsedAttributes::ParseArray(Scanner& scanner) {
  const Location where = scanner.location();
  if (!scanner.Try("array<")) {
    const stablehlo::Elements elements = stablehlo::ParseElements(scanner, {});
    if (!elements.values) BadInput(where, "these values were left out");
    return elements.is_splat() ? Literal::Filled(elements.shape, elements.values->Get(0))
                               : *elements.values;
  }
  const Type type = stablehlo::ParseElementType(scanner);
  std::vector<Scalar> values;
  scanner.Try(':');
  scanner.List('>', [&] { values.push_back(stablehlo::ParseElement(scanner, type)); });
  Literal array(Shape(type, {std::ssize(values)}));
  for (int64_t i = 0; const Scalar value : values) array.Set(i++, value);
  return array;
}

}  // namespace hlorun::calls::ffi
