#include "ir/shape_rules/shape_rules.h"

namespace hlorun {
namespace {

// Operands are converted to the declared type, which may be wider or narrower than theirs.
Type ProductType(const Instruction& x) {
  const Type lhs = ArrayOperand(x, 0).type, rhs = ArrayOperand(x, 1).type;
  if (x.shape.is_array()) return x.type();
  return BitWidth(rhs) > BitWidth(lhs) ? rhs : lhs;
}

void RequirePairedDims(const Instruction& x, std::string_view verb, const Dims& lhs_dims,
                       const Dims& rhs_dims) {
  Require(lhs_dims.size() == rhs_dims.size(), x, "{} lhs dimensions {} with rhs dimensions {}",
          verb, lhs_dims, rhs_dims);
  for (size_t i = 0; i < lhs_dims.size(); ++i) {
    const int64_t lhs = x.operand(0)->dims()[lhs_dims[i]], rhs = x.operand(1)->dims()[rhs_dims[i]];
    Require(lhs == rhs, x, "{} lhs dimension {} (size {}) with rhs dimension {} (size {})", verb,
            lhs_dims[i], lhs, rhs_dims[i], rhs);
  }
}

// `rhs_dropped` are dimensions that are neither paired nor kept.
Shape DotShape(const Instruction& x, const DotAttrs& dot, const Dims& rhs_dropped = {}) {
  const Shape& lhs = ArrayOperand(x, 0);
  const Shape& rhs = ArrayOperand(x, 1);
  const Dims rhs_used = Join(dot.rhs_batch, dot.rhs_contracting, rhs_dropped);
  RequireDimsOf(x, "lhs batch and contracting dimensions", Join(dot.lhs_batch, dot.lhs_contracting),
                lhs);
  RequireDimsOf(x, "rhs batch and contracting dimensions", rhs_used, rhs);
  RequirePairedDims(x, "batches", dot.lhs_batch, dot.rhs_batch);
  RequirePairedDims(x, "contracts", dot.lhs_contracting, dot.rhs_contracting);
  return Shape(ProductType(x), Join(Pick(lhs.dims, Join(dot.lhs_batch, dot.LhsFree(lhs.rank()))),
                                    Pick(rhs.dims, OtherDims(rhs.rank(), rhs_used))));
}

const Shape& SquareMatrices(const Instruction& x) {
  const Shape& a = ArrayOperand(x, 0);
  Require(IsInexact(a.type) && a.rank() >= 2 && a.dims.back() == a.dims[a.rank() - 2], x,
          "needs square matrices of floats or complex numbers, but has {}", a);
  return a;
}

}  // namespace

Shape InferDot(const Instruction& x) { return DotShape(x, x.attrs<DotAttrs>()); }

// Each scale covers a block of its operand, or is a scalar that stands for no scaling.
Shape InferScaledDot(const Instruction& x) {
  for (const int64_t side : {0, 1}) {
    const Shape& operand = ArrayOperand(x, side);
    const Shape& scale = ArrayOperand(x, side + 2);
    const auto divides = [](int64_t part, int64_t whole) { return part > 0 && whole % part == 0; };
    Require(scale.is_scalar() || std::ranges::equal(scale.dims, operand.dims, divides), x,
            "cannot divide {} into blocks for the scales {}", operand, scale);
  }
  return InferDot(x);
}

Shape InferRaggedDot(const Instruction& x) {
  const auto& [dot, lhs_ragged, rhs_group] = x.attrs<RaggedDotAttrs>();
  Shape result = DotShape(x, dot, rhs_group);
  const int64_t ragged = SingleDimOf(x, lhs_ragged, x.operand(0)->shape);
  const Shape& group_sizes = ArrayOperand(x, 2);
  Require(IsInteger(group_sizes.type) && group_sizes.rank() > 0, x,
          "needs a vector of integer group sizes, but has {}", group_sizes);
  const int64_t groups = group_sizes.dims.back();
  const bool is_free = Contains(dot.LhsFree(x.operand(0)->rank()), ragged);
  const Dims rhs_groups = Pick(x.operand(1)->dims(), rhs_group);
  Require(rhs_groups == (is_free ? Dims{groups} : Dims{}), x,
          "has {} groups along a {} dimension, but rhs group dimensions of sizes {}", groups,
          is_free ? "free" : "paired", rhs_groups);
  if (Contains(dot.lhs_contracting, ragged)) result.dims.insert(result.dims.begin(), groups);
  return result;
}

Dims ConvolutionOutputDims(const Instruction& x, const ConvolutionAttrs& attrs, const Shape& input,
                           const Shape& filter) {
  const auto& [window, labels, feature_groups, batch_groups, precision] = attrs;
  Require(!labels.input.empty(), x, "needs the attribute 'dim_labels'");
  Require(IsPermutation(labels.input, input.rank()) && IsPermutation(labels.filter, input.rank()) &&
              IsPermutation(labels.output, input.rank()) && filter.rank() == input.rank(),
          x, "has {}, {} and {} dim_labels, but its input is {} and its filter {}",
          labels.input.size(), labels.filter.size(), labels.output.size(), input, filter);
  const Dims in = Pick(input.dims, labels.input), taps = Pick(filter.dims, labels.filter);
  const int64_t batch = in[0], features = in[1], output_features = taps[0];
  Require(feature_groups > 0 && batch_groups > 0 && (feature_groups == 1 || batch_groups == 1), x,
          "has {} feature groups and {} batch groups; one must be 1 and the other positive",
          feature_groups, batch_groups);
  Require(features % feature_groups == 0 && features / feature_groups == taps[1], x,
          "has {} input features in {} groups, but its filter takes {} a group", features,
          feature_groups, taps[1]);
  Require(output_features % (feature_groups * batch_groups) == 0, x,
          "cannot divide {} output features into {} groups", output_features,
          feature_groups * batch_groups);
  Require(batch % batch_groups == 0, x, "cannot divide a batch of {} into {} groups", batch,
          batch_groups);
  const Dims spatial = WindowOutputSizes(x, window, Dims(in.begin() + 2, in.end()));
  const Dims filter_spatial(taps.begin() + 2, taps.end());
  Require(WindowSizes(window) == filter_spatial, x, "has a window of size {}, but a filter of {}",
          WindowSizes(window), filter_spatial);
  Dims output(input.rank());
  Place(output, labels.output, Join(Dims{batch / batch_groups, output_features}, spatial));
  return output;
}

Shape InferConvolution(const Instruction& x) {
  return Shape(ProductType(x), ConvolutionOutputDims(x, x.attrs<ConvolutionAttrs>(),
                                                     ArrayOperand(x, 0), ArrayOperand(x, 1)));
}

Shape InferCholesky(const Instruction& x) {
  return Shape(SquareMatrices(x).type, x.operand(0)->dims());
}

Shape InferTriangularSolve(const Instruction& x) {
  const Shape& a = SquareMatrices(x);
  const Shape& b = ArrayOperand(x, 1);
  Shape expected(a.type, a.dims);
  const int64_t free = a.rank() - (x.attrs<TriangularSolveAttrs>().left_side ? 1 : 2);
  if (b.rank() == a.rank()) expected.dims[free] = b.dims[free];
  RequireOperandShape(x, 1, expected);
  return expected;
}

Shape InferFft(const Instruction& x) {
  const auto& [kind, lengths] = x.attrs<FftAttrs>();
  const Shape& operand = ArrayOperand(x, 0);
  const int64_t rank = std::ssize(lengths);
  Require(rank >= 1 && rank <= operand.rank() && std::ranges::min(lengths) >= 0, x,
          "cannot transform {} with fft_length={}", operand, lengths);
  const Type part = PartType(operand.type) == Type::kF64 ? Type::kF64 : Type::kF32;
  Shape whole(ComplexType(part), operand.dims);
  Place(whole.dims, Sequence(rank, operand.rank() - rank), lengths);
  Shape half = whole;
  half.dims.back() = lengths.back() == 0 ? 0 : lengths.back() / 2 + 1;
  const Shape real = whole.WithType(part);
  RequireOperandShape(x, 0, kind == FftKind::kRfft ? real : kind == FftKind::kIrfft ? half : whole);
  return kind == FftKind::kRfft ? half : kind == FftKind::kIrfft ? real : whole;
}

}  // namespace hlorun
