#include "codegen/gpu/backend.h"

#include "codegen/buffers/buffer_assignment.h"
#include "codegen/footprint.h"
#include "codegen/gpu/executable.h"
#include "codegen/gpu/ptxas.h"
#include "codegen/gpu/schedules/schedules.h"
#include "codegen/llvm/compiler.h"
#include "codegen/llvm/jit.h"
#include "ir/rewrite.h"
#include "passes/legalize/library_calls.h"
#include "passes/pipeline.h"
#include "runtime/gpu/simulator/simulator.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::gpu {
namespace {

int NumberOf(const std::string& architecture) {
  constexpr int kUsual = 90;
  return architecture.empty() ? kUsual : std::stoi(architecture.substr(std::size("sm")));
}

void ExpandRefusedCalls(Module& module, Libraries& libraries, const CompileOptions& options) {
  // cuDNN may still take a convolution without its epilogue.
  bool changed = Rewrite(module, [&](Builder& b, Instruction& x) {
    const bool is_fused =
        IsLibraryCall(x) && x.Is(Op::kCustomCall) && TargetOf(x) == CallTarget::kConvBiasActivation;
    return is_fused && libraries.PlanFor(x) == nullptr ? ExpandLibraryCall(b, x) : nullptr;
  });
  if (changed) RunPasses(PassesNamed({"conv-rewriter"}), module);
  changed |= Rewrite(module, [&](Builder& b, Instruction& x) -> Instruction* {
    if (!IsLibraryCall(x) || libraries.PlanFor(x) != nullptr) return nullptr;
    options.Note(fmt::format(
        "note: no library takes {}, so it runs as kernels of ours; --doctor lists the libraries",
        x.name));
    return ExpandLibraryCall(b, x);
  });
  if (changed) LowerToKernels(module, Processor::kGpu);
}

Program Plan(const Module& module, const CompileOptions& options) {
  return PlanProgram(module, {Schedule, kDeviceAlignment, options.reuses_buffers});
}

// The driver takes PTX for any architecture up to its device's own. PTX 8.1 is the first with room
// for thousands of parameters; the later architectures imply a later one.
Machine MachineFor(const std::string& architecture) {
  const int known = *std::prev(std::ranges::upper_bound(
      kGpuArchitectures.begin() + 1, kGpuArchitectures.end(), NumberOf(architecture)));
  return {"nvptx64-nvidia-cuda", fmt::format("sm_{}", known), known <= 90 ? "+ptx81" : ""};
}

std::string Translate(const Program& program, const std::vector<Entry>& entries,
                      const std::string& architecture, Stage stage) {
  LlvmCompiler compiler(MachineFor(architecture), Effort::kCombined);
  EmitEntries(compiler.module(), program, entries);
  if (stage == Stage::kLlvm) return compiler.IrText();
  LinkLibdevice(compiler.module());
  return compiler.Assembly();
}

Program PlanToRun(Module& module, Libraries& libraries, const CompileOptions& options) {
  Stopwatch stopwatch;
  ExpandRefusedCalls(module, libraries, options);
  stopwatch.Lap("the libraries' plans");
  Program program = Plan(module, options);
  stopwatch.Lap("schedules and buffers");
  Footprint::Of(program, libraries.workspace_bytes())
      .RequireWithin(options.most_bytes.value_or(libraries.device().MemoryBytes()));
  return program;
}

Effort EffortToSimulate(const std::vector<Entry>& entries) {
  constexpr double kWorkWorthOptimizing = 1e6;  // for each kernel
  double excess = 0;
  for (const Entry& entry : entries)
    excess += entry.kernel != nullptr ? entry.kernel->work - kWorkWorthOptimizing : 0;
  return excess > 0 ? Effort::kKernels : Effort::kLeast;
}

// Runs everything in both orders of the threads, if any work together.
class Simulated : public Executable {
 public:
  Simulated(const Shape& result, Program program, std::unique_ptr<Libraries> libraries,
            SimulatedFault fault) {
    std::vector<Entry> entries = EntriesOf(program);
    LlvmCompiler compiler(Machine::Host(), EffortToSimulate(entries));
    EmitEntries(compiler.module(), program, entries);
    RetargetToHost(compiler.module(), fault);
    code_.emplace(std::vector{compiler.Object()});
    for (const Entry& entry : entries) {
      image_[entry.name] = {code_->Find<simulator::Kernel::Thread>(entry.name), entry.block_size,
                            std::ssize(entry.parameters),
                            entry.kernel != nullptr ? entry.kernel->scratch_bytes : 0,
                            entry.synchronizes()};
      may_race_ = may_race_ || entry.synchronizes();
    }
    libraries->device().LoadModule(&image_);
    inner_ = MakeExecutable(result, std::move(program), std::move(entries), std::move(libraries));
  }

