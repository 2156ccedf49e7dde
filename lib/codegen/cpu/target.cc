#include "codegen/cpu/target.h"

#include <unistd.h>

namespace hlorun::codegen::cpu {

Target Target::Of(const Machine& machine, int64_t threads, const CodeOptions& options) {
  const Machine model =
      options.schedules_for.empty() ? machine : Machine::Named(options.schedules_for);
  Target target{.vector_bytes = model.vector_bytes(),
                .vector_registers = model.Has("avx512vl") || model.Has("neon") ? 32 : 16,
                .multiplies_bytes = model.has_vnni(),
                // Intel's processors with AMX take longer over a pair than over two f32 products.
                .multiplies_bf16 = model.has_bf16_products() && !model.Has("amx-bf16"),
                .threads = threads};
  target.cache_bytes = std::max<int64_t>(target.cache_bytes, sysconf(_SC_LEVEL2_CACHE_SIZE));
  if (options.lowers_thresholds) {
    target.cache_bytes = 2048;
    target.fewest_streamed_bytes = 1024;
    target.deepest_panel = 12;
    target.fewest_banded_rows = 2;
    target.most_ranked_vectors = 0;
    target.least_paired_work = 0;
    target.least_unrolled_work = 1000;
    target.fewest_uncached_bytes = 256;
  }
  return target;
}

}  // namespace hlorun::codegen::cpu
