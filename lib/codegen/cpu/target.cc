#include "codegen/cpu/target.h"

#include <unistd.h>

namespace hlorun::codegen::cpu {

Target Target::Of(const Machine& machine, int64_t threads, bool lowers_thresholds) {
  const auto has = [&](std::string_view feature) {
    return machine.features.find(feature) != std::string::npos;
  };
  Target target{.threads = threads};
  if (has("+avx2")) target.vector_bytes = 32;
  if (has("+avx512vl")) target.vector_bytes = 64;
  if (has("+avx512vl") || has("+neon")) target.vector_registers = 32;
  target.cache_bytes = std::max<int64_t>(target.cache_bytes, sysconf(_SC_LEVEL2_CACHE_SIZE));
  if (lowers_thresholds) {
    target.cache_bytes = 2048;
    target.fewest_streamed_bytes = 1024;
    target.deepest_panel = 12;
    target.fewest_banded_rows = 2;
    target.least_paired_work = 0;
  }
  return target;
}

}  // namespace hlorun::codegen::cpu