  void Load(std::span<const Literal> arguments) override { inner_->Load(arguments); }
  std::vector<BufferLife> Buffers() const override { return inner_->Buffers(); }
  Literal Result() override { return inner_->Result(); }

  void Run(HostState& host) override {
    HostState again = host;
    simulator::SetThreadOrder(false);
    inner_->Run(host);
    if (!may_race_) return;
    const Literal first = inner_->Result();
    simulator::SetThreadOrder(true);
    inner_->Run(again);
    if (first != inner_->Result() || host.outfeed != again.outfeed)
      Bug("the result depends on the order of the GPU's threads");
  }

 private:
  std::optional<LoadedCode> code_;
  simulator::Image image_;
  std::unique_ptr<Executable> inner_;
  bool may_race_ = false;
};

}  // namespace

std::unique_ptr<Executable> Compile(Module& module, const CompileOptions& options) {
  Stopwatch stopwatch;
  auto libraries = std::make_unique<Libraries>(Platform::Installed(options.cuda_dir), options);
  Device& device = libraries->device();
  if (NumberOf(device.Architecture()) < kGpuArchitectures[0])
    MachineFailure("this GPU is {}, and hlorun needs sm_{} or later", device.Architecture(),
                   kGpuArchitectures[0]);
  stopwatch.Lap("opening the GPU");
  Program program = PlanToRun(module, *libraries, options);
  std::vector<Entry> entries = EntriesOf(program);
  stopwatch = {};
  if (!entries.empty()) {
    const std::string ptx =
        Translate(program, entries,
                  options.gpu_arch.empty() ? device.Architecture() : options.gpu_arch, Stage::kPtx);
    stopwatch.Lap("PTX");
    // A driver may be too old for what ptxas makes, and still take the PTX.
    const std::optional<std::string> binary =
        Assemble(ptx, device.Architecture(), options.cuda_dir);
    if (!binary || !device.TryLoadModule(binary->data())) device.LoadModule(ptx.c_str());
    stopwatch.Lap("machine code");
  }
  return MakeExecutable(module.entry->root->shape, std::move(program), std::move(entries),
                        std::move(libraries));
}

std::unique_ptr<Executable> CompileForSimulator(Module& module, const CompileOptions& options) {
  auto libraries = std::make_unique<Libraries>(
      simulator::Start(NumberOf(options.gpu_arch), options.fault, options.cuda_dir), options);
  Program program = PlanToRun(module, *libraries, options);
  return std::make_unique<Simulated>(module.entry->root->shape, std::move(program),
                                     std::move(libraries), options.fault);
}

std::string Emit(const Module& module, Stage stage, const CompileOptions& options) {
  const Program program = Plan(module, options);
  if (stage == Stage::kKernels) return KernelsToString(program);
  if (stage == Stage::kBuffers) return BuffersToString(program);
  return Translate(program, EntriesOf(program), options.gpu_arch, stage);
}

}  // namespace hlorun::codegen::gpu
