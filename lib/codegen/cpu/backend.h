#pragma once

#include "codegen/generator.h"
#include "runtime/cpu/host_device.h"

namespace hlorun::codegen::cpu {

// The device's threads also do the compiling. It may be null. All must outlive the generator.
std::unique_ptr<Generator> NewGenerator(const Target& target, HostDevice* device,
                                        const CodeOptions& options);

}  // namespace hlorun::codegen::cpu
