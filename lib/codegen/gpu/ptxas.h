#pragma once

#include <array>
#include <optional>
#include <string>

namespace hlorun::codegen::gpu {

// As in 13.0.88. It is all zeros if ptxas does not say.
using PtxasVersion = std::array<int, 3>;

// NVIDIA's assembler. The driver can do the same, slower.
struct Ptxas {
  static std::optional<Ptxas> Find(const std::string& cuda_dir);

  PtxasVersion Version() const;
  // Nothing if it is too old for the architecture.
  std::optional<std::string> Assemble(const std::string& ptx,
                                      const std::string& architecture) const;

  std::string path;
};

// Empty unless that version has faults that our PTX does not avoid. It continues a sentence.
std::string WhyDistrusted(const PtxasVersion& version);

}  // namespace hlorun::codegen::gpu
