#include "codegen/gpu/engine_chooser.h"

#include "codegen/gpu/autotuner.h"
#include "codegen/llvm/disk_cache.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::gpu {

Libraries& EngineChooser::libraries() {
  if (!scope_) scope_.emplace(device_.context());
  return device_.libraries();
}

bool EngineChooser::has_cub() { return libraries().OpenedCub() != nullptr; }

void EngineChooser::ReleaseDevice() {
  if (!scope_) return;
  for (const std::string& failure : libraries().TakeFailures()) options_.Note("note: " + failure);
  scope_.reset();
}

std::optional<EngineChoice> EngineChooser::ChoiceFor(const Instruction& call) {
  const auto [entry, is_new] = choices_.try_emplace(ProblemOf(call));
  if (is_new) {
    Stopwatch stopwatch;
    entry->second = Choose(call);
    stopwatch.Lap(fmt::format("{} for {}", entry->second ? "a library's plan" : "no library's plan",
                              call.name));
  }
  return entry->second;
}

std::optional<EngineChoice> EngineChooser::Choose(const Instruction& call) {
  constexpr size_t kMostCandidates = 24, kSpares = 3;
  const bool allows_tf32 = options_.allows_tf32 && LibraryRoutineOf(call) != LibraryRoutine::kFft &&
                           PrecisionOf(call).AllowsTf32();
  const bool is_convolution = LibraryRoutineOf(call) == LibraryRoutine::kCudnnConvolution;
  const bool tunes = is_convolution && (options_.autotunes || options_.reports_autotuning);
  const bool may_not_start = is_convolution && device_.platform().probes_engines;
  const std::vector<Engine> engines = libraries().EnginesFor(call, allows_tf32,
                                                             tunes           ? kMostCandidates
                                                             : may_not_start ? kSpares
                                                                             : 1);
  if (engines.empty()) {
    const Library* library = libraries().For(call).library.get();
    if (library != nullptr && !library->last_refusal().empty())
      options_.Note(fmt::format("note: of {}, {} says {}", call.name, LibraryOf(call).name,
                                library->last_refusal()));
    return std::nullopt;
  }
  const size_t rank = tunes           ? Autotune(call, engines, allows_tf32)
                      : may_not_start ? FirstThatStarts(call, engines)
                                      : 0;
  if (rank == engines.size()) return std::nullopt;
  workspace_bytes_ = std::max(workspace_bytes_, engines[rank].plan->workspace_bytes());
  return EngineChoice{allows_tf32, rank, engines[rank].plan->schedule()};
}

size_t EngineChooser::FirstThatStarts(const Instruction& call,
                                      const std::vector<Engine>& engines) const {
  const auto starts = [&](const Engine& engine) {
    return Starts(device_.context(), call, *engine.plan);
  };
  return std::ranges::find_if(engines, starts) - engines.begin();
}

size_t EngineChooser::Autotune(const Instruction& call, const std::vector<Engine>& engines,
                               bool allows_tf32) {
  const CudaContext& context = device_.context();
  const DiskCache cache(options_.uses_cache);
  const std::string problem = ProblemOf(call);
  const std::string key =
      fmt::format("engine {} {} {} {} {}", context.Name(), context.Architecture(),
                  libraries().For(call).version, allows_tf32, problem);
  size_t best =
      std::ranges::find(engines, cache.Find(key).value_or(""), &Engine::name) - engines.begin();
  if (best == engines.size() || options_.reports_autotuning) {
    const std::vector<Trial> trials =
        TryEngines(context, call, engines, allows_tf32, device_.platform().has_clock);
    options_.Note(ReportOf(call, problem, engines, trials, options_.reports_autotuning));
    best = BestOf(trials);
    if (best < engines.size()) cache.Keep(key, engines[best].name);
  }
  return best;
}

}  // namespace hlorun::codegen::gpu
