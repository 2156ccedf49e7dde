#pragma once

#include <optional>
#include <string>

namespace hlorun::codegen::gpu {

std::optional<std::string> FindPtxas(const std::string& cuda_dir);

// Nothing if there is no ptxas, or it is too old for the architecture. The driver can do the same,
// slower.
std::optional<std::string> Assemble(const std::string& ptx, const std::string& architecture,
                                    const std::string& cuda_dir);

}  // namespace hlorun::codegen::gpu
