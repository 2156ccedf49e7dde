// A driver and libraries with no GPU behind them, as strict as the hardware and stricter where that
// is cheap.
#pragma once

#include <absl/container/node_hash_map.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/gpu/context.h"
#include "runtime/gpu/simulator/options.h"
#include "runtime/program.h"

namespace hlorun::simulator {

// The instructions that the simulator carries out for a kernel's code.
enum class Primitive : uint8_t {
  kBarrier,
  kShuffle,  // registers: a value, which it replaces, and the lane to take it from
  // These are codegen::TensorOp's. The results replace the first registers.
  kMultiplyBF16,
  kMultiplyF16,
  kLoadMatrices,
  kLoadTransposed,
  kStartCopy,
  kAwaitCopies,
};

// What a kernel's code sees of the thread that runs it.
struct ThreadContext {
  void* const* parameters;
  std::byte* shared_memory;
  int64_t shared_bytes;
  int32_t block;
  int32_t thread;
  void (*perform)(ThreadContext*, int32_t instruction, int32_t site);
  void* runner;  // for `perform`, whose arguments follow
  std::array<std::byte*, 2> addresses;
  std::array<uint32_t, 10> registers;
  // Each is not zero once an access has had that fault.
  int64_t misalignment, leaves_shared_memory;
};

struct Kernel {
  using Thread = void(ThreadContext*);

  Thread* run;
  int64_t block_size;  // that it was compiled for
  int64_t parameter_count;
  int64_t shared_bytes;                          // that it declares, and that a launch may add to
  bool synchronizes;                             // has barriers or exchanges
  int64_t most_dynamic_shared_bytes = 48 << 10;  // until cuFuncSetAttribute says more
};

// What the simulator's cuModuleLoadData takes in place of PTX. It must outlive the module.
using Image = absl::node_hash_map<std::string, Kernel>;

// A new simulated device, whose kernels run on `threads` of the host's. cuDNN's descriptors and
// plans are the installed library's own; without it there is no cuDNN.
Platform Start(const SimulatorOptions& options, int64_t threads, const std::string& cuda_dir);

SimulatedFault FaultOf(const CudaContext& context);

// A race shows only in some orders of the threads, so these runs execute everything in two.
RunFactory CheckingForRaces(RunFactory new_run);

}  // namespace hlorun::simulator
