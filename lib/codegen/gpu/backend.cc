#include "codegen/gpu/backend.h"

#include <absl/strings/numbers.h>

#include "codegen/gpu/executable.h"
#include "codegen/gpu/kernels.h"
#include "codegen/jit.h"
#include "codegen/llvm_compiler.h"
#include "ir/stopwatch.h"
#include "runtime/gpu/simulator.h"

namespace hlorun::codegen::gpu {
namespace {

constexpr std::string_view kUsualArchitecture = "sm_90";

Program Plan(const Module& module, const CompileOptions& options) {
  return PlanProgram(module, {Schedule, kDeviceAlignment, options.reuses_buffers});
}

// The driver takes PTX for any architecture up to its device's own. PTX 8.1 is the first with room
// for thousands of parameters; the later architectures imply a later one.
Machine MachineFor(std::string_view architecture) {
  int number = 0;
  Check(absl::SimpleAtoi(std::string(architecture.substr(3)), &number),
        "an architecture is sm_ and a number");
  const int known = *std::prev(
      std::ranges::upper_bound(kGpuArchitectures.begin() + 1, kGpuArchitectures.end(), number));
  return {"nvptx64-nvidia-cuda", fmt::format("sm_{}", known), known <= 90 ? "+ptx81" : ""};
}

std::string Translate(const Program& program, std::string_view architecture, Stage stage) {
  LlvmCompiler compiler(MachineFor(architecture), Effort::kCombined);
  EmitKernels(compiler.module(), program);
  if (stage == Stage::kLlvm) return compiler.IrText();
  LinkLibdevice(compiler.module());
  return compiler.Assembly();
}

Effort EffortToSimulate(const Program& program) {
  constexpr double kWorkWorthOptimizing = 1e6;  // for each kernel
  double excess = 0;
  for (const Routine& routine : program.routines) {
    for (const Kernel& kernel : routine.kernels) excess += kernel.work - kWorkWorthOptimizing;
  }
  return excess > 0 ? Effort::kKernels : Effort::kLeast;
}

struct SimulatedCode {
  explicit SimulatedCode(const std::string& object) : code({object}) {}

  LoadedCode code;
  SimulatedImage image;
};

}  // namespace

std::unique_ptr<Executable> Compile(const Module& module, const CompileOptions& options) {
  Stopwatch stopwatch;
  auto device = std::make_unique<Device>(Driver::Installed());
  stopwatch.Lap("opening the GPU");
  Program program = Plan(module, options);
  stopwatch.Lap("schedules and buffers");
  const auto ptx = std::make_shared<std::string>(Translate(
      program, options.gpu_arch.empty() ? device->Architecture() : options.gpu_arch, Stage::kPtx));
  stopwatch.Lap("PTX");
  return MakeExecutable(module.entry->root->shape, std::move(program), std::move(device),
                        {ptx, ptx->c_str()});
}

std::unique_ptr<Executable> CompileForSimulator(const Module& module,
                                                const CompileOptions& options) {
  Stopwatch stopwatch;
  Program program = Plan(module, options);
  stopwatch.Lap("schedules and buffers");
  LlvmCompiler compiler(Machine::Host(), EffortToSimulate(program));
  EmitKernels(compiler.module(), program);
  RetargetToHost(compiler.module());
  const auto loaded = std::make_shared<SimulatedCode>(compiler.Object());
  for (int64_t routine = 0; routine < std::ssize(program.routines); ++routine) {
    for (int64_t part = 0; const Kernel& kernel : program.routines[routine].kernels) {
      const std::string name = KernelName(routine, part++);
      loaded->image[name] = {loaded->code.Find<SimulatedKernel::Thread>(name), BlockSizeOf(kernel),
                             std::ssize(SlotsOf(kernel))};
    }
  }
  stopwatch.Lap("machine code for the simulator");
  return MakeExecutable(module.entry->root->shape, std::move(program),
                        std::make_unique<Device>(SimulatedDriver()), {loaded, &loaded->image});
}

std::string Emit(const Module& module, Stage stage, const CompileOptions& options) {
  const Program program = Plan(module, options);
  if (stage == Stage::kKernels) return KernelsToString(program);
  if (stage == Stage::kBuffers) return BuffersToString(program);
  return Translate(program, options.gpu_arch.empty() ? kUsualArchitecture : options.gpu_arch,
                   stage);
}

}  // namespace hlorun::codegen::gpu
