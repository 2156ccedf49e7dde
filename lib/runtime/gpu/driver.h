// The CUDA driver as a table of functions, filled from libcuda or by the simulator.
#pragma once

#include <cuda.h>

namespace hlorun {

// cuda.h renames some of these by macro, to the version whose signature it declares.
#define HLORUN_DRIVER_FUNCTIONS(F) \
  F(cuInit)                        \
  F(cuGetErrorString)              \
  F(cuDeviceGet)                   \
  F(cuDeviceGetAttribute)          \
  F(cuDevicePrimaryCtxRetain)      \
  F(cuDevicePrimaryCtxRelease)     \
  F(cuCtxSetCurrent)               \
  F(cuStreamCreate)                \
  F(cuStreamDestroy)               \
  F(cuStreamSynchronize)           \
  F(cuMemAlloc)                    \
  F(cuMemFree)                     \
  F(cuMemcpyHtoDAsync)             \
  F(cuMemcpyDtoHAsync)             \
  F(cuMemcpyDtoDAsync)             \
  F(cuModuleLoadData)              \
  F(cuModuleUnload)                \
  F(cuModuleGetFunction)           \
  F(cuLaunchKernel)

struct Driver {
#define HLORUN_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  HLORUN_DRIVER_FUNCTIONS(HLORUN_DECLARE)
#undef HLORUN_DECLARE

  // Opens libcuda on first use. Fails with status 4 if there is none.
  static const Driver& Installed();
};

}  // namespace hlorun
