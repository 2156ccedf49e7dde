#include "codegen/buffers/routine_table.h"

namespace hlorun::codegen {

size_t RoutineTable::ByMeaning::operator()(const Computation* computation) const {
  size_t hash = 0;
  for (const Instruction* x : computation->instructions()) {
    hash = absl::HashOf(hash, x->op, x->type(), x->dims());
    for (const Instruction* operand : x->operands) hash = absl::HashOf(hash, operand->id);
    // Unrolled loops make many kernels that differ in nothing else.
    if (x->IsLiteral() && x->shape.is_scalar()) hash = absl::HashOf(hash, x->literal().Get(0).bits);
    if (x->Is(Op::kSlice)) {
      for (const SliceDim& range : x->attrs<SliceAttrs>().slice)
        hash = absl::HashOf(hash, range.start);
    }
  }
  return hash;
}

bool RoutineTable::ByMeaning::operator()(const Computation* a, const Computation* b) const {
  const auto is_same = [&](const Instruction* x, const Instruction* y) {
    return x->op == y->op && Compatible(x->shape, y->shape) && x->attributes == y->attributes &&
           std::ranges::equal(x->operands, y->operands, {}, &Instruction::id, &Instruction::id) &&
           std::ranges::equal(x->called, y->called, *this);
  };
  return a == b || (a->root->id == b->root->id &&
                    std::ranges::equal(a->instructions(), b->instructions(), is_same));
}

int64_t RoutineTable::RoutineFor(const Computation& fused) {
  const auto [entry, is_new] = known_.try_emplace(&fused, std::ssize(routines_));
  if (is_new) options_.schedule(routines_.emplace_back(), fused);
  return entry->second;
}

}  // namespace hlorun::codegen
