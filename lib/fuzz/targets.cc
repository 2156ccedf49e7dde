#include "fuzz/targets.h"

#include "codegen/llvm/compiler.h"

namespace hlorun::fuzz {

void LowerThresholds(Target& target) {
  target.fusion.fewest_slow_updates = 4;
  target.rows.fewest_bytes = 0;
  target.reduction_block_terms = 8;
  target.fewest_phased_products = 0;
  target.longest_unfolded_line = 16;
  target.smallest_solver_order = 1;
  target.cache_bytes = 2048;
  target.fewest_streamed_bytes = 1024;
  target.deepest_panel = 12;
  target.shortest_thin_axis = 2;
  target.fewest_banded_rows = 2;
  target.most_ranked_vectors = 0;
  target.least_paired_work = 0;
  target.least_unrolled_work = 1000;
  target.fewest_uncached_bytes = 256;
}

void ScheduleAs(std::string_view instruction_set, Target& target) {
  const Target own = target;
  target = CpuTarget(codegen::MachineNamed(instruction_set), target.threads);
  target.machine = own.machine;
  target.executions = own.executions;
}

}  // namespace hlorun::fuzz
