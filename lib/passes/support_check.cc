#include "passes/support_check.h"

#include "ir/custom_call.h"
#include "ir/patterns.h"

namespace hlorun {
namespace {

void RequireGeneratorShapes(const Instruction& x) {
  const Shape& state = x.operand(0)->shape;
  const bool usual = x.shape.is_tuple() && state.type == Type::kU64 &&
                     (state.dims == Dims{2} || state.dims == Dims{3});
  const Type type = usual ? x.shape.elements[1].type : Type::kPred;
  if (!(IsInteger(type) || IsFloat(type)) || BitWidth(type) < 8) {
    Unsupported(x.location,
                "rng-bit-generator is supported with a state of u64[2] or u64[3] and results of 8 "
                "to 64 bits, but this one takes {} and gives {}",
                ToString(state), ToString(x.shape));
  }
}

}  // namespace

void RequireKnownSize(const Instruction& x) {
  const auto cannot_be_held = [](const Shape& part) {
    return part.type == Type::kBuffer || part.type == Type::kOpaque ||
           Contains(part.dims, Shape::kUnbounded);
  };
  if (x.shape.AnyPart(cannot_be_held)) {
    Unsupported(x.location, "{} of shape {} is not supported: its size is not known", Name(x.op),
                ToString(x.shape));
  }
}

void RequireRunnable(const Instruction& x) {
  RequireKnownSize(x);
  if (x.Has(kCollective) && !x.IsResolvedCollective())
    Unsupported(x.location, "{} of shape {} is not supported in this form", Name(x.op),
                ToString(x.shape));
  if (x.Is(Op::kConstant)) ValueOfConstant(x);
  if (x.Is(Op::kCustomCall)) VerifyCustomCall(x);
  if (x.Is(Op::kBitcast) && !TilesAreImmaterial(x.operand(0)->shape, x.shape)) {
    Unsupported(x.location,
                "bitcast from {} to {} is not supported: its value depends on the tiles",
                ToStringWithLayout(x.operand(0)->shape), ToStringWithLayout(x.shape));
  }
  if (x.Is(Op::kRngBitGenerator)) RequireGeneratorShapes(x);
  if (x.Is(Op::kAsyncUpdate) && (x.operands.empty() || !Compatible(x.operand(0)->shape, x.shape))) {
    Unsupported(x.location,
                "async-update is supported only where it has the shape of its first operand");
  }
  const bool runs_callees_in_order =
      !x.Has(kApplies) || x.Has(kCollective) || x.Is(Op::kCall) || x.Is(Op::kScan);
  if (!runs_callees_in_order && x.HasSideEffect()) {
    Unsupported(x.location, "{} with a side effect in its computation is not supported",
                Name(x.op));
  }
}

void RequireRunnable(const Module& module) {
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) RequireRunnable(*x);
  }
}

}  // namespace hlorun
