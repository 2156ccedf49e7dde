#include "codegen/gpu/backend.h"

#include "codegen/buffers/buffer_assignment.h"
#include "codegen/gpu/engine_chooser.h"
#include "codegen/gpu/kernels.h"
#include "codegen/gpu/launches.h"
#include "codegen/gpu/ptx_repair.h"
#include "codegen/gpu/ptxas.h"
#include "codegen/gpu/schedules/schedules.h"
#include "codegen/llvm/compiler.h"
#include "codegen/llvm/disk_cache.h"
#include "codegen/llvm/jit.h"
#include "ir/rewrite.h"
#include "passes/legalize/library_calls.h"
#include "passes/pipeline.h"
#include "runtime/footprint.h"
#include "runtime/gpu/simulator/simulator.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::gpu {
namespace {

using Images = std::vector<std::shared_ptr<const void>>;

bool HasFusedEpilogue(const Instruction& call) {
  return LibraryRoutineOf(call) == LibraryRoutine::kCudnnConvolution &&
         ConfigOf<ConvCall>(call).form == ConvForm::kBiasActivation;
}

void ExpandRefusedCalls(Module& module, EngineChooser& engines, const PassContext& context,
                        const CodeOptions& options) {
  const auto is_refused = [&](const Instruction& x) {
    return IsLibraryCall(x) && !engines.ChoiceFor(x);
  };
  // cuDNN may still take a convolution without its epilogue.
  bool changed = Rewrite(module, [&](Builder& b, Instruction& x) {
    return HasFusedEpilogue(x) && is_refused(x) ? ExpandLibraryCall(b, x) : nullptr;
  });
  if (changed) RunPasses(PassesNamed({"conv-rewriter"}), module, context);
  changed |= Rewrite(module, [&](Builder& b, Instruction& x) -> Instruction* {
    if (!is_refused(x)) return nullptr;
    if (LibraryRoutineOf(x) == LibraryRoutine::kSolver) {
      options.Note(fmt::format(
          "note: no library takes {}, so LAPACK runs it on the host; --doctor lists the libraries",
          x.name));
      return nullptr;
    }
    options.Note(fmt::format(
        "note: no library takes {}, so it runs as kernels of ours; --doctor lists the libraries",
        x.name));
    return ExpandLibraryCall(b, x);
  });
  if (!changed) return;
  RunPasses(PassesNamed({"op-expander", "algsimp", "fusion"}), module, context);
  LowerToKernels(module, context);
}

ScheduledPlan PlanFor(const Module& module, const CodeOptions& options, const Target& target) {
  const auto schedule = [target](Routine& routine, const Instruction& fusion) {
    Schedule(routine, fusion, target);
  };
  return AssignBuffers(module, {schedule, kDeviceAlignment, options.reuses_buffers});
}

// CUB is opened only for a module that would call it.
ScheduledPlan PlanFor(const Module& module, const CodeOptions& options, Target target,
                      EngineChooser& engines) {
  ScheduledPlan plan = PlanFor(module, options, target);
  if (std::ranges::all_of(EntriesOf(plan), &Entry::has_code) || engines.has_cub()) return plan;
  target.sorter = Sorter::kOurs;
  options.Note(
      "note: with no CUB, sorts run as slower kernels of ours; --doctor lists the libraries");
  return PlanFor(module, options, target);
}

// The driver takes PTX for any architecture up to its device's own. PTX 8.1 is the first with room
// for thousands of parameters; the later architectures imply a later one.
Machine MachineFor(int architecture) {
  const int known = *std::prev(std::ranges::upper_bound(kGpuArchitectures.begin() + 1,
                                                        kGpuArchitectures.end(), architecture));
  return {"nvptx64-nvidia-cuda", fmt::format("sm_{}", known), known <= 90 ? "+ptx81" : ""};
}

std::string Translate(const ScheduledPlan& plan, const std::vector<Entry>& entries,
                      int architecture, Stage stage) {
  LlvmCompiler compiler(MachineFor(architecture), Effort::kCombined);
  EmitEntries(compiler.module(), plan, entries);
  if (stage == Stage::kLlvm) return compiler.IrText();
  LinkLibdevice(compiler.module());
  return RepairPtx(compiler.Assembly());
}

std::shared_ptr<const void> ImageOf(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {owner, owner->c_str()};
}

// A driver may be too old for what ptxas makes, and still take the PTX.
Images ImagesForGpu(const ScheduledPlan& plan, const std::vector<Entry>& entries,
                    const GpuDevice& device, const CodeOptions& options) {
  Stopwatch stopwatch;
  const int architecture = device.context().Architecture();
  const int target = options.gpu_arch.value_or(architecture);
  const std::string& cuda_dir = device.platform().cuda_dir;
  const DiskCache cache(options.uses_cache);
  const std::string source =
      cache.is_enabled() ? Translate(plan, entries, target, Stage::kLlvm) : "";
  const std::string ptx_key = fmt::format("PTX {} {}", target, source),
                    binary_key = fmt::format("sm_{} {} {}", architecture,
                                             FindPtxas(cuda_dir).value_or(""), ptx_key);
  std::optional<std::string> ptx = cache.Find(ptx_key), binary = cache.Find(binary_key);
  if (!ptx) cache.Keep(ptx_key, ptx.emplace(Translate(plan, entries, target, Stage::kPtx)));
  stopwatch.Lap("PTX");
  if (!binary) {
    binary = Assemble(*ptx, fmt::format("sm_{}", architecture), cuda_dir);
    if (binary) cache.Keep(binary_key, *binary);
  }
  stopwatch.Lap("machine code");
  return binary ? Images{ImageOf(*binary), ImageOf(*ptx)} : Images{ImageOf(*ptx)};
}

Effort EffortToSimulate(const std::vector<Entry>& entries) {
  constexpr double kWorkWorthOptimizing = 1e6;  // for each kernel
  double excess = 0;
  for (const Entry& entry : entries)
    excess += entry.kernel != nullptr ? entry.kernel->work - kWorkWorthOptimizing : 0;
  return excess > 0 ? Effort::kKernels : Effort::kLeast;
}

Images ImagesForSimulator(const ScheduledPlan& plan, const std::vector<Entry>& entries,
                          SimulatedFault fault) {
  struct HostImage {
    explicit HostImage(const std::string& object) : code({object}) {}
    LoadedCode code;
    simulator::Image kernels;
  };
  LlvmCompiler compiler(Machine::Host(), EffortToSimulate(entries));
  EmitEntries(compiler.module(), plan, entries);
  RetargetToHost(compiler.module(), fault);
  const auto image = std::make_shared<HostImage>(compiler.Object());
  for (const Entry& entry : entries) {
    if (!entry.has_code()) continue;
    image->kernels[entry.name] = {image->code.Find<simulator::Kernel::Thread>(entry.name),
                                  entry.block_size,
                                  std::ssize(entry.slots),
                                  entry.kernel != nullptr ? entry.kernel->scratch_bytes : 0,
                                  entry.dynamic_shared_bytes() > 0,
                                  entry.synchronizes()};
  }
  return {std::shared_ptr<const void>(image, &image->kernels)};
}

std::string_view LibraryNameOf(const Instruction& call) {
  if (call.Is(Op::kFft)) return "cufft";
  if (LibraryRoutineOf(call) == LibraryRoutine::kSolver) return "cusolver";
  return LibraryRoutineOf(call) == LibraryRoutine::kCudnnConvolution ? "cudnn" : "cublaslt";
}

// All but the images.
GpuCode CodeOf(const ScheduledPlan& plan, const std::vector<Entry>& entries,
               EngineChooser& engines) {
  GpuCode code{.routines = decltype(code.routines)(plan.routines.size()),
               .schedules = SchedulesOf(plan)};
  for (const Entry& entry : entries) {
    GpuCode::Kernel kernel{entry.name, entry.blocks, entry.block_size, entry.dynamic_shared_bytes(),
                           entry.slots};
    if (!entry.has_code()) {
      const auto& [arrays, lines, length, key_bits] = entry.kernel->sort.value();
      kernel.sort = {lines, length, static_cast<int>(ByteWidth(arrays[0]->rep)), key_bits};
    }
    if (entry.control == nullptr) {
      code.routines[entry.routine].push_back(kernel);
    } else {
      code.controls[entry.control] = {kernel, entry.buffers};
      code.schedules.emplace_back("one-block-control");
    }
    code.may_race = code.may_race || entry.synchronizes();
  }
  ForEachStep(plan.steps, [&](const Step& step) {
    const auto* call = std::get_if<External>(&step.form);
    if (call == nullptr || !IsLibraryCall(*call->instruction)) return;
    const std::optional<EngineChoice> choice = engines.ChoiceFor(*call->instruction);
    if (!choice) return;  // it is the host's
    code.library_calls[call->instruction] = *choice;
    code.schedules.push_back(LibraryNameOf(*call->instruction));
  });
  return code;
}

}  // namespace

