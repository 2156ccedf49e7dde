#include "compiler/compiler.h"

#include "codegen/cpu/backend.h"
#include "compiler/devices.h"
#include "compiler/interpreted_program.h"
#include "ir/on_devices.h"
#include "ir/patterns.h"
#include "runtime/devices/ranks.h"
#include "runtime/footprint.h"

#if HLORUN_GPU
#include "codegen/gpu/backend.h"
#endif

namespace hlorun {
namespace {

void PlantFault(Module& module, std::string_view where, const CompileOptions& options) {
  if (options.planted_fault.empty()) return;
  for (const Computation* computation : module.Computations()) {
    for (Instruction* x : computation->instructions()) {
      if (!x->Has(kMath) || options.planted_fault != fmt::format("{}:{}", where, Name(x->op)))
        continue;
      x->op = x->operand_count() == 1 ? Op::kAbs : Op::kAdd;
    }
  }
}

// Any pass may give the root other bounds, so the sizes that are returned are settled first.
Signature SettleSignature(Module& module, const PassContext& context) {
  Signature signature;
  for (const Instruction* parameter : module.entry->parameters())
    signature.parameters.push_back(parameter->shape);
  const bool is_dynamic =
      AnyInstruction(module, [](const Instruction& x) { return x.shape.HasBoundedDims(); });
  if (is_dynamic)
    RunPasses(PassesNamed({"collective-remover", "bf16-mixed-precision-removal"}), module, context);
  signature.result = module.entry->root->shape;
  if (is_dynamic) RunPasses(PassesNamed({"dynamic-padder"}), module, context);
  return signature;
}

void NoteCaveats(const Module& module, const CodeOptions& options) {
  std::set<std::string> said = {""};
  AnyInstruction(module, [&](const Instruction& x) {
    const CustomCall* call = DefinitionOf(x);
    if (call != nullptr && call->caveat && said.insert(call->caveat(x)).second)
      options.Note("note: " + call->caveat(x));
    return false;
  });
}

std::unique_ptr<const Program> Generate(LoweredModule lowered, Device& target,
                                        const CompileOptions& options) {
#if HLORUN_GPU
  if (IsGpu(target.backend()))
    return codegen::gpu::Compile(std::move(lowered), dynamic_cast<GpuDevice&>(target),
                                 PassContextFor(target.backend(), options), options.code);
#endif
  return codegen::cpu::Compile(std::move(lowered), dynamic_cast<HostDevice&>(target), options.code);
}

// Each is compiled once, however many devices run it.
void GenerateForDevices(LoweredModule& lowered, Device& target, const CompileOptions& options) {
  lowered.ranks = options.ranks;
  for (const Instruction* x : CallsOnDevices(*lowered.module)) {
    DeviceProgram each{x->called[0], nullptr, DeviceCountOf(*x), WhichAreStacked(*x)};
    const auto is_same = [&](const DeviceProgram& other) {
      return other.computation == each.computation && other.is_stacked == each.is_stacked;
    };
    if (std::ranges::any_of(lowered.device_programs, is_same)) continue;
    const int64_t copies = options.ranks != nullptr
                               ? CeilDiv(each.device_count, options.ranks->count())
                               : target.ShareOf(each.device_count);
    each.program = Generate(
        {.module = DeviceProgramOf(*x), .copies = copies, .other_bytes = lowered.other_bytes},
        target, options);
    lowered.other_bytes +=
        static_cast<double>(copies) * static_cast<double>(each.program->plan()->arena_bytes);
    lowered.device_programs.push_back(std::move(each));
  }
}

std::string EmitLowered(const Module& module, [[maybe_unused]] Backend backend, Stage stage,
                        const CompileOptions& options) {
#if HLORUN_GPU
  if (IsGpu(backend))
    return codegen::gpu::Emit(module, stage, PassContextFor(backend, options).target, options.code);
#endif
  return codegen::cpu::Emit(module, stage, ThreadCount(), options.code);
}

}  // namespace

Pipeline DefaultPasses(Backend backend) {
  return backend == Backend::kInterpreter
             ? Pipeline()
             : OptimizingPasses(PassContextFor(backend).target.processor);
}

PassContext PassContextFor(Backend backend, const CompileOptions& options) {
  const int architecture = options.code.gpu_arch.value_or(kUsualGpuArchitecture);
  const TargetTraits traits =
      IsGpu(backend) ? GpuTraits(architecture, options.code.allows_tf32) : kCpuTraits;
  return {options.code.lowers_thresholds ? WithLowThresholds(traits) : traits, *options.calls,
          options.changes};
}

void Optimize(Module& module, Backend backend, const CompileOptions& options) {
  options.calls->Define(module);
  PassDump dump(options.dump, module);
  for (const Pass* pass : options.passes) {
    RunPasses({pass}, module, PassContextFor(backend, options));
    PlantFault(module, pass->name, options);
    dump.Add(pass->name, module);
  }
}

std::unique_ptr<const Program> Compile(std::unique_ptr<Module> module, Device& target,
                                       CompileOptions options) {
#if HLORUN_GPU
  if (const auto* gpu = dynamic_cast<const GpuDevice*>(&target);
      gpu != nullptr && !options.code.gpu_arch)
    options.code.gpu_arch = gpu->context().Architecture();
#endif
  const PassContext context = PassContextFor(target.backend(), options);
  options.calls->Define(*module);
  NoteCaveats(*module, options.code);
  LoweredModule lowered{.signature = SettleSignature(*module, context)};
  lowered.module = std::move(module);
  Optimize(*lowered.module, target.backend(), options);

  if (target.backend() == Backend::kInterpreter) {
    LowerForInterpreter(*lowered.module, context);
    Footprint::OfInterpreting(*lowered.module).RequireWithin(options.code.most_bytes);
    return MakeInterpretedProgram(std::move(lowered));
  }
  LowerToKernels(*lowered.module, context);
  PlantFault(*lowered.module, "kernel", options);
  GenerateForDevices(lowered, target, options);
  return Generate(std::move(lowered), target, options);
}

std::string EmitCode(Module& module, Backend backend, Stage stage, const CompileOptions& options) {
  Optimize(module, backend, options);
  if (backend == Backend::kInterpreter)
    BadInput({}, "the interpreter generates no code; it can only --emit=hlo");
  if (stage == Stage::kLaunches && !IsGpu(backend))
    BadInput({}, "only a GPU has launches; add --backend=gpu, which needs no GPU to list them");
  const PassContext context = PassContextFor(backend, options);
  LowerToKernels(module, context);
  RequireBuiltIn(backend);
  std::vector<std::string> parts;
  if (!module.config.is_stacked) parts.push_back(EmitLowered(module, backend, stage, options));
  for (const Instruction* x : CallsOnDevices(module))
    parts.push_back(EmitLowered(*DeviceProgramOf(*x), backend, stage, options));
  return fmt::to_string(fmt::join(parts, "// -----\n"));
}

}  // namespace hlorun
