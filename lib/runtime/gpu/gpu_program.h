// A program for a GPU.
#pragma once

#include "runtime/gpu/libraries/cub_interface.h"
#include "runtime/program.h"

namespace hlorun {

// Which of Libraries::EnginesFor runs a call.
struct EngineChoice {
  bool allows_tf32 = false;
  size_t rank = 0;
  std::string_view schedule;  // see Operation::schedule
};

// The machine code of a plan, which names no device.
struct GpuCode {
  struct Kernel {
    std::string name;
    int64_t blocks, block_size, dynamic_shared_bytes;
    Dims slots;                   // that are its parameters
    std::optional<CubSort> sort;  // in place of code of ours
  };

  // A loop or conditional that one block runs.
  struct Control {
    Kernel kernel;
    BufferIds buffers;  // by slot
  };

  using Images = std::vector<std::shared_ptr<const void>>;  // see CudaContext::LoadModule

  Images images;
  IdVector<RoutineId, std::vector<Kernel>> routines;  // empty for one that is always inlined
  absl::flat_hash_map<const Step*, Control> controls;
  absl::flat_hash_map<const Instruction*, EngineChoice> library_calls;
  std::vector<std::string_view> schedules;
};

// Its runs take a GpuDevice.
RunFactory RunsOf(GpuCode code);

}  // namespace hlorun
