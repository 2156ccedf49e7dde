#include "formats/stablehlo/types.h"

#include <absl/strings/ascii.h>

#include <cmath>

#include "formats/arrays/literal_parser.h"
#include "formats/reading/growth_guard.h"
#include "formats/reading/unknown_names.h"
#include "formats/stablehlo/tokens.h"
#include "ir/limits.h"

namespace hlorun::stablehlo {
namespace {

// `#stablehlo.bounds<8, ?>` after the element type.
void ParseBounds(Scanner& scanner, Shape& shape) {
  const Location where = scanner.location();
  const bool is_versioned = scanner.Try("#vhlo.type_extensions_v1<bounds = [");
  if (!is_versioned && !scanner.Try("#stablehlo.bounds<"))
    Unsupported(where, "a tensor with this encoding is not supported");
  int64_t d = 0;
  scanner.List(is_versioned ? ']' : '>', [&] {
    if (d == shape.rank()) scanner.Expected("'>'");
    if (const int64_t bound = scanner.Try('?') ? INT64_MIN : scanner.Integer();
        bound != INT64_MIN) {
      if (bound < 0) BadInput(where, "a dimension cannot have size {}", bound);
      shape.dims[d] = bound;
      shape.bounded_dims |= uint64_t{1} << d;
    }
    ++d;
  });
  if (is_versioned) scanner.Expect('>');
}

void ParseScale(Scanner& scanner, Quantization& q) {
  if (scanner.Peek() == '{')
    Unsupported(scanner.location(), "quantization by blocks is not supported");
  q.scales.push_back(ToDouble(Type::kF64, ParseScalar(scanner, Type::kF64)));
}

void ParseScaleAndZeroPoint(Scanner& scanner, Quantization& q) {
  ParseScale(scanner, q);
  q.zero_points.push_back(scanner.Try(':') ? scanner.Integer() : 0);
}

void ParseRange(Scanner& scanner, Quantization& q) {
  q.least = scanner.Integer();
  scanner.Expect(':');
  q.most = scanner.Integer();
}

// `i8:f32, 0.5:3, -127:127, 1` or `i8:f32, 0, [0.5, 2.0], [3, 0], -127:127, 1`, which is signed.
void ParseVersionedParameters(Scanner& scanner, Quantization& q, bool is_per_axis) {
  scanner.Expect(',');
  if (is_per_axis) {
    q.axis = scanner.Integer();
    scanner.Expect(',');
    scanner.Expect('[');
    scanner.List(']', [&] { ParseScale(scanner, q); });
    scanner.Expect(',');
    std::ranges::copy(scanner.IntegerList('[', ']'), std::back_inserter(q.zero_points));
  } else {
    ParseScaleAndZeroPoint(scanner, q);
  }
  scanner.Expect(',');
  ParseRange(scanner, q);
  scanner.Expect(',');
  q.storage = IntegerType(BitWidth(q.storage), scanner.Integer() % 2 == 1);
}

// `, 0.5:3` or `:1, {0.5:3, 2.0}`
void ParseParameters(Scanner& scanner, Quantization& q) {
  if (scanner.Try(':')) {
    if (scanner.Peek() == '{') ParseScale(scanner, q);
    q.axis = scanner.Integer();
  }
  scanner.Expect(',');
  if (!q.axis) return ParseScaleAndZeroPoint(scanner, q);
  scanner.Expect('{');
  scanner.List('}', [&] { ParseScaleAndZeroPoint(scanner, q); });
}

// `!quant.uniform<i8<-127:127>:f32 ...>`, or VHLO's form of that.
Quantization ParseQuantization(Scanner& scanner, const Dims& dims) {
  const Location where = scanner.location();
  scanner.Expect('!');
  const std::string_view name = Identifier(scanner);
  if (name != "quant.uniform" && !name.starts_with("vhlo.quant"))
    Unsupported(where, "other dialects' types are not supported");
  scanner.Expect('<');
  Quantization q{ParseElementType(scanner)};
  const int bits = BitWidth(q.storage);
  if (!IsInteger(q.storage) || bits < 2 || bits > 32)
    Unsupported(where, "quantization to {} is not supported", Name(q.storage));
  const auto whole_range = [&] {
    const int64_t least = IsSigned(q.storage) ? -(int64_t{1} << (bits - 1)) : 0;
    return std::pair(least, least + (int64_t{1} << bits) - 1);
  };
  std::tie(q.least, q.most) = whole_range();
  if (scanner.Try('<')) {
    ParseRange(scanner, q);
    scanner.Expect('>');
  }
  scanner.Expect(':');
  q.expressed = ParseElementType(scanner);
  name == "quant.uniform" ? ParseParameters(scanner, q)
                          : ParseVersionedParameters(scanner, q, name != "vhlo.quant_v1");
  scanner.Expect('>');
  const auto is_stored = [&](int64_t n) {
    return n >= whole_range().first && n <= whole_range().second;
  };
  const bool has_axis = q.axis >= 0 && q.axis < std::ssize(dims);
  const bool fits_axis =
      !q.axis || (has_axis && (dims[*q.axis] < 0 || dims[*q.axis] == std::ssize(q.scales)));
  if (!IsFloat(q.expressed) || !fits_axis || q.scales.size() != q.zero_points.size() ||
      q.least > q.most ||
      !std::ranges::all_of(Join(q.zero_points, std::array{q.least, q.most}), is_stored) ||
      !std::ranges::all_of(q.scales,
                           [](double scale) { return scale > 0 && std::isfinite(scale); }))
    BadInput(where,
             "a quantized type needs positive scales, one for each place on its axis, and zero "
             "points and bounds that its integers hold");
  return q;
}

ValueType ParseTensor(Scanner& scanner, Location where) {
  ValueType type;
  Shape& shape = type.shape;
  if (scanner.Try("*x")) shape.dims = Dims(kMaxRank, Shape::kUnbounded);
  while (absl::ascii_isdigit(scanner.Peek()) || scanner.Peek() == '?') {
    shape.dims.push_back(scanner.Try('?') ? Shape::kUnbounded : scanner.Integer());
    scanner.Expect('x');
  }
  if (scanner.Peek() == '!')
    type.quantization =
        std::make_shared<const Quantization>(ParseQuantization(scanner, shape.dims));
  shape.type = type.quantization ? type.quantization->storage : ParseElementType(scanner);
  RequireWithinLimits(shape.dims, where);
  if (scanner.Try(',')) ParseBounds(scanner, shape);
  scanner.Expect('>');
  RequireWithinLimits(shape.dims, where);
  return type;
}

}  // namespace

// But for the integers, MLIR's names are HLO's with capitals.
Type ParseElementType(Scanner& scanner) {
  const Location where = scanner.location();
  if (scanner.Peek() == '!') Unsupported(where, "other dialects' types are not supported");
  const bool is_complex = scanner.Try("complex<");
  scanner.Peek();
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

ValueType ParseType(Scanner& scanner) {
  const Scanner::Nested nested(scanner);
  const Location where = scanner.location();
  if (scanner.Try("tensor<")) return ParseTensor(scanner, where);
  if (scanner.Try("!stablehlo.token") || scanner.Try("!mhlo.token")) return {Shape(Type::kToken)};
  if (scanner.Try("!shape.") && !Identifier(scanner).empty()) return {Shape(Type::kOpaque)};
  if (scanner.Peek() == '!' || scanner.Try("memref<"))
    Unsupported(where, "this type is not supported: a value must be a tensor, a tuple or a token");
  if (scanner.Peek() == 'i' || scanner.Peek() == 'f') return {Shape(ParseElementType(scanner))};
  if (!scanner.Try("tuple<")) scanner.Expected("a type");
  Shape tuple;
  scanner.List('>', [&] { tuple.elements.push_back(ParseType(scanner).shape); });
  return {tuple};
}

// It is held as one of the highest rank, with no size known.
bool IsUnranked(const Shape& declared) {
  return std::ranges::count(declared.dims, Shape::kUnbounded) == kMaxRank;
}

bool Fits(const Shape& shape, const Shape& declared) {
  const auto fits = [](int64_t size, int64_t wanted) {
    return size == wanted || wanted == Shape::kUnbounded;
  };
  return declared.type == Type::kOpaque ||
         (shape.type == declared.type &&
          (IsUnranked(declared) || std::ranges::equal(shape.dims, declared.dims, fits)) &&
          std::ranges::equal(shape.elements, declared.elements, Fits));
}

}  // namespace hlorun::stablehlo
