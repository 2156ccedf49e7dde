#include "commands/check_partitioner.h"

#include "formats/arrays/literal_file.h"

namespace hlorun {

bool CheckPartitioner(Job& job, const RunOptions& options, CompareOptions compare) {
  if (compare.reference_module.empty()) return false;
  job.PrepareModule();
  std::unique_ptr<Module> own = job.unspread().Clone(),
                          other = job.ReadOther(compare.reference_module);
  const bool is_partitioned = IsPartitionedFrom(*own, *other);
  if (!is_partitioned && !IsPartitionedFrom(*other, *own)) return false;
  const Partitioning partitioning(is_partitioned ? *own : *other, is_partitioned ? *other : *own,
                                  *job.experiment().options.calls);
  if (is_partitioned) job.TakeModule(std::move(other));
  RequireOutputsExist(compare, job.module());
  RequireWritable(options.output, job.module().entry->root->shape);
  if (std::exchange(compare.explains, false))
    job.Say(
        "note: --explain looks into one module; --bisect finds which of XLA's passes sets two "
        "apart");

  Comparer comparer(job, compare);
  Literal joined;
  for (int64_t iteration = 0;
       iteration < options.iterations && job.result().status == ExitStatus::kOk; ++iteration) {
    const bool is_last = iteration + 1 == options.iterations;
    job.LoadInputs(iteration);
    if (iteration == 0) job.SayRemarksOnInputs();
    comparer.StartIteration();
    joined = comparer.WithPartitioned(partitioning, compare.reference_module, is_last);
    comparer.WithGolden(joined, is_last);
  }
  if (!options.output.empty()) WriteLiteral(options.output, joined);
  return true;
}

}  // namespace hlorun
