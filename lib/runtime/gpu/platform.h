// The functions that hlorun calls in NVIDIA's driver and libraries.
#pragma once

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <cufft.h>
#include <nccl.h>

#include <functional>
#include <memory>
#include <optional>

#include "runtime/gpu/libraries/cub_interface.h"
#include "runtime/gpu/toolkit.h"

namespace hlorun {

// clang-format off
#define HLORUN_DRIVER(F)                                                                         \
  F(cuInit) F(cuDriverGetVersion) F(cuGetErrorString)                                            \
  F(cuDeviceGet) F(cuDeviceGetAttribute) F(cuDeviceGetName) F(cuDeviceTotalMem)                  \
  F(cuDeviceGetCount)                                                                            \
  F(cuDevicePrimaryCtxRetain) F(cuDevicePrimaryCtxRelease)                                       \
  F(cuCtxPushCurrent) F(cuCtxPopCurrent)                                                         \
  F(cuStreamCreate) F(cuStreamDestroy) F(cuStreamSynchronize)                                    \
  F(cuStreamBeginCapture) F(cuStreamEndCapture)                                                  \
  F(cuGraphInstantiateWithFlags) F(cuGraphLaunch) F(cuGraphDestroy) F(cuGraphExecDestroy)        \
  F(cuMemAlloc) F(cuMemFree) F(cuMemcpyHtoDAsync) F(cuMemcpyDtoHAsync) F(cuMemcpyDtoDAsync)      \
  F(cuModuleLoadData) F(cuModuleUnload) F(cuModuleGetFunction) F(cuFuncSetAttribute)             \
  F(cuLaunchKernel) F(cuEventCreate) F(cuEventDestroy) F(cuEventRecord) F(cuGraphCreate)    \
  F(cuMemsetD8Async)

// These are null in a driver from before while nodes.
#define HLORUN_NEWER_DRIVER(F)                                                                   \
  F(cuGraphConditionalHandleCreate) F(cuGraphAddNode_v2) F(cuStreamBeginCaptureToGraph)

#define HLORUN_CUDNN(F)                                                                          \
  F(cudnnGetVersion) F(cudnnGetErrorString) F(cudnnCreate) F(cudnnDestroy) F(cudnnSetStream)     \
  F(cudnnBackendCreateDescriptor) F(cudnnBackendDestroyDescriptor) F(cudnnBackendFinalize)       \
  F(cudnnBackendSetAttribute) F(cudnnBackendGetAttribute) F(cudnnBackendExecute)                 \
  F(cudnnGetLastErrorString)

#define HLORUN_CUBLAS(F)                                                                         \
  F(cublasLtGetVersion) F(cublasLtCreate) F(cublasLtDestroy)                                     \
  F(cublasLtMatmulDescCreate) F(cublasLtMatmulDescDestroy) F(cublasLtMatmulDescSetAttribute)     \
  F(cublasLtMatrixLayoutCreate) F(cublasLtMatrixLayoutDestroy)                                   \
  F(cublasLtMatrixLayoutSetAttribute) F(cublasLtMatmulPreferenceCreate)                          \
  F(cublasLtMatmulPreferenceDestroy) F(cublasLtMatmulPreferenceSetAttribute)                     \
  F(cublasLtMatmulAlgoGetHeuristic) F(cublasLtMatmul)

#define HLORUN_CUFFT(F)                                                                          \
  F(cufftGetVersion) F(cufftCreate) F(cufftSetAutoAllocation) F(cufftMakePlanMany)               \
  F(cufftSetWorkArea) F(cufftDestroy) F(cufftSetStream) F(cufftExecC2C) F(cufftExecZ2Z)   \
  F(cufftExecR2C) F(cufftExecD2Z)

// Only the part that moves bytes between two cards, which has not changed since 2.7.
#define HLORUN_NCCL(F)                                                                           \
  F(ncclGetVersion) F(ncclGetErrorString) F(ncclGetUniqueId) F(ncclCommInitRank)                 \
  F(ncclCommDestroy) F(ncclGroupStart) F(ncclGroupEnd) F(ncclSend) F(ncclRecv)

#define HLORUN_CUB(F) F(HlorunCubStart) F(HlorunCubWorkspace) F(HlorunCubSort)

struct DriverApi {
  HLORUN_DRIVER(HLORUN_FIELD)
  HLORUN_NEWER_DRIVER(HLORUN_FIELD)
  // The header renames it to a later twin, which most of the drivers that we take lack.
  decltype(&::cuEventElapsedTime) elapsed_time;
};
struct CudnnApi { HLORUN_CUDNN(HLORUN_FIELD) };
struct CublasApi { HLORUN_CUBLAS(HLORUN_FIELD) };
struct CufftApi { HLORUN_CUFFT(HLORUN_FIELD) };
struct NcclApi { HLORUN_NCCL(HLORUN_FIELD) };
struct CubApi { HLORUN_CUB(HLORUN_FIELD) };
// clang-format on

// A kernel that tells a graph's while node whether to go on: (its handle, the address of a pred).
inline constexpr const char* kLoopConditionKernel = "loop_condition";
extern const char* const kLoopConditionPtx;

class ProcessGroup;
struct CusolverApi;  // its headers are large

// Each opens its library, and gives nothing if that is not installed. One that is there but
// does not load is status 4.
struct Platform {
  std::function<std::optional<DriverApi>()> driver;
  std::function<std::optional<CudnnApi>()> cudnn;
  std::function<std::optional<CublasApi>()> cublas;
  std::function<std::optional<CufftApi>()> cufft;
  std::function<std::optional<CubApi>()> cub;
  std::function<std::shared_ptr<const CusolverApi>()> cusolver;
  std::function<std::optional<NcclApi>(ProcessGroup&)> nccl;  // for cards that these processes have
  std::function<Platform(int card)> of_card;
  std::string cuda_dir;   // where to look first
  int device_number = 0;  // it wraps around at the count of cards
  const void* loop_condition_image = kLoopConditionPtx;
  // In JSON, the device that cuDNN is to plan for, if it cannot ask the driver.
  std::string device_description;
  bool has_clock = true;       // whose times are a GPU's
  bool probes_engines = true;  // a trial run of a convolution is cheap, and may fail to start
  // A while node saves 10 microseconds a trip, but the driver must first compile the kernel that
  // decides.
  int64_t trips_before_while_node = 1000;
  // For code that is not ours, and is about to be given the stream.
  std::function<void()> lend_stream = [] {};

  static Platform Installed(const std::string& cuda_dir, int card = 0);
};

}  // namespace hlorun
