// The backends behind one interface.
#pragma once

#include "codegen/executable.h"
#include "passes/pipeline.h"

namespace hlorun {

enum class Backend : uint8_t { kCpu, kGpu, kGpuSim, kInterpreter };
constexpr auto Spellings(Backend) { return Spelled("cpu", "gpu", "gpu-sim", "interpreter"); }
inline std::string_view Name(Backend backend) { return SpellingOf(backend); }

inline Processor ProcessorOf(Backend backend) {
  return backend == Backend::kCpu ? Processor::kCpu : Processor::kGpu;
}
// The GPU backends are left out of a build that found no CUDA Toolkit.
bool IsBuiltIn(Backend backend);
Pipeline DefaultPasses(Backend backend);

// The text of --doctor.
std::string GpuDiagnosis(const CompileOptions& options);

// Both run `passes` on the module, and then whatever lowering the backend needs.
std::unique_ptr<Executable> Compile(std::unique_ptr<Module> module, const Pipeline& passes,
                                    Backend backend, const CompileOptions& options);
std::string Emit(Module& module, const Pipeline& passes, Backend backend, Stage stage,
                 const CompileOptions& options);

}  // namespace hlorun
