#pragma once

#include "codegen/executable.h"
#include "codegen/program.h"
#include "runtime/gpu/device.h"

namespace hlorun::codegen::gpu {

inline constexpr int64_t kDeviceAlignment = 256;

// `image` is what the device's driver loads as a module.
std::unique_ptr<Executable> MakeExecutable(const Shape& result, Program program,
                                           std::unique_ptr<Device> device,
                                           std::shared_ptr<const void> image);

}  // namespace hlorun::codegen::gpu