std::unique_ptr<const Program> Compile(LoweredModule lowered, GpuDevice& device,
                                       const PassContext& context, const CodeOptions& options) {
  const int architecture = device.context().Architecture();
  if (options.gpu_arch > architecture)
    BadInput({}, "--gpu-arch=sm_{} is newer than this GPU, which is sm_{}", *options.gpu_arch,
             architecture);
  if (const std::string why = WhyUseless(device.platform().cuda_dir); !why.empty())
    options.Warn(why);
  if (architecture < kGpuArchitectures[0])
    MachineFailure("this GPU is sm_{}, and hlorun needs sm_{} or later", architecture,
                   kGpuArchitectures[0]);
  Stopwatch stopwatch;
  std::optional<EngineChooser> engines(std::in_place, device, options);
  ExpandRefusedCalls(*lowered.module, *engines, context, options);
  stopwatch.Lap("the libraries' plans");
  ScheduledPlan plan =
      PlanFor(*lowered.module, options,
              {context.target.has_tensor_cores, MostSharedBytes(architecture)}, *engines);
  engines->NoteFailures();
  stopwatch.Lap("schedules and buffers");
  Footprint::Of(plan, engines->workspace_bytes())
      .Times(lowered.copies, lowered.other_bytes)
      .RequireWithin(options.most_bytes.value_or(device.context().MemoryBytes()));

  const std::vector<Entry> entries = EntriesOf(plan);
  GpuCode code = CodeOf(plan, entries, *engines);
  engines.reset();  // the rest needs no turn of the device
  if (!entries.empty()) {
    code.images = device.platform().is_simulated()
                      ? ImagesForSimulator(plan, entries, device.platform().fault)
                      : ImagesForGpu(plan, entries, device, options);
  }
  return MakeGpuProgram(std::move(lowered), std::move(static_cast<Plan&>(plan)), std::move(code));
}

std::string Emit(const Module& module, Stage stage, const TargetTraits& traits,
                 const CodeOptions& options) {
  const int architecture = options.gpu_arch.value_or(kUsualGpuArchitecture);
  const ScheduledPlan plan =
      PlanFor(module, options, {traits.has_tensor_cores, MostSharedBytes(architecture)});
  if (stage == Stage::kKernels) return KernelsToString(plan);
  if (stage == Stage::kBuffers) return hlorun::ToString(plan);
  if (stage == Stage::kLaunches) return LaunchesToString(plan);
  return Translate(plan, EntriesOf(plan), architecture, stage);
}

}  // namespace hlorun::codegen::gpu
