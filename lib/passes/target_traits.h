// All that passes know of the machine that a module is compiled for.
#pragma once

#include <cstdint>

namespace hlorun {

enum class Processor : uint8_t { kCpu, kGpu };

struct FusionCosts {
  // A value of up to this many cheap ops is computed again, which beats a trip through memory.
  int64_t most_recomputed_ops;
  // A scatter of single elements does not use vectors. From this many on, its operands are worth
  // computing beforehand in a kernel that does.
  int64_t fewest_slow_updates;
  // A concatenation of up to this many pieces may be computed where it is read.
  int64_t most_inlined_pieces = 0;
  // A mask of up to this many ops that reads no array of its size is computed at every use.
  int64_t most_mask_ops = 0;
};

// See fuse/row_kernel.h.
struct RowLimits {
  int64_t fewest_rows;
  int64_t most_row_bytes;  // over all the stages' results
  int64_t fewest_bytes;    // that are worth it, over all that the stages read and write
  bool takes_dots;
  // A row is the work of one processor. With fewer than `many_rows`, long ones would leave most
  // idle.
  int64_t many_rows = 0, most_points_of_few_rows = 0;
};

struct TargetTraits {
  Processor processor;
  bool has_libraries;              // cuDNN, cuBLASLt and cuFFT
  bool has_fft_kernel;             // of our own
  bool gathers_windows;            // a select-and-scatter is quicker as a gather
  bool fuses_siblings = false;     // see fuse/siblings.h
  bool has_tensor_cores = false;   // that our own kernels can use
  bool has_fp8_units = false;      // which a product gets if it asks for them,
  bool prefers_fp8_units = false;  // or else unless it asks for more
  FusionCosts fusion;
  RowLimits rows;
  int64_t reduction_block_terms = 4096;
  int64_t fewest_phased_products = 1 << 20;  // of a convolution that is split to skip its holes
  int64_t longest_unfolded_line = 3000;      // of a lone transform, for our own kernel
  // Of a matrix. Below this, our own loops are done before a library has been opened.
  int64_t smallest_solver_order = 64;
};

constexpr TargetTraits WithLowThresholds(TargetTraits traits) {
  traits.fusion.fewest_slow_updates = 4;
  traits.rows.fewest_bytes = 0;
  traits.reduction_block_terms = 8;
  traits.fewest_phased_products = 0;
  traits.longest_unfolded_line = 16;
  traits.smallest_solver_order = 1;
  return traits;
}

// The interpreter takes these too, for the passes that it is asked to run.
inline constexpr TargetTraits kCpuTraits = {
    .processor = Processor::kCpu,
    .has_libraries = false,
    .has_fft_kernel = true,
    .gathers_windows = false,
    .fusion = {.most_recomputed_ops = 8, .fewest_slow_updates = 1024, .most_mask_ops = 2},
    .rows = {.fewest_rows = 16,
             .most_row_bytes = 2 << 20,
             .fewest_bytes = 1 << 20,
             .takes_dots = true},
};

// What all GPUs have.
inline constexpr TargetTraits kGpuTraits = {
    .processor = Processor::kGpu,
    .has_libraries = true,
    .has_fft_kernel = false,
    .gathers_windows = true,
    .fuses_siblings = true,
    .fusion = {.most_recomputed_ops = 8, .fewest_slow_updates = 1024, .most_inlined_pieces = 4},
    .rows = {.fewest_rows = 2,
             .most_row_bytes = 1 << 20,
             .fewest_bytes = 0,
             .takes_dots = false,
             .many_rows = 64,
             .most_points_of_few_rows = 1 << 17},
};

// `architecture` is the number after "sm_".
constexpr TargetTraits GpuTraits(int architecture, bool allows_tf32) {
  TargetTraits traits = kGpuTraits;
  traits.has_tensor_cores = architecture >= 80;
  traits.has_fp8_units = architecture >= 89;
  traits.prefers_fp8_units = traits.has_fp8_units && allows_tf32;
  return traits;
}

}  // namespace hlorun
