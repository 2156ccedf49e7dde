// The simulator's ptxas: it turns the very PTX that a card would get into code for the host.
#pragma once

#include <memory>

#include "codegen/llvm/compiler.h"
#include "runtime/gpu/simulator/simulator.h"

namespace hlorun::codegen::gpu::ptx {

std::shared_ptr<const simulator::Image> TranslateForHost(std::string_view ptx, Effort effort,
                                                         SimulatedFault fault);

}  // namespace hlorun::codegen::gpu::ptx
