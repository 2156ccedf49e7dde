#include "codegen/cpu/backend.h"

#include "codegen/buffers/buffer_assignment.h"
#include "codegen/cpu/executable.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/footprint.h"
#include "codegen/llvm/disk_cache.h"
#include "ir/patterns.h"
#include "ir/printing/module_printer.h"
#include "runtime/cpu/thread_pool.h"
#include "support/memory.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::cpu {
namespace {

using Units = std::vector<std::unique_ptr<LlvmCompiler>>;

Machine MachineFor(const CompileOptions& options) {
  return options.cpu_arch.empty() ? Machine::Host() : Machine::Named(options.cpu_arch);
}

Program Plan(const Module& module, const Target& target, const CompileOptions& options) {
  return PlanProgram(module, {[&](Routine& routine, const Computation& fused) {
                                Schedule(routine, fused, target);
                              },
                              kBufferAlignment, options.reuses_buffers});
}

bool HasDenormals(const Literal& array) {
  const std::span values(reinterpret_cast<const float*>(array.data()), array.size());
  return std::ranges::any_of(values, [](float x) { return std::fpclassify(x) == FP_SUBNORMAL; });
}

// A module that spells out denormals is likely to compute with them.
Target TargetFor(const Module& module, const Machine& machine) {
  Target target = Target::Of(machine, ThreadPool::Shared().size());
  target.expects_denormals =
      machine.triple.starts_with("x86") && AnyInstruction(module, [](const Instruction& x) {
        return x.IsLiteral() && x.type() == Type::kF32 && HasDenormals(x.literal());
      });
  return target;
}

// Large constants are no part of the code, and may be far more text than the rest.
std::string CacheKey(const Module& module, const Machine& machine, const Target& target,
                     const CompileOptions& options) {
  const std::unique_ptr<Module> code = module.Clone();
  for (const Computation* computation : code->Computations()) {
    for (Instruction* x : computation->instructions()) {
      if (x->IsLiteral() && x->rank() > 0 && !x->literal().IsSplat())
        x->attributes = ConstantAttrs{.elided = true};
    }
  }
  return fmt::format("cpu {} {} {} {} {} {}\n{}", machine.processor, machine.features,
                     target.cache_bytes, target.threads, target.expects_denormals,
                     options.reuses_buffers, ToString(*code));
}

// Each object follows its length.
std::string Packed(const std::vector<std::string>& objects) {
  std::string packed;
  for (const std::string& object : objects) packed += fmt::format("{}:", object.size()) + object;
  return packed;
}

std::vector<std::string> Unpacked(const std::string& packed) {
  std::vector<std::string> objects;
  for (size_t at = 0; at < packed.size(); at += objects.back().size()) {
    const size_t length = std::strtoull(&packed[at], nullptr, 10);
    objects.push_back(packed.substr(at = packed.find(':', at) + 1, length));
  }
  return objects;
}

// Shares the functions out among LLVM modules that can be compiled at the same time, largest first.
Units EmitUnits(const Program& program, const Functions& functions, const Machine& machine,
                const Target& target) {
  constexpr int64_t kFunctionOverhead = 30, kSmallestUnit = 200, kUnitsPerThread = 4;
  const EmitterTarget emitter{.library_symbol =
                                  std::bind_front(HostLibrarySymbol, target.vector_bytes)};
  EmitterTarget for_loops = emitter;  // where scalars are worth the care
  for_loops.expects_denormals = target.expects_denormals;
  std::vector<Function> list = functions.list;
  std::ranges::stable_sort(list, std::greater(),
                           [](const Function& f) { return std::pair(f.effort, f.size); });
  int64_t total = 0, filled = 0;
  for (const Function& function : list) total += function.size + kFunctionOverhead;
  const int64_t capacity = std::max(kSmallestUnit, total / (kUnitsPerThread * target.threads));

  Units units;
  for (size_t i = 0; i < list.size(); filled += list[i++].size + kFunctionOverhead) {
    if (i == 0 || list[i].effort != list[i - 1].effort || filled >= capacity) {
      units.push_back(std::make_unique<LlvmCompiler>(machine, list[i].effort));
      filled = 0;
    }
    if (list[i].kernel != nullptr) {
      EmitKernelFunction(units.back()->module(), list[i], emitter);
    } else {
      EmitControlFunction(units.back()->module(), list[i], for_loops, program, functions);
    }
  }
  return units;
}

}  // namespace

std::unique_ptr<Executable> Compile(const Module& module, const CompileOptions& options) {
  Stopwatch stopwatch;
  ThreadPool& pool = ThreadPool::Shared();
  const Machine machine = MachineFor(options);
  if (!machine.RunsHere())
    MachineFailure("this machine cannot run code for --cpu-arch={}", options.cpu_arch);
  const Target target = TargetFor(module, machine);
  Program program = Plan(module, target, options);
  Functions functions(program);
  stopwatch.Lap("schedules and buffers");
  Footprint::Of(program, ScratchBytes(program) * pool.size()).RequireWithin(options.most_bytes);
  // A first run's page faults can take longer than its work, so an idle core takes them now.
  const std::shared_ptr<std::byte> arena = AllocateBytes(program.arena_bytes);
  std::optional<HelperThread> toucher;
  if (program.arena_bytes >= kHugePage && pool.size() > 1)
    toucher.emplace(std::bind_front(TouchPages, arena.get(), program.arena_bytes));
  const DiskCache cache(options.uses_cache && !functions.list.empty());
  const std::string key = cache.is_enabled() ? CacheKey(module, machine, target, options) : "";
  std::vector<std::string> objects = Unpacked(cache.Find(key).value_or(""));
  if (objects.empty()) {
    Units units = EmitUnits(program, functions, machine, target);
    stopwatch.Lap(fmt::format("LLVM IR for {} functions", functions.list.size()));
    objects.resize(units.size());
    pool.ForEach(std::ssize(units),
                 [&](int64_t i) { objects[i] = std::exchange(units[i], nullptr)->Object(); });
    cache.Keep(key, Packed(objects));
  }
  auto executable = MakeExecutable(module.entry->root->shape, std::move(program),
                                   std::move(functions), objects, arena);
  stopwatch.Lap("machine code");
  return executable;
}

std::string Emit(const Module& module, Stage stage, const CompileOptions& options) {
  if (stage == Stage::kPtx) BadInput({}, "--emit=ptx needs --backend=gpu or gpu-sim");
  const Machine machine = MachineFor(options);
  const Target target = TargetFor(module, machine);
  const Program program = Plan(module, target, options);
  if (stage == Stage::kKernels) return KernelsToString(program);
  if (stage == Stage::kBuffers) return BuffersToString(program);
  std::string text;
  for (const auto& unit : EmitUnits(program, Functions(program), machine, target)) {
    text += stage == Stage::kLlvm ? unit->IrText() : unit->Assembly();
  }
  return text;
}

}  // namespace hlorun::codegen::cpu
