// What the parts of the simulator share.
#pragma once

#include <functional>

#include "ir/values/literal.h"
#include "runtime/gpu/simulator/simulator.h"

namespace hlorun::simulator {

struct Settings {
  int architecture = 0;
  SimulatedFault fault = SimulatedFault::kNone;
  bool is_ascending = true;
};
Settings& CurrentSettings();

// Why the last call failed, for the next one that asks for an error's text.
std::string& LastReason();

template <typename Status>
Status Refuse(Status status, std::string reason) {
  LastReason() = std::move(reason);
  return status;
}

// Device memory. It starts poisoned, ends at a guard page, and is closed to the host between one
// synchronization and the next work on the stream.
CUresult Allocate(CUdeviceptr* address, size_t size);
CUresult Free(CUdeviceptr address);
void SetMemoryOpen(bool is_open);
// Whether all these bytes lie in one allocation.
bool IsAllocated(const void* address, int64_t bytes);
// The array at this device address, not copied. Null data unless IsAllocated.
Literal ViewOf(const void* address, const Shape& shape);

// Does `work` now, or records it if the stream is being captured.
CUresult Submit(CUstream stream, std::function<CUresult()> work);
bool IsCapturing();

CUresult RunKernel(const Kernel& kernel, int64_t blocks, void* const* parameters);

DriverApi Driver();
CudnnApi Cudnn(const CudnnApi& installed);
CublasApi Cublas();
CufftApi Cufft();

}  // namespace hlorun::simulator
