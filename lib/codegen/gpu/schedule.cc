#include "codegen/gpu/kernels.h"
#include "codegen/index.h"
#include "codegen/loops.h"
#include "codegen/sorting.h"

namespace hlorun::codegen::gpu {

void Schedule(Routine& routine, const Computation& fused) {
  if (fused.root->Is(Op::kTopK)) return AddTopK(routine, fused, 1);
  if (fused.root->Is(Op::kSort)) return AddMergeSort(routine, fused);
  for (const Formula& formula : FormulasOf(*routine.pool, fused)) {
    KernelBuilder kernel(*routine.pool);
    const Axes parallel = formula.AxesOf(Role::kParallel);
    const Expr thread = kernel.Tasks(Product(ExtentsOf(parallel)));
    RunPoint(kernel, formula,
             Substitution().With(VariablesOf(parallel), Unflatten(thread, ExtentsOf(parallel))));
    routine.kernels.push_back(std::move(kernel).Finish(WorkOf(formula)));
  }
}

}  // namespace hlorun::codegen::gpu
