#include "codegen/kernel/row_stages.h"

#include "passes/fuse/row_kernel.h"

namespace hlorun::codegen {

void ForEachStage(KernelBuilder& kernel, const Computation& fused, Expr block, int64_t block_count,
                  absl::FunctionRef<void(const Formula&)> run, Routine* spills) {
  Pool& pool = kernel.pool();
  // Each leaf is a value, which is known by its number and may be stored in several places.
  std::vector<Dims> values(fused.size());
  std::vector<std::vector<Storage>> places;
  for (const Instruction* x : fused.instructions()) {
    if (x->Is(Op::kParameter) || x->Is(Op::kFusion)) {
      values[x->id] = Sequence(x->shape.LeafCount(), std::ssize(places));
      places.resize(places.size() + x->shape.LeafCount());
    } else {
      for (const Instruction* operand : x->operands)
        values[x->id] = Join(values[x->id], values[operand->id]);
      if (x->Is(Op::kGetTupleElement)) values[x->id] = {values[x->id][x->tuple_index()]};
    }
  }
  int64_t slot = 0;
  for (const Instruction* x : Join(fused.parameters(), std::vector{fused.root})) {
    for (size_t i = 0; const Shape* leaf : x->shape.Leaves())
      places[values[x->id][i++]].push_back(Storage::InSlot(pool, slot++, *leaf));
  }

  for (const Instruction* stage : fused.instructions()) {
    if (!stage->Is(Op::kFusion)) continue;
    Placement placement{.block = block, .block_count = block_count};
    const Expr moment = kernel.Now();
    for (const Instruction* operand : stage->operands) {
      placement.parameters.push_back(places[values[operand->id][0]][0]);
      if (!operand->Is(Op::kParameter)) placement.parameters.back().moment = moment;
    }
    for (size_t i = 0; const Shape* leaf : stage->shape.Leaves()) {
      std::vector<Storage>& own = places[values[stage->id][i++]];
      const int64_t size = leaf->size() / block_count;
      if (own.empty() && spills != nullptr) own.push_back(Storage::InWorkspace(*spills, *leaf));
      if (own.empty())
        own.push_back({leaf->type,
                       kernel.Scratch(StoredRep(leaf->type), size * PartCount(leaf->type)),
                       block * size});
      placement.results.push_back(own);
    }
    run(FormulasOf(pool, *stage, placement)[0]);
  }
}

}  // namespace hlorun::codegen
