#pragma once

#include <string>
#include <string_view>

namespace hlorun::codegen::gpu {

// The PTX that LLVM wrote, with the instructions that a card would get wrong spelled another way.
std::string RepairPtx(std::string_view ptx);

}  // namespace hlorun::codegen::gpu
