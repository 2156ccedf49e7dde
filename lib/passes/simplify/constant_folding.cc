#include "interpreter/interpreter.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// Anything larger is computed faster by a kernel than by the interpreter, and would only be stored.
constexpr int64_t kLargestFoldedArray = 4096;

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

Instruction* Fold(Builder& b, Instruction& x) {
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
  std::vector<Literal> operands;
  for (const Instruction* operand : x.operands) {
    std::optional<Literal> value = KnownValue(*operand);
    if (!value) return nullptr;
    operands.push_back(std::move(*value));
  }
  return b.Constant(Interpret(x, operands));
}

}  // namespace

bool FoldConstants(Module& module, const PassContext&) { return Rewrite(module, Fold); }

}  // namespace hlorun
