#include "codegen/cpu/schedules/schedules.h"

#include <deque>

#include "codegen/cpu/schedules/interleaving.h"
#include "codegen/cpu/schedules/masked_products.h"
#include "codegen/cpu/schedules/prefetch.h"
#include "codegen/kernel/loops.h"
#include "codegen/kernel/row_stages.h"
#include "codegen/kernel/sorting.h"
#include "passes/fuse/row_kernel.h"

namespace hlorun::codegen::cpu {
namespace {

constexpr int64_t kInnerProductChains = 4;

// The steps of a lone inner product wait for each other, and in a loop all else may wait for them.
// So its terms go into several chains.
void EmitInnerProduct(KernelBuilder& kernel, const Formula& formula, const Substitution& at) {
  const Reduction& reduction = formula.reduction.value();
  std::deque<Exprs> chains(kInnerProductChains, reduction.identity);
  chains[0] = Substitution(at)(reduction.initial);
  FoldAxes(kernel, formula.AxesOf(Role::kReduced), at, {}, kMostScalars,
           [&](Substitution& term, const Exprs& none) {
             chains.push_back(formula.Accumulate(term, chains[0]));
             chains.pop_front();
             return none;
           });
  for (; chains.size() > 1; chains.erase(chains.begin(), chains.begin() + 2))
    chains.push_back(reduction.Combine(chains[0], chains[1]));
  kernel.Store(formula.WritesAt(at.With(reduction.totals, chains[0])), 1);
}

void EmitScalars(KernelBuilder& kernel, const Formula& formula) {
  const std::optional<Reduction>& reduction = formula.reduction;
  const bool is_inner_product = reduction && !reduction->factors.empty() &&
                                !reduction->identity.empty() && !reduction->is_running &&
                                formula.PointCount(Role::kReduced) > kInnerProductChains;
  kernel.NameSchedule("scalars");
  FoldAxes(kernel, formula.AxesOf(Role::kParallel), {}, {}, kMostScalars,
           [&](Substitution& at, const Exprs& none) {
             (is_inner_product ? EmitInnerProduct : RunPoint)(kernel, formula, at);
             return none;
           });
}

double Emit(KernelBuilder& kernel, const Formula& formula, const Target& target) {
  // A few elements are done one by one, so that in a loop they can all stay in registers.
  if (Product(ExtentsOf(formula.axes)) <=
      std::min(kMostScalars, 2 * CopiesAllowed(Join(formula.Inputs(), formula.Outputs())))) {
    EmitScalars(kernel, formula);
    return WorkOf(formula);
  }
  switch (formula.kind) {
    case KernelKind::kReduction: return EmitReduction(kernel, formula, target);
    case KernelKind::kScatter: return EmitScatter(kernel, formula, target);
    default: return EmitMap(kernel, formula, target);
  }
}

// A task is as many rows as fit in the cache.
Kernel ScheduleRows(Pool& pool, const Computation& fused, int64_t rows, Target target) {
  constexpr int64_t kBlockBytes = 64 << 10;
  int64_t bytes = 0;
  for (const Instruction* x : fused.instructions())
    bytes += IsRenaming(*x) || x->Is(Op::kTuple) ? 0 : x->shape.TotalBytes();
  int64_t block_rows =
      std::clamp<int64_t>(kBlockBytes / CeilDiv(bytes, rows), 1, rows / target.rows.fewest_rows);
  while (rows % block_rows != 0) --block_rows;

  const int64_t blocks = rows / block_rows;
  KernelBuilder kernel(pool);
  kernel.NameSchedule("rows");
  target.threads = 1;
  target.least_paired_work /= static_cast<double>(blocks);
  target.executions *= static_cast<double>(blocks);
  const Expr block = kernel.Tasks(blocks);
  // A look at the stages, to find the longest. Memory is idle while it computes.
  std::vector<Formula> stages;
  KernelBuilder unused(pool);
  ForEachStage(unused, fused, block, blocks,
               [&](const Formula& stage) { stages.push_back(stage); });
  const int64_t longest = std::ranges::max_element(stages, {}, WorkOf) - stages.begin();

  double work = 0;
  int64_t number = 0;
  ForEachStage(kernel, fused, block, blocks, [&](Formula stage) {
    if (number++ == longest) stage.upcoming = NextBlock(stages, stage, block);
    work += Emit(kernel, stage, target);
    if (MaskOf(stage)) target.follows_mask = true;
  });
  return std::move(kernel).Finish(work * static_cast<double>(blocks));
}

}  // namespace

void Schedule(Routine& routine, const Instruction& fusion, const Target& target) {
  const Computation& fused = *fusion.called[0];
  switch (fusion.kernel().kind) {
    case KernelKind::kFft: return AddFft(routine, fused, target);
    case KernelKind::kRows:
      return routine.kernels.push_back(
          ScheduleRows(*routine.pool, fused, fusion.kernel().rows, target));
    case KernelKind::kTopK: return AddTopK(routine, fused, target);
    case KernelKind::kSort:
      if (!AddRankSort(routine, fused, target) && !AddRadixSort(routine, fused))
        AddMergeSort(routine, fused);
      return;
    default: break;
  }
  std::vector<Formula> formulas = FormulasOf(*routine.pool, fusion);
  if (std::optional<Formula> joined = JoinedAsChannels(formulas)) formulas = {std::move(*joined)};
  for (const Formula& formula : formulas) {
    KernelBuilder kernel(*routine.pool);
    const double work = Emit(kernel, formula, target);
    routine.kernels.push_back(std::move(kernel).Finish(work));
  }
}

}  // namespace hlorun::codegen::cpu
