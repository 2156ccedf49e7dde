#include "formats/stablehlo/quantization.h"

namespace hlorun::stablehlo {
namespace {

using Value = Instruction*;

// One number for all of `like`, or one for each place along `axis`.
template <typename Number>
Value Along(Builder& b, Value like, const std::vector<Number>& numbers,
            std::optional<int64_t> axis) {
  Literal list(Shape(like->type(), axis ? Dims{std::ssize(numbers)} : Dims()));
  for (int64_t i = 0; i < list.size(); ++i)
    list.Set(i, MakeScalar(like->type(), static_cast<double>(numbers[i])));
  return b.Broadcast(b.Constant(list), like->dims(), axis ? Dims{*axis} : Dims());
}

// In a type that it cannot overflow, or as it is if there is nothing to take away.
Value LessZeroPoints(Builder& b, Value x, const Quantization& q) {
  if (std::ranges::count(q.zero_points, 0) == std::ssize(q.zero_points)) return x;
  x = b.Convert(x, BitWidth(x->type()) < 32 ? Type::kS32 : Type::kS64);
  return b.Subtract(x, Along(b, x, q.zero_points, q.axis));
}

// Of values that have been divided by their scales. The bounds are met last, in a type that holds
// them.
Value Rounded(Builder& b, Value steps, const Quantization& q) {
  Value whole =
      b.Unary(Op::kRoundNearestEven, b.Add(steps, Along(b, steps, q.zero_points, q.axis)));
  whole = b.Convert(whole, BitWidth(q.storage) < 32 ? Type::kS32 : Type::kS64);
  return b.Convert(b.Make(Op::kClamp, {b.Like(whole, static_cast<double>(q.least)), whole,
                                       b.Like(whole, static_cast<double>(q.most))}),
                   q.storage);
}

// Others only move their operands' integers, or hand them to a region.
bool Computes(const Site& s) {
  constexpr auto kOthers =
      Spelled("batch_norm_grad", "batch_norm_inference", "batch_norm_training", "cholesky",
              "convolution", "dot", "dot_general", "dynamic_conv", "dynamic_iota", "iota",
              "triangular_solve", "uniform_dequantize", "uniform_quantize");
  const std::optional<Op> op = OpLike(s.name);
  return s.op.dialect == "chlo" || std::ranges::count(kOthers, s.name) > 0 ||
         (op && Has(*op, kElementwise) && op != Op::kMap && op != Op::kBitcastConvert);
}

// The dimension of a product that comes from the dimension `d` of its right operand.
int64_t ResultDimension(const Instruction& product, int64_t d) {
  if (product.Is(Op::kConvolution)) {
    const ConvolutionLabels& labels = product.attrs<ConvolutionAttrs>().labels;
    if (d == labels.filter[0]) return labels.output[1];
  } else if (const DotAttrs& dot = product.attrs<DotAttrs>(); !Contains(dot.rhs_contracting, d)) {
    const Dims free =
        OtherDims(product.operand(1)->rank(), Join(dot.rhs_batch, dot.rhs_contracting));
    return Contains(free, d) ? product.rank() - std::ssize(free) + PositionOf(free, d)
                             : PositionOf(dot.rhs_batch, d);
  }
  BadInput(product.location,
           "the right operand cannot be quantized along dimension {}, which is summed over", d);
}

// The sum is exact, and is scaled in f64, which holds it.
Value IntegerProduct(Rule rule, Site& s, const Quantization& left, const Quantization& right) {
  Builder& b = s.b;
  const Quantization* result = s.op.QuantizationOf(0);
  const Type declared = s.ResultType();
  s.operands[0] = LessZeroPoints(b, s.Array(0), left);
  s.operands[1] = LessZeroPoints(b, s.Array(1), right);
  s.result_shapes[0].type =
      BitWidth(left.storage) + BitWidth(right.storage) <= 16 ? Type::kS32 : Type::kS64;
  Value sum = rule(s)[0], wide = b.Convert(sum, Type::kF64);
  const auto scales = [&](const Quantization& q, std::optional<int64_t> axis) {
    std::vector<double> expressed;
    for (const double scale : q.scales)
      expressed.push_back(ToDouble(q.expressed, MakeScalar(q.expressed, scale)));
    return Along(b, wide, expressed, axis);
  };
  Value scale = b.Multiply(
      scales(left, std::nullopt),
      scales(right, right.axis ? std::optional(ResultDimension(*sum, *right.axis)) : std::nullopt));
  if (result == nullptr) return b.Convert(b.Multiply(wide, scale), declared);
  return Rounded(b, b.Multiply(wide, b.Divide(scale, scales(*result, result->axis))), *result);
}

}  // namespace

Value Requantized(Builder& b, Value x, const Quantization* from, const Quantization* to,
                  Type type) {
  if (from != nullptr && to != nullptr && *from == *to) return x;
  if (from != nullptr) {
    x = b.Convert(LessZeroPoints(b, x, *from), from->expressed);
    x = b.Multiply(x, Along(b, x, from->scales, from->axis));
  }
  x = b.Convert(x, to != nullptr ? to->expressed : type);
  return to != nullptr ? Rounded(b, b.Divide(x, Along(b, x, to->scales, to->axis)), *to) : x;
}

Operands ApplyQuantized(Rule rule, Site& s) {
  // A constant is written as its integers, which may have no sign.
  if (s.name == "constant") return {s.b.Convert(rule(s)[0], s.ResultType())};
  if (!Computes(s)) return rule(s);
  const bool is_product =
      s.name.starts_with("dot") || s.name == "convolution" || s.name == "dynamic_conv";
  if (const Quantization *left = s.QuantizationOf(0), *right = s.QuantizationOf(1);
      is_product && left != nullptr && right != nullptr && !left->axis)
    return {IntegerProduct(rule, s, *left, *right)};
  for (size_t i = 0; i < s.operands.size(); ++i) {
    if (const Quantization* q = s.QuantizationOf(i))
      s.operands[i] = Requantized(s.b, s.Array(i), q, nullptr, q->expressed);
  }
  for (size_t i = 0; i < s.result_shapes.size(); ++i) {
    if (const Quantization* q = s.op.QuantizationOf(i)) s.result_shapes[i].type = q->expressed;
  }
  Operands results = rule(s);
  for (size_t i = 0; i < results.size(); ++i) {
    if (const Quantization* q = s.op.QuantizationOf(i))
      results[i] = Requantized(s.b, results[i], nullptr, q, q->storage);
  }
  return results;
}

}  // namespace hlorun::stablehlo
