// Each rule keeps every bit of every value, NaN payloads aside. That rules out most identities of
// real numbers: x + 0 is not x (for -0), and x * 0 is not 0.
#include <cmath>

#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/passes.h"
#include "passes/simplify/guarded_updates.h"

namespace hlorun {
namespace {

using Value = Instruction*;

Value SimplifyBroadcast(Builder& b, const Instruction& x) {
  Value operand = x.operand(0);
  if (operand->Is(Op::kBroadcast)) {
    return b.Broadcast(operand->operand(0), x.dims(), Pick(x.dimensions(), operand->dimensions()));
  }
  const bool repeats_nothing = operand->rank() > 0 && operand->shape.size() == x.shape.size();
  return repeats_nothing && std::ranges::is_sorted(x.dimensions()) ? b.Reshape(operand, x.dims())
                                                                   : nullptr;
}

Value SimplifyTranspose(Builder& b, const Instruction& x) {
  Value operand = x.operand(0);
  if (operand->Is(Op::kTranspose)) {
    return b.Transpose(operand->operand(0), Pick(operand->dimensions(), x.dimensions()));
  }
  Dims moved;
  std::ranges::copy_if(x.dimensions(), std::back_inserter(moved),
                       [&](int64_t d) { return operand->dims()[d] != 1; });
  return std::ranges::is_sorted(moved) ? b.Reshape(operand, x.dims()) : nullptr;
}

// A slice that lies within one piece of a concatenation need not wait for the others.
Value SimplifySlice(Builder& b, const Instruction& x) {
  Value operand = x.operand(0);
  if (operand->dims() == x.dims()) return operand;
  if (!operand->Is(Op::kConcatenate)) return nullptr;
  SliceAttrs attrs = x.attrs<SliceAttrs>();
  const int64_t d = operand->dimensions()[0];
  SliceDim& range = attrs.slice[d];
  for (Value piece : operand->operands) {
    if (range.start >= 0 && range.limit <= piece->dims()[d])
      return b.Make(Op::kSlice, {piece}, attrs);
    range.start -= piece->dims()[d];
    range.limit -= piece->dims()[d];
  }
  return nullptr;
}

Value SimplifyDynamicSlice(Builder& b, const Instruction& x) {
  Value operand = x.operand(0);
  if (x.operand_count() != x.rank() + 1) return nullptr;
  SliceAttrs attrs;
  for (int64_t d = 0; d < x.rank(); ++d) {
    const auto last = static_cast<double>(operand->dims()[d] - x.dims()[d]);
    const std::optional<Scalar> given = last == 0 ? Scalar{} : SplatValue(*x.operand(d + 1));
    if (!given) return nullptr;
    const auto start =
        static_cast<int64_t>(std::clamp(ToDouble(x.operand(d + 1)->type(), *given), 0.0, last));
    attrs.slice.push_back({start, start + x.dims()[d]});
  }
  return b.Make(Op::kSlice, {operand}, attrs);
}

Value FoldPadIntoConvolution(Builder& b, const Instruction& x) {
  Value pad = x.operand(0);
  if (!pad->Is(Op::kPad) || SplatValue(*pad->operand(1)) != Scalar{} ||
      pad->type() == Type::kF8E8M0FNU) {
    return nullptr;
  }
  ConvolutionAttrs attrs = x.attrs<ConvolutionAttrs>();
  const std::vector<PadDim> padding = Pick(pad->attrs<PadAttrs>().padding, attrs.labels.input);
  if (padding[0] != PadDim{} || padding[1] != PadDim{}) return nullptr;
  for (size_t d = 0; d < attrs.window.size(); ++d) {
    WindowDim& dim = attrs.window[d];
    const auto& [low, high, interior] = padding[d + 2];
    if (dim.base_dilation != 1 || low < 0 || high < 0) return nullptr;
    dim.pad_low += low;
    dim.pad_high += high;
    dim.base_dilation = interior + 1;
  }
  return b.Make(Op::kConvolution, {pad->operand(0), x.operand(1)}, attrs, x.shape);
}

// A large computed operand goes on the left, where its rows are the result's, so that the two can
// share a row kernel. What is transposed instead is small.
Value PutLargerFactorFirst(Builder& b, const Instruction& x) {
  constexpr int64_t kMuchLarger = 8;
  Value lhs = x.operand(0), rhs = x.operand(1);
  // Converted weights are not computed, but a softmax is often rounded to a narrower type.
  const Instruction* computed = rhs->Is(Op::kConvert) ? rhs->operand(0) : rhs;
  if (!computed->Has(kElementwise) || computed->Is(Op::kConvert) ||
      rhs->shape.size() <= kMuchLarger * std::max(lhs->shape.size(), x.shape.size()))
    return nullptr;
  const DotAttrs& dot = x.attrs<DotAttrs>();
  const int64_t batch = std::ssize(dot.lhs_batch), left = std::ssize(dot.LhsFree(lhs->rank())),
                right = x.rank() - batch - left;
  Value swapped = b.Dot(rhs, lhs, dot.WithSidesSwapped(), x.type());
  return b.Transpose(swapped,
                     Join(Sequence(batch), Sequence(left, batch + right), Sequence(right, batch)));
}

Value SimplifyConditional(Builder& b, const Instruction& x) {
  const std::optional<Scalar> selector = SplatValue(*x.operand(0));
  if (!selector) return nullptr;
  const uint64_t branch = x.operand(0)->type() == Type::kPred
                              ? 1 - selector->bits
                              : std::min<uint64_t>(selector->bits, x.called.size() - 1);
  return b.Inline(*x.called[branch], {x.operands[branch + 1]});
}

// Whether every value of `from` is also one of `to`.
bool ConvertsExactly(Type from, Type to) {
  if (IsFloat(from)) return to == Type::kF64 || (to == Type::kF32 && from != Type::kF64);
  return !IsComplex(from) && IsInteger(to) && MinInteger(to) <= MinInteger(from) &&
         MaxInteger(to) >= MaxInteger(from);
}

Value SimplifyConvert(Builder& b, const Instruction& x) {
  Value operand = x.operand(0);
  if (operand->type() == x.type()) return operand;
  const bool skips_a_step =
      operand->Is(Op::kConvert) && ConvertsExactly(operand->operand(0)->type(), operand->type());
  return skips_a_step ? b.Convert(operand->operand(0), x.type()) : nullptr;
}

Value SimplifyWithConstant(Builder& b, const Instruction& x, Value other, Scalar constant) {
  if (IdentityOf(x.op, x.type()) == constant) return other;
  if (IsComplex(x.type())) return nullptr;
  const double value = ToDouble(x.type(), constant);
  if (x.Is(Op::kSubtract) && value == 0 && !std::signbit(value)) return other;
  if ((x.Is(Op::kMultiply) || x.Is(Op::kDivide) || x.Is(Op::kPower)) && value == 1) return other;
  if (x.Is(Op::kPower) && value == 2) return b.Multiply(other, other);
  if (int exponent = 0; x.Is(Op::kDivide) && IsFloat(x.type()) &&
                        std::frexp(value, &exponent) == 0.5 &&
                        ToDouble(x.type(), MakeScalar(x.type(), 1 / value)) * value == 1) {
    return b.Multiply(other, b.Like(other, 1 / value));
  }
  return nullptr;
}

// op(broadcast(a), broadcast(b)) is broadcast(op(a, b)), which computes each value once.
Value SinkBroadcasts(Builder& b, const Instruction& x) {
  const Instruction* widest = x.operand(0);
  for (const Instruction* operand : x.operands) {
    if (!operand->Is(Op::kBroadcast) || operand->dims() != x.dims()) return nullptr;
    if (operand->dimensions().size() > widest->dimensions().size()) widest = operand;
  }
  const Dims& dims = widest->operand(0)->dims();
  Operands sources;
  for (const Instruction* operand : x.operands) {
    if (!operand->dimensions().empty() && operand->dimensions() != widest->dimensions())
      return nullptr;
    sources.push_back(operand->operand(0));
  }
  for (Value& source : sources) source = source->rank() == 0 ? b.Broadcast(source, dims) : source;
  return b.Broadcast(b.Clone(x, sources, Shape(x.type(), dims)), x.dims(), widest->dimensions());
}

Value SimplifyElementwise(Builder& b, const Instruction& x) {
  Value simpler = nullptr;
  if (x.Is(Op::kConvert)) simpler = SimplifyConvert(b, x);
  if (x.Is(Op::kSelect)) {
    if (x.operand(1) == x.operand(2)) return x.operand(1);
    if (const auto condition = SplatValue(*x.operand(0)))
      return x.operand(condition->bits != 0 ? 1 : 2);
    simpler = SinkSelectIntoUpdates(b, x);
  }
  if (x.operand_count() == 2 && x.type() == x.operand(0)->type()) {
    if (const auto right = SplatValue(*x.operand(1))) {
      simpler = SimplifyWithConstant(b, x, x.operand(0), *right);
    } else if (const auto left = SplatValue(*x.operand(0)); left && x.Has(kCommutative)) {
      simpler = SimplifyWithConstant(b, x, x.operand(1), *left);
    }
  }
  return simpler != nullptr ? simpler : SinkBroadcasts(b, x);
}

// The rules look through an operand, and assume that its sizes are known and its types agree.
bool IsPlain(const Instruction* x) {
  return x->shape.bounded_dims == 0 && !Contains(x->dims(), Shape::kUnbounded) &&
         !x->MixesPrecision();
}

Value Simplify(Builder& b, Instruction& x) {
  if (!IsPlain(&x) || !std::ranges::all_of(x.operands, IsPlain)) return nullptr;
  if (x.IsLiteral() && x.rank() > 0 && x.literal().IsSplat())
    return b.Splat(x.shape, x.literal().Get(0));
  if (x.operands.empty()) return nullptr;
  Value operand = x.operand(0);
  if (x.Has(kElementwise)) return SimplifyElementwise(b, x);
  if (x.Has(kView) && operand->Is(Op::kBroadcast) && operand->operand(0)->rank() == 0) {
    return b.Broadcast(operand->operand(0), x.dims());
  }
  switch (x.op) {
    case Op::kCopy: return operand->shape == x.shape ? operand : nullptr;
    case Op::kReshape:
      if (operand->Is(Op::kReshape)) return b.Reshape(operand->operand(0), x.dims());
      return operand->dims() == x.dims() ? operand : nullptr;
    case Op::kBroadcast: return x.rank() == 0 ? operand : SimplifyBroadcast(b, x);
    case Op::kTranspose: return SimplifyTranspose(b, x);
    case Op::kReverse: return Product(Pick(x.dims(), x.dimensions())) == 1 ? operand : nullptr;
    case Op::kSlice: return SimplifySlice(b, x);
    case Op::kDynamicSlice: return SimplifyDynamicSlice(b, x);
    case Op::kDynamicUpdateSlice: return x.operand(1)->dims() == x.dims() ? x.operand(1) : nullptr;
    case Op::kConcatenate: return x.operand_count() == 1 ? operand : nullptr;
    case Op::kPad:
      return x.attrs<PadAttrs>().padding == std::vector<PadDim>(x.rank()) ? operand : nullptr;
    case Op::kDot: return PutLargerFactorFirst(b, x);
    case Op::kConvolution: return FoldPadIntoConvolution(b, x);
    case Op::kConditional: return SimplifyConditional(b, x);
    default: return nullptr;
  }
}

}  // namespace

bool SimplifyAlgebra(Module& module, const PassContext&) {
  // A sweep does not revisit what it makes. Real modules settle in two or three.
  constexpr int kMostSweeps = 4;
  int sweeps = 0;
  while (sweeps < kMostSweeps && Rewrite(module, Simplify)) ++sweeps;
  return sweeps > 0;
}

}  // namespace hlorun
