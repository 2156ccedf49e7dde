#pragma once

#include "codegen/gpu/kernels.h"
#include "codegen/gpu/libraries.h"

namespace hlorun::codegen::gpu {

inline constexpr int64_t kDeviceAlignment = 256;

// The device has the entries loaded, and the libraries have a plan for every call.
std::unique_ptr<Executable> MakeExecutable(const Shape& result, Program program,
                                           std::vector<Entry> entries,
                                           std::unique_ptr<Libraries> libraries);

}  // namespace hlorun::codegen::gpu
