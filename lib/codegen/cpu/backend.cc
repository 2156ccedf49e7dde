#include "codegen/cpu/backend.h"

#include <charconv>
#include <mutex>

#include "codegen/buffers/buffer_assignment.h"
#include "codegen/cpu/functions.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/cpu/schedules/vectors.h"
#include "codegen/llvm/disk_cache.h"
#include "codegen/llvm/jit.h"
#include "ir/custom_call.h"
#include "ir/printing/module_printer.h"
#include "support/memory.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::cpu {
namespace {

using Unit = std::vector<Function>;  // the functions of one LLVM module

// Large constants are no part of the code, and may be far more text than the rest.
std::string CacheKey(const Module& module, const Target& target, const CodeOptions& options) {
  const std::unique_ptr<Module> code = module.Clone();
  for (const Computation* computation : code->Computations()) {
    for (Instruction* x : computation->instructions()) {
      if (x->IsLiteral() && x->rank() > 0 && !x->literal().IsSplat())
        x->attributes = ConstantAttrs{.elided = true};
    }
  }
  return fmt::format("cpu {} {} {} {} {} {}\n{}", target.machine.processor, target.machine.features,
                     target.cache_bytes, target.threads, options.reuses_buffers, options.executions,
                     ToString(*code));
}

// Each object follows its length.
std::string Packed(const std::vector<std::string>& objects) {
  std::string packed;
  for (const std::string& object : objects) packed += fmt::format("{}:", object.size()) + object;
  return packed;
}

std::vector<std::string> Unpacked(std::string_view packed) {
  std::vector<std::string> objects;
  while (!packed.empty()) {
    size_t length = 0;
    const char* colon = std::from_chars(packed.begin(), packed.end(), length).ptr;
    packed.remove_prefix(colon + 1 - packed.begin());
    objects.emplace_back(packed.substr(0, length));
    packed.remove_prefix(length);
  }
  return objects;
}

// Shares the functions out among units that can be compiled at the same time, largest first.
std::vector<Unit> UnitsOf(const Functions& functions, int64_t threads) {
  constexpr int64_t kSmallestUnit = 200, kUnitsPerThread = 4;
  std::vector<Function> list = functions.list;
  std::ranges::stable_sort(list, std::greater(),
                           [](const Function& f) { return std::pair(f.effort, f.size); });
  int64_t total = 0, filled = 0;
  for (const Function& function : list) total += function.size + Function::kOverhead;
  const int64_t capacity = std::max(kSmallestUnit, total / (kUnitsPerThread * threads));

  std::vector<Unit> units;
  for (size_t i = 0; i < list.size(); filled += list[i++].size + Function::kOverhead) {
    if (i == 0 || list[i].effort != list[i - 1].effort || filled >= capacity) {
      units.emplace_back();
      filled = 0;
    }
    units.back().push_back(list[i]);
  }
  return units;
}

void EmitUnit(llvm::Module& module, const Unit& unit, const ScheduledPlan& plan,
              const Functions& functions, const Machine& machine) {
  const EmitterTarget emitter{
      .vector_bytes = machine.vector_bytes(),
      .has_vnni = machine.has_vnni(),
      .has_bf16_products = machine.has_bf16_products(),
      .library_symbol = std::bind_front(HostLibrarySymbol, machine.vector_bytes())};
  for (const Function& function : unit) {
    if (function.kernel != nullptr) {
      EmitKernelFunction(module, function, emitter);
    } else {
      EmitControlFunction(module, function, emitter, plan, functions);
    }
  }
}

std::vector<std::string> ObjectsOf(const ScheduledPlan& plan, const Functions& functions,
                                   const Machine& machine, ThreadPool& threads) {
  const std::vector<Unit> units = UnitsOf(functions, threads.size());
  std::vector<std::string> objects(units.size());
  std::mutex pools;  // which emitting adds to, and which units may share
  threads.ForEach(std::ssize(units), [&](int64_t i) {
    LlvmCompiler compiler(machine, units[i][0].effort);
    {
      const std::scoped_lock lock(pools);
      EmitUnit(compiler.module(), units[i], plan, functions, machine);
    }
    objects[i] = compiler.Object();
  });
  return objects;
}

CpuCode Link(const ScheduledPlan& plan, const Functions& functions,
             const std::vector<std::string>& objects) {
  const auto loaded = std::make_shared<const LoadedCode>(objects);
  CpuCode code{.callback_numbers = functions.callback_numbers,
               .scratch_bytes = ScratchBytes(plan),
               .schedules = SchedulesOf(plan),
               .owner = loaded};
  absl::flat_hash_map<const Kernel*, KernelFunction*> kernels;
  for (const Function& function : functions.list) {
    if (function.kernel != nullptr) {
      kernels[function.kernel] = loaded->Find<KernelFunction>(function.name);
    } else {
      code.controls[function.control] = loaded->Find<ControlFunction>(function.name);
      code.schedules.emplace_back("native-control");
    }
  }
  ForEachStep(plan.steps, [&](const Step& step) {
    const auto* call = std::get_if<CallStep>(&step.form);
    if (call != nullptr && LibraryRoutineOf(*call->instruction) == LibraryRoutine::kSolver)
      code.schedules.emplace_back("lapack");
  });
  for (const Routine& routine : plan.routines) {
    std::vector<CpuCode::Kernel> parts;
    for (const Kernel& kernel : routine.kernels) {
      if (!kernels.contains(&kernel)) continue;
      parts.push_back({kernels.at(&kernel), SlotsOf(kernel), kernel.task_count,
                       kernel.task_count > 1 && TaskCountFor(kernel.work) > 1});
    }
    code.routines.Add(std::move(parts));
  }
  return code;
}

class CpuGenerator : public Generator {
 public:
  CpuGenerator(const Target& target, HostDevice* device, const CodeOptions& options)
      : target_(target), device_(device), options_(options) {
    if (device != nullptr && !RunsHere(target.machine))
      MachineFailure("this machine cannot run code for --cpu-arch={}", options.cpu_arch);
  }

