// What the harness sees of a backend.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "ir/host_state.h"
#include "runtime/simulated_fault.h"

namespace hlorun {

enum class Stage : uint8_t { kHlo, kKernels, kBuffers, kLlvm, kAsm, kPtx };
constexpr auto Spellings(Stage) {
  return Spelled("hlo", "kernels", "buffers", "llvm", "asm", "ptx");
}

// Those that we generate code for, as the numbers after "sm_".
inline constexpr std::array kGpuArchitectures = {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};

struct CompileOptions {
  std::string cpu_arch;  // empty for the host's own
  std::string gpu_arch;  // empty for the device's own
  bool reuses_buffers = true;
  bool uses_cache = true;
  std::optional<int64_t> most_bytes;  // of buffers; by default what the machine has free

  // For a GPU:
  std::string cuda_dir;
  bool allows_tf32 = false;
  bool autotunes = false, reports_autotuning = false;
  SimulatedFault fault = SimulatedFault::kNone;

  std::string* notes = nullptr;  // for the user, a line each
  void Note(const std::string& line) const {
    if (notes != nullptr && !line.empty()) *notes += line + "\n";
  }
};

// One execution of one kernel.
struct KernelRun {
  const Instruction* instruction;  // a fusion, or a loop's own steps
  double start_ms, duration_ms;
};

class Executable {
 public:
  virtual ~Executable() = default;

  // Puts the arguments in place, for any number of runs.
  virtual void Load(std::span<const Literal> arguments) = 0;
  // Returns once the run is complete.
  virtual void Run(HostState& host) = 0;
  // The next run may overwrite it.
  virtual Literal Result() = 0;
  // Runs once more, timing each kernel. Empty if the backend cannot.
  virtual std::vector<KernelRun> Profile(HostState&) { return {}; }
};

}  // namespace hlorun
