#include "formats/hlo_text/shape_parser.h"

#include <absl/strings/ascii.h>

#include "formats/reading/growth_guard.h"
#include "formats/reading/unknown_names.h"
#include "ir/limits.h"

namespace hlorun {
namespace {

// A brace after a shape opens either its layout or the body of a computation.
bool AtLayout(Scanner& scanner) {
  if (scanner.Peek() != '{') return false;
  const Location start = scanner.location();
  scanner.Expect('{');
  const char first = scanner.Peek();
  scanner.Rewind(start);
  return absl::ascii_isdigit(first) || first == ':' || first == '}';
}

int64_t ParseDimension(Scanner& scanner) {
  if (scanner.Try('?')) return Shape::kUnbounded;
  const Location where = scanner.location();
  const int64_t size = scanner.Integer();
  if (size < 0) BadInput(where, "a dimension cannot have size {}", size);
  return size;
}

Dims ParseTile(Scanner& scanner) {
  Dims tile;
  do {
    tile.push_back(scanner.Try('*') ? LayoutDetails::kCombined : scanner.Integer());
  } while (scanner.Try(','));
  scanner.Expect(')');
  return tile;
}

LayoutDetails ParseLayoutDetails(Scanner& scanner) {
  LayoutDetails details;
  const auto try_number = [&](std::string_view opening, int64_t& number) {
    if (!scanner.Try(opening)) return false;
    number = scanner.Integer();
    scanner.Expect(')');
    return true;
  };
  while (scanner.Peek() != '}') {
    if (scanner.Try("T(")) {
      do {
        details.tiles.push_back(ParseTile(scanner));
      } while (scanner.Try('('));
    } else if (!try_number("L(", details.tail_alignment) &&
               !try_number("E(", details.element_bits) && !try_number("S(", details.memory_space)) {
      const Location start = scanner.location();
      if (!scanner.Try('#') && !scanner.Try('*')) scanner.Word();
      if (scanner.Peek() != '(') scanner.Expected("'('");
      scanner.SkipBrackets();
      details.others += scanner.TextSince(start);
    }
  }
  return details;
}

}  // namespace

bool AtShape(Scanner& scanner) {
  if (scanner.Peek() == '%') return false;
  if (scanner.Peek() == '(') return true;
  const Location start = scanner.location();
  const std::string_view word = scanner.Word();
  const bool found = scanner.Peek() == '[' || (word == "b" && scanner.Peek() == '(');
  scanner.Rewind(start);
  return found;
}

Shape ParseTypeAndDims(Scanner& scanner) {
  const Location where = scanner.location();
  const std::string_view name = scanner.Word();
  if (name.empty()) scanner.Expected("a shape");
  const std::optional<Type> type = TypeNamed(name);
  if (!type) {
    std::vector<std::string> known;
    for (int i = 0; IsArrayType(static_cast<Type>(i)); ++i)
      known.emplace_back(Name(static_cast<Type>(i)));
    BadInput(where, "expected a shape, but '{}' is not an element type{}", name,
             scanner.Peek() == '[' ? "; " + HintAbout(name, known) : "");
  }

  Shape shape(*type);
  scanner.Expect('[');
  scanner.List(']', [&] {
    if (scanner.Try("<=")) shape.bounded_dims |= uint64_t{1} << shape.rank() % kMaxRank;
    shape.dims.push_back(ParseDimension(scanner));
  });
  RequireWithinLimits(shape.dims, where);
  if (!shape.is_array() && shape.rank() > 0) BadInput(where, "{} has no dimensions", name);
  return shape;
}

void ParseLayout(Scanner& scanner, Shape& shape) {
  const Location where = scanner.location();
  scanner.Expect('{');
  if (absl::ascii_isdigit(scanner.Peek())) {
    do {
      shape.minor_to_major.push_back(scanner.Integer());
    } while (scanner.Try(','));
  }
  if (scanner.Try(':')) shape.layout_details = ParseLayoutDetails(scanner);
  scanner.Expect('}');
  if (!IsPermutation(shape.minor_to_major, shape.rank())) {
    BadInput(where, "layout {} does not list each dimension of {} once",
             ToString(shape.minor_to_major), ToString(shape));
  }
}

Shape ParseShape(Scanner& scanner) {
  const Scanner::Nested nested(scanner);
  Shape shape;
  if (scanner.Try('(')) {
    scanner.List(')', [&] { shape.elements.push_back(ParseShape(scanner)); });
  } else if (scanner.Try("b(")) {
    shape.type = Type::kBuffer;
    shape.elements.push_back(ParseShape(scanner));
    scanner.Expect(')');
  } else {
    shape = ParseTypeAndDims(scanner);
    if (AtLayout(scanner)) ParseLayout(scanner, shape);
  }
  return shape;
}

}  // namespace hlorun
