// A program for the cpu backend.
#pragma once

#include "runtime/program.h"

namespace hlorun {

using KernelFunction = void(std::byte* const* arguments, int64_t first_task, int64_t end_task,
                            std::byte* scratch);
// `perform(runner, first, end)` carries out the steps with those callback numbers. `addresses` has
// one for each buffer.
using ControlFunction = void(std::byte* const* addresses, std::byte* arena, std::byte* scratch,
                             void (*perform)(void*, int64_t, int64_t), void* runner);

// The machine code of a plan.
struct CpuCode {
  struct Kernel {
    KernelFunction* function;
    Dims slots;  // that are its arguments
    int64_t tasks;
    bool is_parallel;
  };

  IdVector<RoutineId, std::vector<Kernel>> routines;  // empty for one that is always inlined
  // Of each outermost loop or conditional, and of the steps in them that they call back for.
  absl::flat_hash_map<const Step*, ControlFunction*> controls;
  absl::flat_hash_map<const Step*, int64_t> callback_numbers;
  int64_t scratch_bytes = 0;  // for each thread
  std::vector<std::string_view> schedules;
  std::shared_ptr<const void> owner;  // of the functions
};

// Its runs take a HostDevice.
RunFactory RunsOf(CpuCode code);

}  // namespace hlorun
