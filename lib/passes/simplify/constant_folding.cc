#include "interpreter/interpreter.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// Anything larger is computed faster by a kernel than by the interpreter, and would only be stored.
constexpr int64_t kLargestFoldedArray = 4096;
// In the interpreter's steps: for one op, and for all the ops of a module but those on scalars.
constexpr int64_t kMostWork = 1 << 16, kBudget = 1 << 21;

bool IsSmallArray(const Shape& shape) {
  return shape.is_array() && shape.bounded_dims == 0 && !shape.HasUnboundedDims() &&
         shape.size() <= kLargestFoldedArray;
}

// Broadcasts and iotas are left as they are, since they cost nothing inside a kernel.
bool IsFoldable(const Instruction& x) {
  const bool computes = x.Has(kElemental) || x.Has(kReduces) || x.Has(kUpdatesInPlace) ||
                        x.Is(Op::kConcatenate) ||
                        (x.Is(Op::kBitcast) && TilesAreImmaterial(x.operand(0)->shape, x.shape));
  return computes && !x.Is(Op::kBroadcast) && !x.Is(Op::kIota) && !x.MixesPrecision() &&
         std::ranges::all_of(x.called,
                             [](const Computation* c) { return IsScalarComputation(*c); });
}

std::optional<Literal> KnownValue(const Instruction& x) {
  if (!IsSmallArray(x.shape) || x.MixesPrecision()) return std::nullopt;
  if (x.IsLiteral()) return x.literal();
  if (x.Is(Op::kIota)) return Interpret(x, {});
  if (!x.Is(Op::kBroadcast) || !x.operand(0)->IsLiteral()) return std::nullopt;
  return Interpret(x, {&x.operand(0)->literal(), 1});
}

// An upper bound on the terms that it takes to evaluate `x`.
int64_t WorkOf(const Instruction& x) {
  int64_t terms = 1, work = 0;
  if (x.Is(Op::kDot))
    terms = Product(Pick(x.operand(0)->dims(), x.attrs<DotAttrs>().lhs_contracting));
  if (x.Is(Op::kConvolution)) terms = x.operand(1)->shape.size();
  if (x.Is(Op::kReduceWindow)) terms = Product(WindowSizes(x.attrs<WindowAttrs>().window));
  for (const Instruction* operand : x.operands) work = std::max(work, operand->shape.size());
  work = std::max(std::min(work, kMostWork + 1),
                  x.shape.size() * std::clamp<int64_t>(terms, 1, kMostWork + 1));
  return x.called.empty() ? work : work * std::max<int64_t>(x.called[0]->size() - 2, 1);
}

Instruction* Fold(Builder& b, Instruction& x, int64_t& budget) {
  if (x.Is(Op::kGetTupleElement) && x.operand(0)->IsLiteral()) {
    return b.Constant(x.operand(0)->literal().elements()[x.tuple_index()]);
  }
  const auto may_be_known = [](const Instruction* operand) {
    return operand->Is(Op::kIota) ||
           (operand->Is(Op::kBroadcast) ? operand->operand(0) : operand)->IsLiteral();
  };
  if (!std::ranges::all_of(x.operands, may_be_known) || !IsSmallArray(x.shape) || !IsFoldable(x)) {
    return nullptr;
  }
  const int64_t work = WorkOf(x);
  if (work > 1 && work > std::min(kMostWork, budget)) return nullptr;
  std::vector<Literal> operands;
  for (const Instruction* operand : x.operands) {
    std::optional<Literal> value = KnownValue(*operand);
    if (!value) return nullptr;
    operands.push_back(std::move(*value));
  }
  budget -= work;
  return b.Constant(Interpret(x, operands));
}

}  // namespace

bool FoldConstants(Module& module, const PassContext&) {
  int64_t budget = kBudget;
  return Rewrite(module, [&](Builder& b, Instruction& x) { return Fold(b, x, budget); });
}

}  // namespace hlorun
