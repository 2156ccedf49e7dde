#include <set>

#include "codegen/gpu/kernels.h"
#include "codegen/gpu/schedules/schedules.h"

namespace hlorun::codegen::gpu {
namespace {

// A launch costs about as much as this much work does in one block.
constexpr double kMostWorkInOneBlock = 20000;
constexpr int64_t kMostBytesCopiedInOneBlock = 16 << 10;
constexpr int64_t kMostStepsInOneBlock = 1000;

std::optional<Entry> AsOneBlock(const ScheduledPlan& plan, const Step& control) {
  Entry entry{.control = &control};
  std::set<BufferId> buffers;
  bool fits = true;
  int64_t steps = 0;
  ForEachStep({&control, 1}, [&](const Step& step) {
    ++steps;
    for (const BufferId buffer : BuffersOf(step)) buffers.insert(buffer);
    if (const auto* loop = std::get_if<WhileStep>(&step.form)) buffers.insert(loop->predicate);
    if (const auto* conditional = std::get_if<ConditionalStep>(&step.form))
      buffers.insert(conditional->selector);
    if (const auto* copy = std::get_if<Copy>(&step.form))
      fits = fits && plan.buffers[copy->to].bytes() <= kMostBytesCopiedInOneBlock;
    fits = fits && !std::holds_alternative<CallStep>(step.form);
    const auto* launch = std::get_if<Launch>(&step.form);
    for (const Kernel& kernel : launch != nullptr
                                    ? std::span(plan.routines[launch->routine].kernels)
                                    : std::span<const Kernel>()) {
      fits = fits && !kernel.sort && kernel.block_size == 0 && kernel.work <= kMostWorkInOneBlock;
      entry.block_size = std::max(entry.block_size, std::min(kernel.task_count, kUsualBlockSize));
    }
  });
  entry.buffers.assign(buffers.begin(), buffers.end());
  entry.slots = Sequence(std::ssize(buffers));
  return fits && std::max(steps, std::ssize(buffers)) <= kMostStepsInOneBlock ? std::optional(entry)
                                                                              : std::nullopt;
}

void AddEntries(const ScheduledPlan& plan, const Steps& steps, std::set<RoutineId>& added,
                std::vector<Entry>& entries) {
  for (const Step& step : steps) {
    if (std::optional<Entry> whole = IsControl(step) ? AsOneBlock(plan, step) : std::nullopt) {
      whole->name = fmt::format("control{}", entries.size());
      entries.push_back(std::move(*whole));
    } else if (const auto* loop = std::get_if<WhileStep>(&step.form)) {
      AddEntries(plan, loop->condition, added, entries);
      AddEntries(plan, loop->body, added, entries);
    } else if (const auto* conditional = std::get_if<ConditionalStep>(&step.form)) {
      for (const Steps& branch : conditional->branches) AddEntries(plan, branch, added, entries);
    } else if (const auto* launch = std::get_if<Launch>(&step.form);
               launch != nullptr && added.insert(launch->routine).second) {
      for (int64_t part = 0; const Kernel& kernel : plan.routines[launch->routine].kernels) {
        const int64_t size = kernel.block_size > 0 ? kernel.block_size
                                                   : std::min(kernel.task_count, kUsualBlockSize);
        entries.push_back({fmt::format("{}_{}", NameOf(launch->routine), part++),
                           CeilDiv(kernel.task_count, size), size, SlotsOf(kernel), &kernel,
                           launch->routine});
      }
    }
  }
}

}  // namespace

int64_t Entry::dynamic_shared_bytes() const {
  return kernel != nullptr && kernel->scratch_bytes > kMostSharedBytes ? kernel->scratch_bytes : 0;
}

std::vector<Entry> EntriesOf(const ScheduledPlan& plan) {
  std::vector<Entry> entries;
  std::set<RoutineId> added;
  AddEntries(plan, plan.steps, added, entries);
  return entries;
}

}  // namespace hlorun::codegen::gpu
