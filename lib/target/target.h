// The one description of what a module is compiled for. Passes and schedules ask it, and nothing
// else.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace hlorun {

enum class Processor : uint8_t { kCpu, kGpu };

// An instruction set, in LLVM's terms.
struct Machine {
  std::string triple, processor, features;

  bool Has(std::string_view feature) const;
  int64_t vector_bytes() const { return Has("avx512vl") ? 64 : Has("avx2") ? 32 : 16; }
  // At its full vector width.
  bool has_vnni() const { return Has(Has("avx512vl") ? "avx512vnni" : "avxvnni"); }
  bool has_bf16_products() const { return Has("avx512vl") && Has("avx512bf16"); }
};

struct FusionCosts {
  // A value of up to this many cheap ops is computed again, which beats a trip through memory.
  int64_t most_recomputed_ops = 8;
  // A scatter of single elements does not use vectors. From this many on, its operands are worth
  // computing beforehand in a kernel that does.
  int64_t fewest_slow_updates = 1024;
  // A concatenation of up to this many pieces may be computed where it is read.
  int64_t most_inlined_pieces = 0;
  // A mask of up to this many ops that reads no array of its size is computed at every use.
  int64_t most_mask_ops = 0;
};

// See passes/fuse/row_kernel.h.
struct RowLimits {
  int64_t fewest_rows;
  int64_t most_row_bytes;  // over all the stages' results
  int64_t fewest_bytes;    // that are worth it, over all that the stages read and write
  bool takes_dots;
  // A row is the work of one processor. With fewer than `many_rows`, long ones would leave most
  // idle.
  int64_t many_rows = 0, most_points_of_few_rows = 0;
};

enum class Sorter : uint8_t { kCub, kOurs };

struct Target {
  Processor processor;
  Machine machine;

  bool has_libraries = false;   // cuDNN, cuBLASLt and cuFFT
  bool has_fft_kernel = false;  // of our own
  bool fuses_siblings = false;  // see passes/fuse/siblings.h
  FusionCosts fusion;
  RowLimits rows;
  int64_t reduction_block_terms = 4096;
  int64_t fewest_phased_products = 1 << 20;  // of a convolution that is split to skip its holes
  int64_t longest_unfolded_line = 3000;      // of a lone transform, for our own kernel
  // Of a matrix. Below this, our own loops are done before a library has been opened.
  int64_t smallest_solver_order = 64;

  // Of a GPU.
  int architecture = 0;            // the number after "sm_"
  bool has_tensor_cores = false;   // that our own kernels can use
  bool has_fp8_units = false;      // which a product gets if it asks for them
  bool prefers_fp8_units = false;  // a product gets them unless it asks for more precision
  int64_t most_shared_bytes = 0;   // for a block, with what its launch may add
  Sorter sorter = Sorter::kCub;

  // Of a CPU. Its cache, its threads and the executions never affect a result's bits.
  int64_t vector_bytes = 16;
  int64_t vector_registers = 16;
  bool multiplies_bytes = false;    // has VNNI
  bool multiplies_bf16 = false;     // in pairs, faster than as f32
  int64_t cache_bytes = 256 << 10;  // of one core's second level
  int64_t threads = 1;
  double executions = 1;                    // of the code, over which a longer compilation may pay
  int64_t fewest_streamed_bytes = 1 << 20;  // of a factor that comes from memory as it is used
  int64_t deepest_panel = 640;              // of a product
  int64_t most_thin_rows = 0;        // of a product that reads its larger factor once, and unpacked
  int64_t shortest_thin_axis = 256;  // that such a factor lies along
  int64_t fewest_banded_rows = 64;   // of a reduction down columns
  int64_t most_ranked_vectors = 8;   // of a line that is sorted by rank, for each byte of a key
  double least_paired_work = 200000;         // of a map that takes two vectors at a time, or four
  double least_unrolled_work = 2e6;          // of a product that takes several steps at a time
  int64_t fewest_uncached_bytes = 16 << 20;  // of a result that is stored past the caches
  bool follows_mask = false;                 // in a row kernel: an earlier product had one
};

// The interpreter takes one of these too, for the passes that it is asked to run.
Target CpuTarget(const Machine& machine, int64_t threads);

// Those that we generate code for, as the numbers after "sm_".
inline constexpr std::array kGpuArchitectures = {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};
inline constexpr int kUsualGpuArchitecture = 90;

Target GpuTarget(int architecture, bool allows_tf32);
// How much shared memory one block may have.
int64_t MostSharedBytes(int architecture);

}  // namespace hlorun
