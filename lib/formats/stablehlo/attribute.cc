#include "formats/stablehlo/attribute.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <bit>

#include "formats/reading/checks.h"
#include "formats/stablehlo/elements.h"
#include "formats/stablehlo/tokens.h"

namespace hlorun::stablehlo {
namespace {

bool IsOpening(char c) { return c == '[' || c == '{' || c == '(' || c == '<'; }

void SkipAtom(Scanner& scanner) {
  if (IsOpening(scanner.Peek())) {
    SkipNested(scanner);
    scanner.TakeWhile(absl::ascii_isdigit);  // a part of an axis is `(1)2`
    return;
  }
  if (!scanner.Try('#') && !scanner.Try('!')) scanner.Try('@');
  if (scanner.Peek() == '"') {
    scanner.Quoted();
  } else if (Identifier(scanner).empty()) {
    scanner.Expected("a value");
  }
  if (scanner.PeekAdjacent() == '<' || scanner.PeekAdjacent() == '(') SkipNested(scanner);
}

void SkipTypedValue(Scanner& scanner) {
  SkipValue(scanner);
  if (scanner.Try(':')) SkipValue(scanner);
}

// Past `#stablehlo.name<`, or a lone '<'.
bool TryOpenDialectValue(Scanner& scanner) {
  if (scanner.Try('#')) Identifier(scanner);
  return scanner.Try('<');
}

int64_t ParseIntegerOrBool(Scanner& scanner) {
  return scanner.TryWord("true") ? 1 : scanner.TryWord("false") ? 0 : scanner.Integer();
}

void AppendIntegers(Scanner& scanner, Dims& list) {
  const Scanner::Nested nested(scanner);
  if (!scanner.Try('[')) return list.push_back(ParseIntegerOrBool(scanner));
  scanner.List(']', [&] { AppendIntegers(scanner, list); });
}

Dims IntegersOf(const Elements& elements, Location where) {
  constexpr int64_t kLongest = 1 << 21;
  if (!elements.values || IsInexact(elements.shape.type) || elements.shape.size() > kLongest)
    BadInput(where, "expected a list of integers, found {}", ToString(elements.shape));
  Dims list(elements.shape.size());
  for (int64_t i = 0; i < std::ssize(list); ++i)
    list[i] = static_cast<int64_t>(elements.values->Get(elements.is_splat() ? 0 : i).bits);
  return list;
}

// `letters` are what HLO text calls the dimensions, in the order of ConvolutionLabels.
Dims ParseLabels(Scanner& scanner, std::string_view letters) {
  const Location where = scanner.location();
  std::vector<std::string_view> labels;
  scanner.Expect('[');
  scanner.List(']', [&] { labels.push_back(Identifier(scanner)); });
  Dims dims;
  for (size_t i = 0; i < std::max<size_t>(labels.size(), 2); ++i) {
    const std::string wanted = i < 2 ? std::string(1, letters[i]) : fmt::to_string(i - 2);
    dims.push_back(std::ranges::find(labels, wanted) - labels.begin());
    if (dims.back() == std::ssize(labels))
      BadInput(where, "these dimensions must have one '{}'", wanted);
  }
  return dims;
}

}  // namespace

void SkipValue(Scanner& scanner) {
  while (true) {
    SkipAtom(scanner);
    const Location end = scanner.location();
    if (scanner.Try("->") || (scanner.Try('x') && scanner.Peek() == '[')) continue;
    return scanner.Rewind(end);
  }
}

Scanner Attribute::Open() const { return Scanner(where_); }

std::string_view Attribute::Text() const {
  Scanner scanner = Open();
  SkipAtom(scanner);
  return scanner.TextSince(where_);
}

int64_t Attribute::Integer() const { return Open().Integer(); }

float Attribute::Float() const {
  Scanner scanner = Open();
  return std::bit_cast<float>(static_cast<uint32_t>(ParseElement(scanner, Type::kF32).bits));
}

bool Attribute::Bool() const {
  Scanner scanner = Open();
  return is_unit_ || scanner.TryWord("unit") || ParseIntegerOrBool(scanner) != 0;
}

Dims Attribute::Integers() const {
  Scanner scanner = Open();
  if (scanner.Peek() == 'd') return IntegersOf(ParseElements(scanner, {}), where_);
  Dims list;
  if (scanner.Try("array<")) {
    Identifier(scanner);
    scanner.Try(':');
    scanner.List('>', [&] { list.push_back(ParseIntegerOrBool(scanner)); });
  } else {
    AppendIntegers(scanner, list);
  }
  return list;
}

std::pair<Dims, Dims> Attribute::IntegersOfBothSides() const {
  Scanner scanner = Open();
  Dims lhs = scanner.IntegerList('[', ']');
  scanner.Expect('x');
  return {std::move(lhs), scanner.IntegerList('[', ']')};
}

// An escape is two hexadecimal digits, or one of `"\nt`.
std::string Attribute::String() const {
  Scanner scanner = Open();
  if (scanner.Try('@') && scanner.Peek() != '"') return std::string(Identifier(scanner));
  const std::string_view escaped = scanner.Quoted();
  std::string bytes;
  for (size_t i = 0; i < escaped.size(); ++i) {
    if (escaped[i] != '\\') {
      bytes += escaped[i];
    } else if (const char c = escaped[++i]; i + 1 < escaped.size() && absl::ascii_isxdigit(c) &&
                                            absl::ascii_isxdigit(escaped[i + 1])) {
      bytes += absl::HexStringToBytes({&escaped[i++], 2});
    } else {
      bytes += c == 'n' ? '\n' : c == 't' ? '\t' : c;
    }
  }
  return bytes;
}

std::string_view Attribute::Keyword() const {
  Scanner scanner = Open();
  if (scanner.Peek() == '"') return scanner.Quoted();
  const bool is_wrapped = TryOpenDialectValue(scanner);
  const std::string_view first = Identifier(scanner);
  return is_wrapped && scanner.Peek() != '>' ? Identifier(scanner) : first;
}

Dictionary Attribute::Fields() const {
  Scanner scanner = Open();
  const bool is_wrapped = TryOpenDialectValue(scanner);
  if (!is_wrapped) scanner.Expect('{');
  Dictionary fields(where_);
  fields.ParseUntil(scanner, is_wrapped ? '>' : '}');
  return fields;
}

std::vector<Attribute> Attribute::Items() const {
  Scanner scanner = Open();
  std::vector<Attribute> items;
  scanner.Expect('[');
  scanner.List(']', [&] {
    items.emplace_back(scanner.location());
    SkipTypedValue(scanner);
  });
  return items;
}

ConvolutionLabels Attribute::Labels() const {
  Scanner scanner = Open();
  TryOpenDialectValue(scanner);
  if (scanner.TryWord("raw")) {
    Dictionary fields(where_);
    fields.ParseUntil(scanner, '>');
    return fields.Labels();
  }
  ConvolutionLabels labels{ParseLabels(scanner, kActivationLetters)};
  scanner.Expect('x');
  labels.filter = ParseLabels(scanner, kFilterLetters);
  if (!scanner.Try("->")) scanner.Expected("'->'");
  labels.output = ParseLabels(scanner, kActivationLetters);
  RequireSpellable(labels, where_);
  return labels;
}

void Dictionary::ParseUntil(Scanner& scanner, char close) {
  scanner.List(close, [&] {
    const Location where = scanner.location();
    const std::string_view name = scanner.Peek() == '"' ? scanner.Quoted() : Identifier(scanner);
    if (name.empty()) scanner.Expected("an attribute");
    if (!scanner.Try('=')) return Add(name, Attribute(where, /*is_unit=*/true));
    Add(name, Attribute(scanner.location()));
    SkipTypedValue(scanner);
  });
}

std::optional<Attribute> Dictionary::Find(Names names) const {
  for (const std::string_view wanted : names) {
    for (const auto& [name, value] : entries_) {
      if (name == wanted) return value;
    }
  }
  return std::nullopt;
}

Attribute Dictionary::Need(Names names) const {
  const std::optional<Attribute> found = Find(names);
  if (!found) BadInput(owner_, "this needs the attribute '{}'", *names.begin());
  return *found;
}

void Dictionary::RequireOnly(Names names) const {
  for (const auto& [name, value] : entries_) {
    if (std::ranges::find(names, name) == names.end())
      Unsupported(value.location(), "the key '{}' is not supported here", name);
  }
}

std::vector<Attribute> Dictionary::Items(Names names) const {
  return Find(names) ? Need(names).Items() : std::vector<Attribute>();
}

Dictionary Dictionary::Group(Names names) const {
  return Find(names) ? Need(names).Fields() : *this;
}

ConvolutionLabels Dictionary::Labels() const {
  const auto of = [&](const std::string& array, const std::string& first,
                      const std::string& second) {
    const Dims labels = Join(
        Dims{Integer({array + first + "_dimension"}), Integer({array + second + "_dimension"})},
        Integers({array + "spatial_dimensions"}));
    if (!IsPermutation(labels, std::ssize(labels)))
      BadInput(owner_, "the {}dimensions must be all of 0 to {}", array, labels.size() - 1);
    return labels;
  };
  const ConvolutionLabels labels{of("input_", "batch", "feature"),
                                 of("kernel_", "output_feature", "input_feature"),
                                 of("output_", "batch", "feature")};
  RequireSpellable(labels, owner_);
  return labels;
}

Dims Dictionary::Integers(Names names) const {
  return Find(names) ? Need(names).Integers() : Dims();
}
int64_t Dictionary::Integer(Names names) const { return Find(names) ? Need(names).Integer() : 0; }
bool Dictionary::Bool(Names names) const { return Find(names) && Need(names).Bool(); }

}  // namespace hlorun::stablehlo
