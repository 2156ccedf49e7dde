// Makes a cuBLASLt call of each dot that is a real matrix product. Thin and small ones do better as
// our own reductions, which take their producers and epilogues with them.
#include "ir/custom_call.h"
#include "ir/rewrite.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/legalize/library_calls.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

using Value = Instruction*;

// `x` as [batch, free, contracted], or as [batch, contracted, free] if that is nearer to how it is.
// Also returns which of the two is the contracted dimension.
std::pair<Value, int64_t> AsMatrices(Builder& b, Value x, const Dims& batch, const Dims& free,
                                     const Dims& contracted) {
  const bool contracts_last = contracted.back() > free.back();
  const Dims &first = contracts_last ? free : contracted,
             &second = contracts_last ? contracted : free;
  const auto size = [&](const Dims& dimensions) { return Product(Pick(x->dims(), dimensions)); };
  return {b.Reshape(b.Transpose(x, Join(batch, first, second)),
                    {size(batch), size(first), size(second)}),
          contracts_last ? 2 : 1};
}

Value ToLibraryCall(Builder& b, const CallRegistry& calls, const Instruction& x) {
  constexpr int64_t kLeastSide = 8, kLeastProducts = 1 << 16;
  if (!x.Is(Op::kDot) || !IsHeroOp(x)) return nullptr;
  const DotAttrs& dot = x.attrs<DotAttrs>();
  Value lhs = x.operand(0), rhs = x.operand(1);
  const Dims lhs_free = dot.LhsFree(lhs->rank()), rhs_free = dot.RhsFree(rhs->rank());
  const int64_t rows = Product(Pick(lhs->dims(), lhs_free)),
                columns = Product(Pick(rhs->dims(), rhs_free));
  const int64_t depth = Product(Pick(lhs->dims(), dot.lhs_contracting));
  if (lhs->type() != rhs->type() || !IsMatmulType(lhs->type(), x.type()) ||
      std::min({rows, columns, depth}) < kLeastSide || x.shape.size() < kLeastProducts / depth) {
    return nullptr;
  }
  const auto [a, a_contracted] = AsMatrices(b, lhs, dot.lhs_batch, lhs_free, dot.lhs_contracting);
  const auto [c, c_contracted] = AsMatrices(b, rhs, dot.rhs_batch, rhs_free, dot.rhs_contracting);
  const GemmCall product{.dot = {{0}, {a_contracted}, {0}, {c_contracted}, dot.precision}};
  const std::string target = "__cublas$lt$matmul";
  Value call =
      b.Make(Op::kCustomCall, {a, c},
             CustomCallAttrs{
                 .target = target, .config = CallConfig(product), .definition = calls.Find(target)},
             Shape(x.type(), {a->dims()[0], rows, columns}));
  return b.Reshape(call, x.dims());
}

}  // namespace

bool RewriteDots(Module& module, const PassContext& context) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    changed |= Rewrite(*computation, [&](Builder& b, Instruction& x) {
      return ToLibraryCall(b, context.calls, x);
    });
  }
  return changed;
}

}  // namespace hlorun
