#include "target/target.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace hlorun {
namespace {

// The driver takes PTX for any architecture up to its device's own. PTX 8.1 is the first with room
// for thousands of parameters; the later architectures imply a later one.
Machine GpuMachine(int architecture) {
  const int known = *std::prev(std::ranges::upper_bound(kGpuArchitectures.begin() + 1,
                                                        kGpuArchitectures.end(), architecture));
  return {"nvptx64-nvidia-cuda", fmt::format("sm_{}", known), known <= 90 ? "+ptx81" : ""};
}

}  // namespace

bool Machine::Has(std::string_view feature) const {
  return (features + ",").find("+" + std::string(feature) + ",") != std::string::npos;
}

Target CpuTarget(const Machine& machine, int64_t threads) {
  return {.processor = Processor::kCpu,
          .machine = machine,
          .has_fft_kernel = true,
          .fusion = {.most_mask_ops = 2},
          .rows = {.fewest_rows = 16,
                   .most_row_bytes = 2 << 20,
                   .fewest_bytes = 1 << 20,
                   .takes_dots = true},
          .vector_bytes = machine.vector_bytes(),
          .vector_registers = machine.Has("avx512vl") || machine.Has("neon") ? 32 : 16,
          .multiplies_bytes = machine.has_vnni(),
          // Intel's processors with AMX take longer over a pair than over two f32 products.
          .multiplies_bf16 = machine.has_bf16_products() && !machine.Has("amx-bf16"),
          .cache_bytes = std::max<int64_t>(Target().cache_bytes, sysconf(_SC_LEVEL2_CACHE_SIZE)),
          .threads = threads,
          .most_thin_rows = 24};
}

Target GpuTarget(int architecture, bool allows_tf32) {
  return {.processor = Processor::kGpu,
          .machine = GpuMachine(architecture),
          .has_libraries = true,
          .fuses_siblings = true,
          .fusion = {.most_inlined_pieces = 4},
          .rows = {.fewest_rows = 2,
                   .most_row_bytes = 1 << 20,
                   .fewest_bytes = 0,
                   .takes_dots = false,
                   .many_rows = 64,
                   .most_points_of_few_rows = 1 << 17},
          .architecture = architecture,
          .has_tensor_cores = architecture >= 80,
          .has_fp8_units = architecture >= 89,
          .prefers_fp8_units = architecture >= 89 && allows_tf32,
          .most_shared_bytes = MostSharedBytes(architecture)};
}

// One that we do not know gets the least that any has had since sm_80.
int64_t MostSharedBytes(int architecture) {
  switch (architecture) {
    case 75: return 64 << 10;
    case 80:
    case 87: return 163 << 10;
    case 90:
    case 100:
    case 103:
    case 110: return 227 << 10;
    default: return 99 << 10;
  }
}

}  // namespace hlorun
