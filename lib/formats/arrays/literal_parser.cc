#include "formats/arrays/literal_parser.h"

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>

#include <charconv>
#include <cmath>

#include "formats/hlo_text/shape_parser.h"

namespace hlorun {
namespace {

// After "nan": "(0x...)" gives the mantissa.
uint64_t ParseNanPayload(Scanner& scanner, Type type, bool negative) {
  const FloatFormat& format = FormatOf(type);
  const Location where = scanner.location();
  const std::string_view digits = scanner.Try("(0x") ? scanner.Word() : "";
  uint64_t payload = 0;
  const bool whole = std::from_chars(digits.begin(), digits.end(), payload, 16).ptr == digits.end();
  if (!whole || payload == 0 || payload >> format.mantissa_bits != 0) {
    BadInput(where, "this is not the payload of a NaN in {}", Name(type));
  }
  scanner.Expect(')');
  if (format.specials != FloatFormat::Specials::kIeee) return format.nan_bits();
  return (negative ? format.sign_bit() : 0) | format.overflow_bits() | payload;
}

// Overflow gives an infinity and underflow a zero, as rounding would.
template <typename Float>
std::optional<double> ReadFloat(std::string_view word) {
  Float value = 0;
  const auto [stop, error] = absl::from_chars(word.begin(), word.end(), value);
  if (word.empty() || stop != word.end()) return std::nullopt;
  const bool overflowed = error == std::errc::result_out_of_range && std::fabs(value) > 1;
  return overflowed ? std::copysign(INFINITY, value) : value;
}

uint64_t ParseFloat(Scanner& scanner, Type type, WrittenDigits* digits) {
  const Location where = scanner.location();
  std::string_view word = scanner.Word();
  if (word.starts_with('+')) word.remove_prefix(1);
  if (word.ends_with("nan") && scanner.PeekAdjacent() == '(') {
    return ParseNanPayload(scanner, type, word.starts_with('-'));
  }
  // f32 is read directly, because going through a double would round twice.
  const std::optional<double> value =
      type == Type::kF32 ? ReadFloat<float>(word) : ReadFloat<double>(word);
  if (!value) {
    scanner.Rewind(where);
    scanner.Expected("a number");
  }
  if (digits != nullptr) digits->Add(word);
  const uint64_t bits = EncodeFloat(type, *value);
  if (!std::isfinite(DecodeFloat(type, bits)) && absl::ascii_isdigit(word.back())) {
    BadInput(where, "{} is out of range for {}", word, Name(type));
  }
  return bits;
}

uint64_t ParseInteger(Scanner& scanner, Type type) {
  if (type == Type::kPred && scanner.TryWord("true")) return 1;
  if (type == Type::kPred && scanner.TryWord("false")) return 0;
  const Location where = scanner.location();
  const std::string_view word = scanner.Word();
  const bool negative = word.starts_with('-');
  const std::string_view digits = word.substr(negative || word.starts_with('+') ? 1 : 0);
  uint64_t magnitude = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), magnitude);
  if (digits.empty() || stop != digits.end()) {
    scanner.Rewind(where);
    scanner.Expected(type == Type::kPred ? "true or false" : "an integer");
  }
  const uint64_t limit = negative ? -static_cast<uint64_t>(MinInteger(type)) : MaxInteger(type);
  if (error != std::errc() || magnitude > limit) {
    BadInput(where, "{} is out of range for {}", word, Name(type));
  }
  return negative ? -magnitude : magnitude;
}

void ParseDimension(Scanner& scanner, int64_t d, Literal& array, int64_t& position,
                    WrittenDigits* digits) {
  if (d == array.shape().rank())
    return array.Set(position++, ParseScalar(scanner, array.type(), digits));
  const Location open = scanner.location();
  const int64_t size = array.dims()[d];
  int64_t count = 0;
  scanner.Expect('{');
  while (!scanner.Try('}')) {
    if (scanner.AtEnd()) scanner.Expected("'}'");
    if (count++ == size) {
      BadInput(scanner.location(), "dimension {} of {} has size {}, but more entries follow", d,
               ToString(array.shape()), size);
    }
    ParseDimension(scanner, d + 1, array, position, digits);
    scanner.Try(',');
  }
  if (count < size && (count > 0 || array.size() > 0)) {
    BadInput(open, "dimension {} of {} has size {}, but {} entries are given", d,
             ToString(array.shape()), size, count);
  }
}

