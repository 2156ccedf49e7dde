#include "harness/backend.h"

#include <filesystem>

#include "codegen/cpu/backend.h"
#include "codegen/footprint.h"
#include "codegen/gpu/backend.h"
#include "harness/dynamic_shapes.h"
#include "harness/reports/graph.h"
#include "interpreter/interpreter.h"
#include "ir/patterns.h"
#include "ir/printing/module_printer.h"
#include "support/file.h"

namespace hlorun {
namespace {

class Interpreted : public Executable {
 public:
  explicit Interpreted(const Module& module) : module_(module) {}

  void Load(std::span<const Literal> arguments) override {
    arguments_.assign(arguments.begin(), arguments.end());
  }
  void Run(HostState& host) override { result_ = Interpret(*module_.entry, arguments_, host); }
  Literal Result() override { return result_; }

 private:
  const Module& module_;
  std::vector<Literal> arguments_;
  Literal result_;
};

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

void Optimize(Module& module, const Pipeline& passes, const CompileOptions& options) {
  const auto dump = [&](size_t number, std::string_view name) {
    if (options.dump_folder.empty()) return;
    std::filesystem::create_directories(options.dump_folder);
    WriteFile(fmt::format("{}/{}.{:02}.{}.hlo", options.dump_folder, module.name, number, name),
              ToString(module));
  };
  dump(0, "given");
  for (size_t number = 1; const Pass* pass : passes) {
    RunPasses({pass}, module);
    PlantFault(module, pass->name, options);
    dump(number++, pass->name);
  }
}

struct CodeGenerator {
  std::function<std::unique_ptr<Executable>(Module&, const CompileOptions&)> compile;
  decltype(&codegen::cpu::Emit) emit;
};

CodeGenerator GeneratorOf(Backend backend) {
  if (backend == Backend::kCpu) return {codegen::cpu::Compile, codegen::cpu::Emit};
#if HLORUN_GPU
  return {backend == Backend::kGpu ? codegen::gpu::Compile : codegen::gpu::CompileForSimulator,
          codegen::gpu::Emit};
#else
  MachineFailure(
      "this hlorun was built without the CUDA Toolkit, so it has no gpu or gpu-sim backend");
#endif
}

// Gives the lowered module's code the signature that the user's module had.
class Compiled : public Executable {
 public:
  Compiled(std::unique_ptr<Module> module, const Pipeline& passes, Backend backend,
           const CompileOptions& options)
      : result_(module->entry->root->shape), module_(std::move(module)) {
    for (const Instruction* parameter : module_->entry->parameters())
      parameters_.push_back(parameter->shape);
    // Any pass may give the root other bounds, so the sizes that are returned are settled first.
    if (AnyInstruction(*module_, [](const Instruction& x) { return x.shape.HasBoundedDims(); })) {
      RunPasses(PassesNamed({"collective-remover", "bf16-mixed-precision-removal"}), *module_);
      result_ = module_->entry->root->shape;
      RunPasses(PassesNamed({"dynamic-padder"}), *module_);
    }
    Optimize(*module_, passes, options);
    if (backend == Backend::kInterpreter) {
      LowerForInterpreter(*module_);
      codegen::Footprint::OfInterpreting(*module_).RequireWithin(options.most_bytes);
      code_ = std::make_unique<Interpreted>(*module_);
    } else {
      LowerToKernels(*module_, ProcessorOf(backend));
      PlantFault(*module_, "kernel", options);
      code_ = GeneratorOf(backend).compile(*module_, options);
    }
  }

  void Load(std::span<const Literal> arguments) override {
    code_->Load(PadArguments(parameters_, arguments));
  }
  void Run(HostState& host) override { code_->Run(host); }
  std::vector<KernelRun> Profile(HostState& host) override { return code_->Profile(host); }
  std::vector<BufferLife> Buffers() const override { return code_->Buffers(); }
  Literal Result() override { return TrimResult(result_, code_->Result()); }

 private:
  std::vector<Shape> parameters_;
  Shape result_;
  std::unique_ptr<Module> module_;
  std::unique_ptr<Executable> code_;
};

}  // namespace

bool IsBuiltIn(Backend backend) {
  return HLORUN_GPU || (backend != Backend::kGpu && backend != Backend::kGpuSim);
}

Pipeline DefaultPasses(Backend backend) {
  return backend == Backend::kInterpreter ? Pipeline() : OptimizingPasses(ProcessorOf(backend));
}

std::string GpuDiagnosis([[maybe_unused]] const CompileOptions& options) {
#if HLORUN_GPU
  return codegen::gpu::Diagnosis(options);
#else
  return "This hlorun has no GPU backend. Install the CUDA Toolkit, set CUDA_HOME and build "
         "again.\n";
#endif
}

std::unique_ptr<Executable> Compile(std::unique_ptr<Module> module, const Pipeline& passes,
                                    Backend backend, const CompileOptions& options) {
  return std::make_unique<Compiled>(std::move(module), passes, backend, options);
}

std::string Emit(Module& module, const Pipeline& passes, Backend backend, Stage stage,
                 const CompileOptions& options) {
  Optimize(module, passes, options);
  if (stage == Stage::kHlo) return ToString(module);
  if (stage == Stage::kDot) return DotOf(module);
  if (backend == Backend::kInterpreter)
    BadInput({}, "the interpreter generates no code; it can only --emit=hlo");
  LowerToKernels(module, ProcessorOf(backend));
  return GeneratorOf(backend).emit(module, stage, options);
}

}  // namespace hlorun
