// The entry points of a program's one PTX module.
#pragma once

#include "codegen/buffers/scheduled_plan.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace hlorun::codegen::gpu {

// One kernel, or a whole loop or conditional whose kernels are so small that one block runs them
// all.
struct Entry {
  std::string name;
  int64_t blocks = 1, block_size = 1;
  Dims slots;  // that are its parameters

  const Kernel* kernel = nullptr;
  RoutineId routine{};

  const Step* control = nullptr;
  BufferIds buffers;  // that the control flow uses, by slot and ascending

  bool has_code() const { return kernel == nullptr || !kernel->sort; }
  bool synchronizes() const { return kernel == nullptr || kernel->block_size > 0; }
  // All of a kernel's shared memory, if that is more than it may declare. The launch provides it.
  int64_t dynamic_shared_bytes() const;
};

std::vector<Entry> EntriesOf(const ScheduledPlan& plan);
void EmitEntries(llvm::Module& module, const ScheduledPlan& plan,
                 const std::vector<Entry>& entries);

// Brings in the math functions that the module calls.
void LinkLibdevice(llvm::Module& module);

}  // namespace hlorun::codegen::gpu
