// The functions that hlorun calls in NVIDIA's driver and libraries.
#pragma once

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <cufft.h>

#include <functional>
#include <optional>

#include "runtime/gpu/library.h"

namespace hlorun {

// clang-format off
#define HLORUN_DRIVER(F)                                                                         \
  F(cuInit) F(cuDriverGetVersion) F(cuGetErrorString)                                            \
  F(cuDeviceGet) F(cuDeviceGetAttribute) F(cuDeviceGetName) F(cuDeviceTotalMem)                  \
  F(cuDevicePrimaryCtxRetain) F(cuDevicePrimaryCtxRelease) F(cuCtxSetCurrent)                    \
  F(cuStreamCreate) F(cuStreamDestroy) F(cuStreamSynchronize)                                    \
  F(cuStreamBeginCapture) F(cuStreamEndCapture)                                                  \
  F(cuGraphInstantiateWithFlags) F(cuGraphLaunch) F(cuGraphDestroy) F(cuGraphExecDestroy)        \
  F(cuMemAlloc) F(cuMemFree) F(cuMemcpyHtoDAsync) F(cuMemcpyDtoHAsync) F(cuMemcpyDtoDAsync)      \
  F(cuModuleLoadData) F(cuModuleUnload) F(cuModuleGetFunction) F(cuLaunchKernel)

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
  F(cufftGetVersion) F(cufftPlanMany) F(cufftDestroy) F(cufftSetStream)                          \
  F(cufftExecC2C) F(cufftExecZ2Z)

struct DriverApi { HLORUN_DRIVER(HLORUN_FIELD) };
struct CudnnApi { HLORUN_CUDNN(HLORUN_FIELD) };
struct CublasApi { HLORUN_CUBLAS(HLORUN_FIELD) };
struct CufftApi { HLORUN_CUFFT(HLORUN_FIELD) };
// clang-format on

// Each opens its library, and gives nothing if that is not installed.
struct Platform {
  std::function<std::optional<DriverApi>()> driver;
  std::function<std::optional<CudnnApi>()> cudnn;
  std::function<std::optional<CublasApi>()> cublas;
  std::function<std::optional<CufftApi>()> cufft;
  // If not empty there is no real device, and cuDNN plans for the one that this JSON describes.
  std::string imagined_device;

  static Platform Installed(const std::string& cuda_dir);
};

}  // namespace hlorun
