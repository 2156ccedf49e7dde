// What the parts of the simulator share.
#pragma once

#include <bit>
#include <cmath>
#include <functional>
#include <map>

#include "ir/values/literal.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/gpu/simulator/simulator.h"

namespace hlorun::simulator {

// A CUgraph is the address of one, and a conditional handle that of a Loop's `repeats`.
struct Graph {
  struct Loop;

  std::vector<std::function<CUresult()>> work;
  std::shared_ptr<Loop> loop;  // the one while node that it may have
};

struct Graph::Loop {
  unsigned repeats_at_first, repeats = 0;
  Graph body;
  CUgraph body_handle = reinterpret_cast<CUgraph>(&body);
};

struct Stream {
  Graph* recording = nullptr;
  bool owns_recording = false;
  bool is_spoiled = false;  // by a call that is illegal while recording
};

struct Memory {
  struct Allocation {
    int64_t bytes;
    std::span<std::byte> pages;  // between two guards
  };

  std::map<CUdeviceptr, Allocation> allocations;
  bool is_open = false;
};

struct CudnnState;
struct CufftPlan {
  Shape shape;  // of the input: the batch, then the lengths
  CUstream stream = nullptr;
  bool allocates = true;  // its own work area
  void* work_area = nullptr;
};

enum class ThreadOrder : uint8_t { kAscending, kDescending };
// Of the kernels that this thread launches, on any card.
ThreadOrder& CurrentThreadOrder();

// One simulated device. A CUcontext is the address of one.
struct Machine : SimulatorOptions {
  Machine(const SimulatorOptions& options, int64_t threads)
      : SimulatorOptions(options), threads(threads) {}

  ThreadPool threads;
  Stream stream;
  Memory memory;
  std::shared_ptr<CudnnState> cudnn;
  std::map<cufftHandle, CufftPlan> cufft_plans;
};

// The contexts that this thread has entered. As with NVIDIA's driver, every call acts on the last.
std::vector<Machine*>& ContextStack();
Machine& CurrentMachine();

inline bool LibrariesStart() { return CurrentMachine().fault != SimulatedFault::kOldDriver; }

// Why this thread's last call failed, for the next one that asks for an error's text.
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
// For what may not be called while a graph is being recorded.
CUresult Unrecorded(const char* action, const std::function<CUresult()>& work);

// For a function that stores `value` through its first argument.
template <typename T>
CUresult Give(T* place, T value) {
  *place = value;
  return CUDA_SUCCESS;
}

// The tensor cores keep ten bits of an f32's mantissa.
inline double RoundedToTf32(double value) {
  constexpr uint32_t kDropped = (1 << 13) - 1;
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::isfinite(value) ? std::bit_cast<float>((bits + (kDropped + 1) / 2) & ~kDropped)
                              : value;
}

CUresult RunKernel(const Kernel& kernel, int64_t blocks, int64_t shared_bytes,
                   void* const* parameters);

// Until it is called again, this thread sees only that machine's card.
DriverApi Driver(const std::shared_ptr<Machine>& machine);
// Fills in the functions for capture, graphs and events.
void AddGraphFunctions(DriverApi& driver);
// In place of kLoopConditionPtx.
const Image& LoopConditionImage();
CudnnApi Cudnn(const CudnnApi& installed);
CublasApi Cublas();
CufftApi Cufft();
CubApi Cub();
NcclApi Nccl(ProcessGroup& processes);
std::shared_ptr<const CusolverApi> Cusolver();

}  // namespace hlorun::simulator