  ScheduledPlan Schedule(const Module& module) override {
    const auto schedule = [&](Routine& routine, const Instruction& fusion) {
      cpu::Schedule(routine, fusion, target_);
    };
    return AssignBuffers(module, {schedule, kBufferAlignment, options_.reuses_buffers});
  }

  std::string Translate(const ScheduledPlan& plan, Stage stage) override {
    if (stage == Stage::kPtx) BadInput({}, "--emit=ptx needs --backend=gpu or gpu-sim");
    if (stage == Stage::kLaunches)
      BadInput({}, "only a GPU has launches; add --backend=gpu, which needs no GPU to list them");
    std::string text;
    const Functions functions(plan, CodeOptions::kForEver);
    for (const Unit& unit : UnitsOf(functions, target_.threads)) {
      LlvmCompiler compiler(target_.machine, unit[0].effort);
      EmitUnit(compiler.module(), unit, plan, functions, target_.machine);
      text += stage == Stage::kLlvm ? compiler.IrText() : compiler.Assembly();
    }
    return text;
  }

  int64_t ScratchBytes(const ScheduledPlan& plan) const override {
    return codegen::ScratchBytes(plan) * target_.threads;
  }
  int64_t MemoryBytes() const override { return AvailableMemory(); }

  RunFactory Load(const Module& module, const ScheduledPlan& plan, bool is_alone) override {
    Stopwatch stopwatch;
    if (is_alone) device_->Prefault(plan.AllocationSizes());
    const Functions functions(plan, options_.executions);
    const DiskCache cache(options_.uses_cache && !functions.list.empty());
    const std::string key = cache.is_enabled() ? CacheKey(module, target_, options_) : "";
    std::vector<std::string> objects = Unpacked(cache.Find(key).value_or(""));
    if (objects.empty()) {
      objects = ObjectsOf(plan, functions, target_.machine, device_->threads());
      const int64_t quick = std::ranges::count(functions.list, Effort::kLeast, &Function::effort);
      stopwatch.Lap(fmt::format("LLVM IR for {} functions, compiled, {} of them optimized",
                                functions.list.size(), std::ssize(functions.list) - quick));
      cache.Keep(key, Packed(objects));
    }
    CpuCode code = Link(plan, functions, objects);
    stopwatch.Lap("machine code, loaded");
    return RunsOf(std::move(code));
  }

 private:
  const Target& target_;
  HostDevice* device_;
  const CodeOptions& options_;
};

}  // namespace

std::unique_ptr<Generator> NewGenerator(const Target& target, HostDevice* device,
                                        const CodeOptions& options) {
  return std::make_unique<CpuGenerator>(target, device, options);
}

}  // namespace hlorun::codegen::cpu
