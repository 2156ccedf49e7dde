// Decides which native functions there are, and how long LLVM may work on each.
#include "codegen/cpu/functions.h"

#include <fmt/format.h>

#include <cmath>

#include "codegen/cpu/schedules/vectors.h"

namespace hlorun::codegen::cpu {
namespace {

// Past this, the cost of a call no longer matters.
constexpr double kMostInlinedWork = 600;
constexpr int64_t kMostInlinedBytes = 4096;
// LLVM's time grows faster than a function's size.
constexpr int64_t kLargestFunction = 4000;
constexpr int64_t kNodesInACopy = 4;

// Optimizing takes nearly three times as long, for code that is about twice as fast.
bool RepaysOptimizing(double work, int64_t nodes, double executions) {
  constexpr double kTrifle = 100, kWorkPerNode = 7e4;
  return work >= kTrifle &&
         work * executions >= kWorkPerNode * static_cast<double>(nodes + Function::kOverhead);
}

// A product's tile fits the registers only once LLVM has put its instructions in order.
Effort EffortFor(const Kernel& kernel) {
  return kernel.keeps_order && std::ranges::count(kernel.schedules, "matmul") == 0
             ? Effort::kInOrder
             : Effort::kKernels;
}

// With how often each may run. A loop with no known count may run for ever.
void ForEachStep(std::span<const Step> steps, double times,
                 absl::FunctionRef<void(const Step&, double times)> visit) {
  for (const Step& step : steps) {
    visit(step, times);
    if (const auto* loop = std::get_if<WhileStep>(&step.form)) {
      const double trips = loop->trip_count ? static_cast<double>(*loop->trip_count + 1) : INFINITY;
      ForEachStep(loop->condition, times * trips, visit);
      ForEachStep(loop->body, times * trips, visit);
    } else if (const auto* conditional = std::get_if<ConditionalStep>(&step.form)) {
      for (const Steps& branch : conditional->branches) ForEachStep(branch, times, visit);
    }
  }
}

struct Cost {
  int64_t nodes = 0;
  double work = 0;
};

// Nothing if the step is better called.
std::optional<Cost> CostOfInlining(const Step& step, const ScheduledPlan& plan) {
  constexpr double kBytesPerCycle = 16;
  if (const auto* copy = std::get_if<Copy>(&step.form)) {
    const int64_t bytes = plan.buffers[copy->to].bytes();
    if (bytes > kMostInlinedBytes) return std::nullopt;
    return Cost{kNodesInACopy, static_cast<double>(bytes) / kBytesPerCycle};
  }
  const auto* launch = std::get_if<Launch>(&step.form);
  if (launch == nullptr) return std::nullopt;
  Cost cost;
  for (const Kernel& kernel : plan.routines[launch->routine].kernels) {
    if (kernel.work > kMostInlinedWork) return std::nullopt;
    cost = {cost.nodes + std::ssize(NodesOf(kernel)), cost.work + kernel.work};
  }
  return cost;
}

}  // namespace

Functions::Functions(const ScheduledPlan& plan, double executions) {
  // A loop's scalars stay in memory unless it is optimized.
  constexpr double kGainInLoops = 3, kWorkOfAStep = 10;
  IdVector<RoutineId, double> calls(plan.routines.size());
  const auto call = [&](const Step& step, double times) {
    if (const auto* launch = std::get_if<Launch>(&step.form)) calls[launch->routine] += times;
  };
  for (const Step& outermost : plan.steps) {
    call(outermost, 1);
    if (!IsControl(outermost)) continue;
    Cost whole;
    ForEachStep({&outermost, 1}, 1, [&](const Step& step, double times) {
      if (IsControl(step)) return;
      const std::optional<Cost> cost =
          whole.nodes > kLargestFunction ? std::nullopt : CostOfInlining(step, plan);
      if (cost) {
        whole = {whole.nodes + cost->nodes, whole.work + times * (cost->work + kWorkOfAStep)};
      } else {
        whole.work += times * kWorkOfAStep;
        call(step, times);
        callback_numbers.emplace(&step, callback_numbers.size());
      }
    });
    const bool is_optimized = RepaysOptimizing(kGainInLoops * whole.work, whole.nodes, executions);
    list.push_back({.name = fmt::format("control{}", list.size()),
                    .control = &outermost,
                    .effort = is_optimized ? Effort::kCombined : Effort::kLeast,
                    .size = whole.nodes});
  }
  for (const RoutineId routine : calls.ids()) {
    if (calls[routine] == 0) continue;
    for (int64_t part = 0; const Kernel& kernel : plan.routines[routine].kernels) {
      const int64_t nodes = std::ssize(NodesOf(kernel));
      const bool is_optimized = RepaysOptimizing(kernel.work * calls[routine], nodes, executions);
      list.push_back({.name = fmt::format("{}_{}", NameOf(routine), part++),
                      .kernel = &kernel,
                      .effort = is_optimized ? EffortFor(kernel) : Effort::kLeast,
                      .size = nodes});
    }
  }
}

}  // namespace hlorun::codegen::cpu
