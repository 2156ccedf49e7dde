#include "formats/stablehlo/elements.h"

#include <absl/strings/ascii.h>

#include <charconv>

#include "formats/arrays/literal_parser.h"
#include "formats/reading/spare_bits.h"
#include "formats/stablehlo/tokens.h"
#include "formats/stablehlo/types.h"

namespace hlorun::stablehlo {
namespace {

uint64_t ParsePart(Scanner& scanner, Type type) {
  const Location where = scanner.location();
  if (scanner.Try("0x")) {
    const std::string_view digits = scanner.TakeWhile(absl::ascii_isalnum);
    uint64_t bits = 0;
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), bits, 16);
    if (error != std::errc() || stop != digits.end() ||
        static_cast<int>(std::bit_width(bits)) > BitWidth(type))
      BadInput(where, "these are not the bits of a {}", Name(type));
    return IsFloat(type) ? bits : WrapInteger(type, bits);
  }
  if (!IsSigned(type) || scanner.Peek() == '-') return ParseScalar(scanner, type).bits;
  return WrapInteger(type, ParseScalar(scanner, IntegerType(BitWidth(type), false)).bits);
}

void ParseRows(Scanner& scanner, int64_t d, Literal& array, int64_t& position) {
  if (d == array.shape().rank()) return array.Set(position++, ParseElement(scanner, array.type()));
  const Location open = scanner.location();
  int64_t count = 0;
  const auto refuse = [&] {
    BadInput(open, "dimension {} of {} has size {}, but another count of entries is given", d,
             ToString(array.shape()), array.dims()[d]);
  };
  scanner.Expect('[');
  scanner.List(']', [&] {
    if (count++ == array.dims()[d]) refuse();
    ParseRows(scanner, d + 1, array, position);
  });
  if (count != array.dims()[d]) refuse();
}

Literal ParseList(Scanner& scanner, const Shape& shape) {
  const Location where = scanner.location();
  if (scanner.Peek() != '[')
    return Literal::Filled(Shape(shape.type), ParseElement(scanner, shape.type));
  // Checked first so that a huge shape with a short text allocates nothing.
  if (shape.size() > std::ssize(where.source->text))
    BadInput(where, "{} has {} elements, but fewer are given", ToString(shape), shape.size());
  Literal array(shape);
  int64_t position = 0;
  ParseRows(scanner, 0, array, position);
  return array;
}

// The bytes of every element, or of one that all are. Older MLIR packs booleans eight to a byte.
Literal ParseHexadecimal(Scanner& scanner, const Shape& shape, size_t skipped_bytes) {
  const Location where = scanner.location();
  std::string_view digits = scanner.Quoted();
  if (!digits.starts_with("0x") || digits.size() % 2 != 0 || digits.size() < 2 + 2 * skipped_bytes)
    BadInput(where, "expected bytes in hexadecimal");
  digits.remove_prefix(2 + 2 * skipped_bytes);
  const auto byte_at = [&](int64_t i) {
    uint8_t byte = 0;
    const char* pair = &digits[2 * i];
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2)
      BadInput(where, "expected bytes in hexadecimal");
    return byte;
  };
  const int64_t count = std::ssize(digits) / 2;
  // One byte is a splat, unless it is no boolean.
  const bool is_splat = count == 1 && (byte_at(0) <= 1 || byte_at(0) == UINT8_MAX);
  const bool is_packed = shape.type == Type::kPred && !is_splat && count != shape.size() &&
                         count == CeilDiv(shape.size(), 8);
  if (!is_packed && count != shape.bytes() && count != ByteWidth(shape.type))
    BadInput(where, "{} takes {} bytes, but {} are given", ToString(shape), shape.bytes(), count);
  Literal array(is_packed || count == shape.bytes() ? shape : Shape(shape.type));
  for (int64_t i = 0, size = array.shape().bytes(); i < size; ++i)
    array.data()[i] =
        static_cast<std::byte>(is_packed ? byte_at(i / 8) >> (i % 8) & 1 : byte_at(i));
  NormalizeSpareBits(array);
  return array;
}

}  // namespace

Scalar ParseElement(Scanner& scanner, Type type) {
  if (!IsComplex(type)) return {ParsePart(scanner, type)};
  scanner.Expect('(');
  Scalar value{ParsePart(scanner, PartType(type))};
  scanner.Expect(',');
  value.imag_bits = ParsePart(scanner, PartType(type));
  scanner.Expect(')');
  return value;
}

std::string Resources::Add(Elements elements) {
  decoded.push_back(std::move(elements));
  return fmt::format("decoded {}", decoded.size() - 1);
}

Elements ParseElements(Scanner& scanner, const Resources& resources) {
  constexpr size_t kAlignmentBytes = 4;  // that a resource starts with
  if (scanner.TryWord("decoded")) {
    if (const auto number = static_cast<size_t>(scanner.Integer());
        number < resources.decoded.size())
      return resources.decoded[number];
  }
  const bool is_resource = scanner.TryWord("dense_resource");
  if (!is_resource && !scanner.TryWord("dense")) scanner.Expected("dense<...>");
  Scanner inside(scanner.location());
  inside.Expect('<');
  SkipNested(scanner);
  scanner.Expect(':');
  const Location where = scanner.location();
  Elements elements{ParseType(scanner).shape};
  const Shape& shape = elements.shape;
  if (!shape.is_array() || shape.HasUnboundedDims())
    BadInput(where, "a constant cannot have shape {}", ToString(shape));
  if (shape.size() == 0) return {shape, Literal(shape)};
  if (!is_resource) {
    elements.values =
        inside.Peek() == '"' ? ParseHexadecimal(inside, shape, 0) : ParseList(inside, shape);
    inside.Expect('>');
  } else if (const auto blob =
                 resources.blobs.find(inside.Peek() == '"' ? inside.Quoted() : Identifier(inside));
             blob != resources.blobs.end()) {
    Scanner at_blob(blob->second);
    elements.values = ParseHexadecimal(at_blob, shape, kAlignmentBytes);
  }
  return elements;
}

}  // namespace hlorun::stablehlo
