#include "formats/stablehlo/tokens.h"

#include <absl/strings/ascii.h>

#include "formats/reading/growth_guard.h"
#include "formats/reading/unknown_names.h"

namespace hlorun::stablehlo {
namespace {

// `#stablehlo.bounds<8, ?>` after the element type.
void ParseBounds(Scanner& scanner, Shape& shape) {
  const Location where = scanner.location();
  if (!scanner.Try("#stablehlo.bounds<"))
    Unsupported(where, "a tensor with this encoding is not supported");
  int64_t d = 0;
  scanner.List('>', [&] {
    if (d == shape.rank()) scanner.Expected("'>'");
    if (!scanner.Try('?')) {
      shape.dims[d] = scanner.Integer();
      if (shape.dims[d] < 0) BadInput(where, "a dimension cannot have size {}", shape.dims[d]);
      shape.bounded_dims |= uint64_t{1} << d;
    }
    ++d;
  });
}

Shape ParseTensor(Scanner& scanner, Location where) {
  Shape shape;
  while (absl::ascii_isdigit(scanner.Peek()) || scanner.Peek() == '?' || scanner.Peek() == '*') {
    shape.dims.push_back(scanner.Try('?') || scanner.Try('*') ? Shape::kUnbounded
                                                              : scanner.Integer());
    scanner.Expect('x');
  }
  shape.type = ParseElementType(scanner);
  RequireWithinLimits(shape.dims, where);
  if (scanner.Try(',')) ParseBounds(scanner, shape);
  scanner.Expect('>');
  RequireWithinLimits(shape.dims, where);
  if (shape.HasUnboundedDims()) {
    Unsupported(where,
                "{} is not supported: its size is not known. Lower the function for the shapes "
                "that it will run on",
                scanner.TextSince(where));
  }
  return shape;
}

}  // namespace

// But for the integers, MLIR's names are HLO's with capitals.
Type ParseElementType(Scanner& scanner) {
  const Location where = scanner.location();
  if (scanner.Peek() == '!')
    Unsupported(where, "quantized and other dialects' types are not supported");
  const bool is_complex = scanner.Try("complex<");
  std::string name = absl::AsciiStrToLower(std::string(scanner.TakeWhile(absl::ascii_isalnum)));
  if (name.empty()) scanner.Expected("an element type");
  if (name == "i1") return Type::kPred;
  if (name == "index") return Type::kS64;
  if (name.starts_with("ui") || name.starts_with("si")) name.erase(1, 1);
  if (name.starts_with('i')) name[0] = 's';
  const std::optional<Type> type = TypeNamed(name);
  if (!type || !IsArrayType(*type) || (is_complex && *type != Type::kF32 && *type != Type::kF64))
    BadInput(where, "unknown element type '{}'; {}", scanner.TextSince(where), HintAbout(name, {}));
  if (is_complex) scanner.Expect('>');
  return is_complex ? ComplexType(*type) : *type;
}

std::string_view Identifier(Scanner& scanner) {
  scanner.Peek();
  return scanner.TakeWhile([](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '$' || c == '-' || c == '+';
  });
}

void SkipNested(Scanner& scanner) {
  const Location open = scanner.location();
  int64_t depth = 0;
  do {
    // A constant may be gigabytes of numbers.
    const std::string_view plain = scanner.TakeWhile([](char c) {
      return c != '[' && c != ']' && c != '(' && c != ')' && c != '{' && c != '}' && c != '<' &&
             c != '>' && c != '"';
    });
    const char c = scanner.PeekAdjacent();
    if (c == 0) BadInput(open, "this bracket is never closed");
    if (c == '"') {
      scanner.Quoted();
      continue;
    }
    scanner.Expect(c);
    const bool is_arrow = c == '>' && plain.ends_with('-');
    depth += is_arrow ? 0 : c == '[' || c == '(' || c == '{' || c == '<' ? 1 : -1;
  } while (depth > 0);
}

Shape ParseType(Scanner& scanner) {
  const Scanner::Nested nested(scanner);
  const Location where = scanner.location();
  if (scanner.Try("tensor<")) return ParseTensor(scanner, where);
  if (scanner.Try("!stablehlo.token") || scanner.Try("!mhlo.token")) return Shape(Type::kToken);
  if (scanner.Peek() == '!' || scanner.Try("memref<"))
    Unsupported(where, "this type is not supported: a value must be a tensor, a tuple or a token");
  if (!scanner.Try("tuple<")) scanner.Expected("a type");
  Shape tuple;
  scanner.List('>', [&] { tuple.elements.push_back(ParseType(scanner)); });
  return tuple;
}

}  // namespace hlorun::stablehlo