// In `f32[2]{0} {1, 2}` the first braces are a layout, since more braces follow.
bool AtLiteralLayout(Scanner& scanner, const Shape& shape) {
  if (scanner.Peek() != '{') return false;
  if (shape.rank() == 0) return true;
  const Location start = scanner.location();
  const std::string_view rest = std::string_view(start.source->text).substr(start.offset + 1);
  const size_t close = rest.find_first_of("{}");
  if (close == std::string_view::npos || rest[close] == '{') return false;
  scanner.Rewind({start.source, start.offset + close + 2});
  const bool is_layout = scanner.Peek() == '{';
  scanner.Rewind(start);
  return is_layout;
}

}  // namespace

Scalar ParseScalar(Scanner& scanner, Type type, WrittenDigits* digits) {
  if (IsFloat(type)) return {ParseFloat(scanner, type, digits)};
  if (!IsComplex(type)) return {ParseInteger(scanner, type)};
  if (!scanner.Try('(')) return {ParseFloat(scanner, PartType(type), digits)};
  Scalar value{ParseFloat(scanner, PartType(type), digits)};
  scanner.Expect(',');
  value.imag_bits = ParseFloat(scanner, PartType(type), digits);
  scanner.Expect(')');
  return value;
}

Literal ParseLiteralValues(Scanner& scanner, const Shape& shape,
                           std::vector<WrittenDigits>* digits) {
  const Location where = scanner.location();
  if (shape.is_tuple()) {
    std::vector<Literal> elements;
    scanner.Expect('(');
    for (const Shape& element : shape.elements) {
      if (!elements.empty()) scanner.Expect(',');
      const Location start = scanner.location();
      const bool has_shape = !element.is_tuple() && scanner.Peek() != '(' && AtShape(scanner);
      elements.push_back(has_shape ? ParseLiteral(scanner, digits)
                                   : ParseLiteralValues(scanner, element, digits));
      if (!Compatible(elements.back().shape(), element)) {
        BadInput(start, "expected {}, found {}", ToString(element),
                 ToString(elements.back().shape()));
      }
    }
    scanner.Expect(')');
    return Literal::Tuple(std::move(elements));
  }
  if (!shape.is_array() || shape.HasUnboundedDims()) {
    BadInput(where, "a literal cannot have shape {}", ToString(shape));
  }
  // Checked first so that a huge shape with a short text allocates nothing.
  if (shape.size() > std::ssize(where.source->text)) {
    BadInput(where, "{} has {} elements, but fewer are given", ToString(shape), shape.size());
  }
  Literal array(shape);
  int64_t position = 0;
  ParseDimension(scanner, 0, array, position,
                 digits != nullptr ? &digits->emplace_back() : nullptr);
  return array;
}

Literal ParseLiteral(Scanner& scanner, std::vector<WrittenDigits>* digits) {
  const Scanner::Nested nested(scanner);
  if (scanner.Try('(')) {
    std::vector<Literal> elements;
    scanner.List(')', [&] { elements.push_back(ParseLiteral(scanner, digits)); });
    return Literal::Tuple(std::move(elements));
  }
  if (scanner.TryWord("token")) {
    scanner.Try("[]");
    return Literal(Shape(Type::kToken));
  }
  Shape shape = ParseTypeAndDims(scanner);
  if (AtLiteralLayout(scanner, shape)) ParseLayout(scanner, shape);
  return ParseLiteralValues(scanner, shape, digits);
}

std::vector<Literal> ParseLiterals(const Source& source, std::vector<WrittenDigits>* digits) {
  Scanner scanner(source);
  std::vector<Literal> literals;
  do {
    literals.push_back(ParseLiteral(scanner, digits));
    scanner.Try(',');
  } while (!scanner.AtEnd());
  return literals;
}

}  // namespace hlorun
