#include "compiler/compiler.h"

#include "compiler/devices.h"
#include "compiler/interpreted_run.h"
#include "compiler/plugin_backend.h"
#include "formats/proto/module_writer.h"
#include "formats/stablehlo/writer.h"
#include "ir/on_devices.h"
#include "ir/patterns.h"
#include "passes/legalize/library_fallback.h"
#include "passes/legalize/other_compilers.h"
#include "runtime/devices/stacked_run.h"
#include "runtime/footprint.h"
#include "sharding/spread.h"

namespace hlorun {
namespace {

void NoteCaveats(const Module& module, const CodeOptions& options) {
  std::set<std::string> said = {""};
  AnyInstruction(module, [&](const Instruction& x) {
    const CustomCall* call = DefinitionOf(x);
    if (call != nullptr && call->caveat && said.insert(call->caveat(x)).second)
      options.Note("note: " + call->caveat(x));
    return false;
  });
}

PassContext ContextFor(const Backend& backend, Device* device, const CompileOptions& options) {
  PassContext context{TargetOf(backend, device, options.code), *options.calls};
  if (options.adjust_target) options.adjust_target(context.target);
  return context;
}

// One module's way through the stages.
class Compilation {
 public:
  // `device` is null unless the module will be run.
  Compilation(const Backend& backend, Device* device, const CompileOptions& options)
      : backend_(backend),
        device_(device),
        options_(options),
        context_(ContextFor(backend, device, options)) {}

  void Optimize(Module& module) {
    dump_.emplace(options_.dump, module);
    PassContext context = context_;
    context.observer = std::bind_front(&Compilation::Observe, this);
    RunPasses(options_.passes, module, context);
  }

  // All the stages from HLO to HLO.
  Signature Lower(Module& module) {
    Spread(module, options_);
    const Signature signature = SettleSizes(module);
    Optimize(module);
    if (backend_.is_plugin()) return signature;
    PassContext context = context_;
    context.observer = [&](std::string_view pass, Module&, bool has_changed) {
      if (has_changed) Observe(fmt::format("lowering-{}", pass), module, true);
    };
    if (backend_ == Backend::kInterpreter) {
      LowerForInterpreter(module, context);
      return signature;
    }
    LowerToKernels(module, context);
    generator_ = NewGenerator(backend_, context_.target, device_, options_.code);
    if (options_.observer) options_.observer(kLoweredStage, module, false);
    const auto is_taken = [&](const Instruction& x) { return generator_->TakesLibraryCall(x); };
    if (context.target.has_libraries) {
      for (const std::string& note : ExpandRefusedCalls(module, context, is_taken))
        options_.code.Note("note: " + note);
    }
    return signature;
  }

  std::string Translate(const Module& module, Stage stage) {
    const codegen::ScheduledPlan plan = generator_->Schedule(module);
    if (stage == Stage::kKernels) return KernelsToString(plan);
    return stage == Stage::kBuffers ? hlorun::ToString(plan) : generator_->Translate(plan, stage);
  }

  std::unique_ptr<const Program> Load(LoweredModule lowered) {
    const Module& module = *lowered.module;
    if (backend_ == Backend::kInterpreter) {
      Footprint::OfInterpreting(module).RequireWithin(options_.code.most_bytes);
      return std::make_unique<Program>(std::move(lowered), std::nullopt, NewInterpretedRun);
    }
    if (backend_.is_plugin()) {
      RunFactory new_run = RunsInPlugin(module, dynamic_cast<PluginDevice&>(*device_), context_);
      return std::make_unique<Program>(std::move(lowered), std::nullopt, std::move(new_run));
    }
    const bool takes_pieces = TakesPieces(module);
    // Each is compiled once, however many devices run it.
    absl::flat_hash_map<const Computation*, std::shared_ptr<const Program>> compiled;
    for (const Instruction* call : CallsOnDevices(module)) {
      std::shared_ptr<const Program>& program = compiled[call->called[0]];
      if (!program) {
        program = Generate({DeviceModuleOf(*call), {call->called[0]->ParameterShapes()}},
                           device_->ShareOf(DeviceCountOf(*call)));
      }
      lowered.device_programs.push_back({call, program});
    }
    if (!takes_pieces) return Generate(std::move(lowered), 1);
    return std::make_unique<Program>(std::move(lowered), std::nullopt,
                                     generator_->LoadDriver(NewStackedRun));
  }

  // Where a run takes each device's own pieces, the device is given the module's donations.
  std::unique_ptr<Module> DeviceModuleOf(const Instruction& call) const {
    std::unique_ptr<Module> own = DeviceProgramOf(call);
    if (const Module& whole = call.called[0]->module(); TakesPieces(whole))
      own->config = {whole.config.aliases, whole.config.donors};
    return own;
  }

