#include "codegen/buffers/scheduled_plan.h"

#include <fmt/format.h>

namespace hlorun::codegen {

int64_t ScratchBytes(const ScheduledPlan& plan) {
  int64_t bytes = 0;
  for (const Routine& routine : plan.routines) {
    for (const Kernel& kernel : routine.kernels) bytes = std::max(bytes, kernel.scratch_bytes);
  }
  return bytes;
}

std::vector<std::string_view> SchedulesOf(const ScheduledPlan& plan) {
  std::vector<std::string_view> names;
  ForEachStep(plan.steps, [&](const Step& step) {
    const auto* launch = std::get_if<Launch>(&step.form);
    if (launch == nullptr) return;
    for (const Kernel& kernel : plan.routines[launch->routine].kernels)
      names = Join(std::move(names), kernel.schedules);
  });
  return names;
}

std::string KernelsToString(const ScheduledPlan& plan) {
  IdVector<RoutineId, std::vector<std::string_view>> users(plan.routines.size());
  ForEachStep(plan.steps, [&](const Step& step) {
    if (const auto* launch = std::get_if<Launch>(&step.form))
      users[launch->routine].push_back(launch->fusion->name);
  });
  std::string text;
  for (const RoutineId id : plan.routines.ids()) {
    text += fmt::format("{}:  // {}\n", NameOf(id), fmt::join(users[id], ", "));
    for (const Kernel& kernel : plan.routines[id].kernels) text += ToString(kernel) + "\n";
  }
  return text;
}

}  // namespace hlorun::codegen
