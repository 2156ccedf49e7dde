// Decides which native functions there are.
#include "codegen/cpu/functions.h"

#include <fmt/format.h>

#include "codegen/cpu/schedules/vectors.h"

namespace hlorun::codegen::cpu {
namespace {

// Past this, the cost of a call no longer matters.
constexpr double kMostInlinedWork = 600;
constexpr int64_t kMostInlinedBytes = 4096;
// LLVM's time grows faster than a function's size.
constexpr int64_t kLargestFunction = 4000;
constexpr int64_t kNodesInACopy = 4;
// Below this, a kernel that runs once is not worth optimizing.
constexpr double kLeastOptimizedWork = 100;

}  // namespace

Functions::Functions(const ScheduledPlan& plan) {
  // How often each runs as a function of its own. Inside loops it is a guess.
  IdVector<RoutineId, double> runs(plan.routines.size());
  const auto call = [&](const Step& step, double times) {
    if (const auto* launch = std::get_if<Launch>(&step.form)) runs[launch->routine] += times;
  };
  const auto inline_into = [&](Function& function, const Step& step) {
    if (IsControl(step) || function.size > kLargestFunction) return IsControl(step);
    if (const auto* copy = std::get_if<Copy>(&step.form)) {
      function.size += kNodesInACopy;
      return plan.buffers[copy->to].bytes() <= kMostInlinedBytes;
    }
    const auto* launch = std::get_if<Launch>(&step.form);
    if (launch == nullptr) return false;
    const std::vector<Kernel>& kernels = plan.routines[launch->routine].kernels;
    if (std::ranges::any_of(kernels,
                            [](const Kernel& kernel) { return kernel.work > kMostInlinedWork; }))
      return false;
    for (const Kernel& kernel : kernels) function.size += std::ssize(NodesOf(kernel));
    return true;
  };

  for (const Step& outermost : plan.steps) {
    call(outermost, 1);
    if (!IsControl(outermost)) continue;
    Function function{.name = fmt::format("control{}", list.size()),
                      .control = &outermost,
                      .effort = Effort::kCombined};
    ForEachStep({&outermost, 1}, [&](const Step& step) {
      if (inline_into(function, step)) return;
      call(step, kLeastOptimizedWork);
      callback_numbers.emplace(&step, callback_numbers.size());
    });
    list.push_back(function);
  }
  for (const RoutineId routine : runs.ids()) {
    if (runs[routine] == 0) continue;
    for (int64_t part = 0; const Kernel& kernel : plan.routines[routine].kernels) {
      list.push_back({.name = fmt::format("{}_{}", NameOf(routine), part++),
                      .kernel = &kernel,
                      .effort = kernel.work * runs[routine] < kLeastOptimizedWork
                                    ? Effort::kLeast
                                    : Effort::kKernels,
                      .size = std::ssize(NodesOf(kernel))});
    }
  }
}

}  // namespace hlorun::codegen::cpu