 private:
  bool TakesPieces(const Module& module) const {
    return OnlyCallsDevices(module) && (device_ == nullptr || device_->processes().size() == 1);
  }

  void Observe(std::string_view stage, Module& module, bool has_changed) {
    if (options_.observer) options_.observer(stage, module, has_changed);
    dump_.value().Add(stage, module);
  }

  // Any pass may give the root other bounds, so the sizes that are returned are settled first.
  Signature SettleSizes(Module& module) const {
    Signature signature{module.entry->ParameterShapes(), module.entry->root->shape};
    if (!AnyInstruction(module, [](const Instruction& x) { return x.shape.HasBoundedDims(); }))
      return signature;
    RunPasses(PassesNamed({"collective-remover", "bf16-mixed-precision-removal"}), module,
              context_);
    signature.result = module.entry->root->shape;
    RunPasses(PassesNamed({"dynamic-padder"}), module, context_);
    return signature;
  }

  // For a program of which there will be this many runs at once.
  std::unique_ptr<const Program> Generate(LoweredModule lowered, int64_t copies) {
    Stopwatch stopwatch;
    codegen::ScheduledPlan plan = generator_->Schedule(*lowered.module);
    stopwatch.Lap("schedules and buffers");
    Footprint::Of(plan, generator_->ScratchBytes(plan))
        .Times(copies, bytes_taken_)
        .RequireWithin(options_.code.most_bytes.value_or(generator_->MemoryBytes()));
    for (const int64_t bytes : plan.AllocationSizes())
      bytes_taken_ += static_cast<double>(copies) * static_cast<double>(bytes);
    RunFactory new_run = generator_->Load(*lowered.module, plan, copies == 1);
    return std::make_unique<Program>(std::move(lowered), std::move(static_cast<Plan&>(plan)),
                                     std::move(new_run));
  }

  const Backend backend_;
  Device* const device_;
  const CompileOptions& options_;
  const PassContext context_;
  std::optional<PassDump> dump_;
  std::unique_ptr<codegen::Generator> generator_;
  double bytes_taken_ = 0;  // by the runs of the programs that have been generated
};

}  // namespace

Pipeline DefaultPasses(const Backend& backend) {
  if (backend == Backend::kInterpreter || backend.is_plugin()) return {};
  return OptimizingPasses(IsGpu(backend) ? Processor::kGpu : Processor::kCpu);
}

PassContext PassContextFor(const Backend& backend, const CompileOptions& options) {
  return ContextFor(backend, nullptr, options);
}

std::unique_ptr<const Program> Compile(std::unique_ptr<Module> module, Device& device,
                                       const CompileOptions& options) {
  options.calls->Define(*module);
  if (!device.backend().is_plugin()) NoteCaveats(*module, options.code);
  Compilation compilation(device.backend(), &device, options);
  Signature signature = compilation.Lower(*module);
  return compilation.Load({std::move(module), std::move(signature)});
}

void Spread(Module& module, const CompileOptions& options, bool is_partitioned) {
  options.calls->Define(module);
  SpreadOverDevices(module, *options.calls, is_partitioned);
}

void Optimize(Module& module, const Backend& backend, const CompileOptions& options) {
  options.calls->Define(module);
  // Passes would move work across the markers of a region.
  if (!options.passes.empty() && HasRegions(module)) Spread(module, options);
  Compilation(backend, nullptr, options).Optimize(module);
}

std::string Written(Module& module, Stage stage, const CompileOptions& options) {
  if (stage == Stage::kProto) return proto::WriteModule(module);
  ExpandForOtherCompilers(module, PassContextFor(Backend::kInterpreter, options));
  return stablehlo::WriteModule(module);
}

std::string Emit(Module& module, const Backend& backend, Stage stage,
                 const CompileOptions& options) {
  if (backend == Backend::kInterpreter)
    BadInput({}, "the interpreter generates no code; it can only --emit=hlo");
  if (backend.is_plugin())
    BadInput({}, "a plug-in does not show its code; --explain looks at what its passes do");
  Compilation compilation(backend, nullptr, options);
  compilation.Lower(module);
  std::vector<std::string> parts;
  if (!module.config.is_stacked) parts.push_back(compilation.Translate(module, stage));
  for (const Instruction* call : CallsOnDevices(module))
    parts.push_back(compilation.Translate(*compilation.DeviceModuleOf(*call), stage));
  return fmt::to_string(fmt::join(parts, "// -----\n"));
}

}  // namespace hlorun
