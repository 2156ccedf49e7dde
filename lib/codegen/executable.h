// What the harness sees of a backend.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "ir/host_state.h"
#include "runtime/simulated_fault.h"

namespace hlorun {

enum class Stage : uint8_t { kHlo, kKernels, kBuffers, kLlvm, kAsm, kPtx, kDot };
constexpr auto Spellings(Stage) {
  return Spelled("hlo", "kernels", "buffers", "llvm", "asm", "ptx", "dot");
}

// Those that we generate code for, as the numbers after "sm_".
inline constexpr std::array kGpuArchitectures = {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};

struct CompileOptions {
  std::string cpu_arch;  // empty for the host's own
  std::string gpu_arch;  // empty for the device's own
  bool reuses_buffers = true;
  bool uses_cache = true;
  std::optional<int64_t> most_bytes;  // of buffers; by default what the machine has free

  std::string dump_folder;  // for the module after each pass
  // For tests of triage: WHERE:OP makes each such elementwise op wrong, after the pass of that name
  // or, for "kernel", in the generated code.
  std::string planted_fault;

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

struct BufferLife {
  std::string name;
  int64_t offset, bytes, first_use, last_use;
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
  // Those in the arena, if the backend has one.
  virtual std::vector<BufferLife> Buffers() const { return {}; }
  // Runs once more, timing each kernel. Empty if the backend cannot.
  virtual std::vector<KernelRun> Profile(HostState&) { return {}; }
};

}  // namespace hlorun
