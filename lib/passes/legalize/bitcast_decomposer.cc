// A bitcast keeps its bytes, so it is a transpose into the operand's memory order, a reshape, and
// a transpose out of the result's memory order. Each step is itself a bitcast under its layouts.
#include <absl/container/flat_hash_set.h>

#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

Shape InMemoryOrder(const Shape& shape) {
  Shape ordered(shape.type, Pick(shape.dims, shape.MajorToMinor()));
  ordered.minor_to_major = Sequence(shape.rank());
  std::ranges::reverse(ordered.minor_to_major);
  return ordered;
}

Instruction* Decompose(Builder& b, Instruction& bitcast) {
  if (!bitcast.Is(Op::kBitcast)) return nullptr;
  Instruction* value = bitcast.operand(0);
  const Shape &from = value->shape, &to = bitcast.shape;
  if (!from.layout_details->tiles.empty() || !to.layout_details->tiles.empty()) return nullptr;
  const Dims into_memory = from.MajorToMinor(),
             out_of_memory = InversePermutation(to.MajorToMinor());
  if (ReshapeIsBitcast(from, to) || (IsIdentity(into_memory) && IsIdentity(out_of_memory))) {
    return nullptr;
  }
  const auto transpose = [&](const Dims& permutation, const Shape& shape) {
    if (IsIdentity(permutation)) return;
    value = b.Transpose(value, permutation);
    value->shape = shape;
  };
  if (InMemoryOrder(from) == InMemoryOrder(to)) {
    transpose(Pick(into_memory, out_of_memory), to);
    return value;
  }
  transpose(into_memory, InMemoryOrder(from));
  value = b.Make(Op::kBitcast, {value}, NoAttrs(), InMemoryOrder(to));
  transpose(out_of_memory, to);
  return value;
}

}  // namespace

bool DecomposeBitcasts(Module& module, const PassContext&) {
  absl::flat_hash_set<Computation*> fused;
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->Is(Op::kFusion)) fused.insert(x->called[0]);
    }
  }
  bool changed = false;
  for (Computation* computation : fused) changed |= Rewrite(*computation, Decompose);
  return changed;
}

}  // namespace hlorun
