// What a user can say of how code is generated.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "ir/attributes/fields.h"

namespace hlorun {

enum class Stage : uint8_t {
  kHlo,
  kKernels,
  kBuffers,
  kLlvm,
  kAsm,
  kPtx,
  kDot,
  kLaunches,
  kProto,
  kStablehlo
};
constexpr auto Spellings(Stage) {
  return Spelled("hlo", "kernels", "buffers", "llvm", "asm", "ptx", "dot", "launches", "proto",
                 "stablehlo");
}
// For other compilers to read.
constexpr bool IsInterchange(Stage stage) {
  return stage == Stage::kProto || stage == Stage::kStablehlo;
}

struct CodeOptions {
  static constexpr double kForEver = INFINITY;

  std::string cpu_arch;         // empty for the host's own
  std::optional<int> gpu_arch;  // empty for the device's own
  bool reuses_buffers = true;
  bool uses_cache = true;
  // A kernel for the CPU is optimized, or made longer for speed, only if this many executions would
  // repay the time.
  double executions = 1;
  std::optional<int64_t> most_bytes;  // of buffers; by default what the machine has free

  // For a GPU:
  bool allows_tf32 = false;
  bool autotunes = false, reports_autotuning = false;

  std::string* notes = nullptr;  // for the user, a line each, and each once
  std::vector<std::string>* warnings = nullptr;
  void Warn(const std::string& warning) const {
    if (warnings != nullptr && std::ranges::count(*warnings, warning) == 0)
      warnings->push_back(warning);
    Note("warning: " + warning);
  }
  void Note(const std::string& line) const {
    if (notes != nullptr && notes->find(line) == std::string::npos) *notes += line + "\n";
  }
};

}  // namespace hlorun
