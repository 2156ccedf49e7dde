#include "codegen/gpu/libraries.h"

#include "codegen/gpu/autotuner.h"
#include "codegen/llvm/disk_cache.h"
#include "ir/printing/attribute_printer.h"
#include "ir/printing/call_config_printer.h"
#include "runtime/gpu/libraries/cufft.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::gpu {
namespace {

// All that a plan depends on.
std::string ProblemOf(const Instruction& call) {
  std::string text = ToString(MainResult(call)) + " of";
  for (const Instruction* operand : call.operands) text += " " + ToString(operand->shape);
  AppendAttributes(call.attributes, text);
  return call.Is(Op::kCustomCall) ? text + " " + ToString(*call.attrs<CustomCallAttrs>().config)
                                  : text;
}

}  // namespace

Operation* Libraries::PlanFor(const Instruction& call) {
  const auto [entry, is_new] = plans_.try_emplace(ProblemOf(call));
  if (is_new) {
    Stopwatch stopwatch;
    entry->second = Plan(call, entry->first);
    stopwatch.Lap(fmt::format("{} for {}", entry->second ? "a library's plan" : "no library's plan",
                              call.name));
  }
  return entry->second.get();
}

int64_t Libraries::workspace_bytes() const {
  int64_t bytes = 0;
  for (const auto& [problem, plan] : plans_)
    bytes = std::max(bytes, plan ? plan->workspace_bytes() : 0);
  return bytes;
}

std::shared_ptr<Operation> Libraries::Plan(const Instruction& call, const std::string& problem) {
  if (call.Is(Op::kFft)) {
    const std::optional<CufftApi> api = platform_.cufft();
    return api ? PlanFft(*api, device_, call) : nullptr;
  }
  const bool allows_tf32 = options_.allows_tf32 && PrecisionOf(call).AllowsTf32();
  if (IsConvolution(TargetOf(call))) return PlanConvolution(call, problem, allows_tf32);
  if (const std::optional<CublasApi> api = cublas_ ? std::nullopt : platform_.cublas())
    cublas_.emplace(*api, device_);
  return cublas_ ? cublas_->Plan(call, allows_tf32) : nullptr;
}

std::shared_ptr<Operation> Libraries::PlanConvolution(const Instruction& call,
                                                      const std::string& problem,
                                                      bool allows_tf32) {
  constexpr size_t kMostCandidates = 24, kSpares = 3;
  if (const std::optional<CudnnApi> api = cudnn_ ? std::nullopt : platform_.cudnn())
    cudnn_.emplace(*api, device_, platform_.imagined_device);
  const bool tunes = options_.autotunes || options_.reports_autotuning,
             is_real = platform_.imagined_device.empty();
  const std::vector<Engine> engines = cudnn_ ? cudnn_->Engines(call, allows_tf32,
                                                               tunes     ? kMostCandidates
                                                               : is_real ? kSpares
                                                                         : 1)
                                             : std::vector<Engine>();
  if (engines.empty() && cudnn_ && !cudnn_->last_refusal().empty())
    options_.Note(fmt::format("note: of {}, cuDNN says {}", call.name, cudnn_->last_refusal()));
  if (engines.empty() || !tunes) {
    const auto first = std::ranges::find_if(engines, [&](const Engine& engine) {
      return !is_real || Starts(device_, call, *engine.plan);
    });
    return first == engines.end() ? nullptr : first->plan;
  }

  const DiskCache cache(options_.uses_cache && options_.fault == SimulatedFault::kNone);
  const std::string key =
      fmt::format("engine {} {} {} {} {}", device_.Name(), device_.Architecture(),
                  cudnn_->version(), allows_tf32, problem);
  auto best = std::ranges::find(engines, cache.Find(key).value_or(""), &Engine::name);
  if (best == engines.end() || options_.reports_autotuning) {
    const std::vector<Trial> trials = TryEngines(device_, call, engines, allows_tf32, is_real);
    options_.Note(ReportOf(call, problem, engines, trials, options_.reports_autotuning));
    best = engines.begin() + BestOf(trials);
    if (best != engines.end()) cache.Keep(key, best->name);
  }
  return best == engines.end() ? nullptr : best->plan;
}

}  // namespace hlorun::codegen::gpu
