#include "passes/fuse/siblings.h"

#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

const Instruction* ReduceOf(const Instruction& x) {
  const std::optional<KernelShape> kernel =
      x.Is(Op::kFusion) ? ShapeOfKernel(*x.called[0]) : std::nullopt;
  return kernel && kernel->hero != nullptr && kernel->hero->Is(Op::kReduce) ? kernel->hero
                                                                            : nullptr;
}

}  // namespace

bool ShareAPass(const Instruction& a, const Instruction& b) {
  if (!a.Is(Op::kFusion) || !b.Is(Op::kFusion)) return false;
  int64_t shared = 0;
  for (const Instruction* operand : a.operands) {
    if (operand->shape.is_array() && std::ranges::count(b.operands, operand) > 0)
      shared = std::max(shared, operand->shape.size());
  }
  const Instruction* first = shared > 1 ? ReduceOf(a) : nullptr;
  const Instruction* second = first != nullptr ? ReduceOf(b) : nullptr;
  return second != nullptr && shared >= first->operand(0)->shape.size() &&
         first->operand(0)->dims() == second->operand(0)->dims() &&
         std::ranges::is_permutation(first->dimensions(), second->dimensions());
}

bool IsKernelOfSiblings(const Computation& fused) {
  const Operands& stages = fused.root->operands;
  const auto is_parameter = [](const Instruction* x) { return x->Is(Op::kParameter); };
  const auto is_sibling = [&](const Instruction* x) {
    return std::ranges::count(stages, x) == 1 && std::ranges::all_of(x->operands, is_parameter) &&
           (x == stages[0] || ShareAPass(*stages[0], *x));
  };
  return fused.root->Is(Op::kTuple) && stages.size() > 1 &&
         fused.size() == std::ssize(fused.parameters()) + std::ssize(stages) + 1 &&
         std::ranges::all_of(stages, is_sibling);
}

}  // namespace hlorun
