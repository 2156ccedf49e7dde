#include <set>

#include "codegen/gpu/kernels.h"
#include "codegen/gpu/schedules/schedules.h"

namespace hlorun::codegen::gpu {
namespace {

// A launch costs about as much as this much work does in one block.
constexpr double kMostWorkInOneBlock = 20000;
constexpr int64_t kMostBytesCopiedInOneBlock = 16 << 10;
constexpr int64_t kMostStepsInOneBlock = 1000;

std::optional<Entry> AsOneBlock(const Program& program, const Step& control) {
  Entry entry{.control = &control};
  std::set<int64_t> buffers;
  bool fits = true;
  int64_t steps = 0;
  ForEachStep({&control, 1}, [&](const Step& step) {
    ++steps;
    for (const int64_t buffer : BuffersOf(step)) buffers.insert(buffer);
    if (const auto* repeat = std::get_if<Repeat>(&step.form)) buffers.insert(repeat->predicate);
    if (const auto* choice = std::get_if<Choice>(&step.form)) buffers.insert(choice->selector);
    if (const auto* copy = std::get_if<Copy>(&step.form))
      fits = fits && program.buffers[copy->to].bytes() <= kMostBytesCopiedInOneBlock;
    fits = fits && !std::holds_alternative<External>(step.form);
    const auto* launch = std::get_if<Launch>(&step.form);
    for (const Kernel& kernel : launch != nullptr
                                    ? std::span(program.routines[launch->routine].kernels)
                                    : std::span<const Kernel>()) {
      fits = fits && kernel.block_size == 0 && kernel.work <= kMostWorkInOneBlock;
      entry.block_size = std::max(entry.block_size, std::min(kernel.task_count, kUsualBlockSize));
    }
  });
  entry.parameters.assign(buffers.begin(), buffers.end());
  return fits && std::max(steps, std::ssize(buffers)) <= kMostStepsInOneBlock ? std::optional(entry)
                                                                              : std::nullopt;
}

void AddEntries(const Program& program, const Steps& steps, std::vector<bool>& is_added,
                std::vector<Entry>& entries) {
  for (const Step& step : steps) {
    if (std::optional<Entry> whole = IsControl(step) ? AsOneBlock(program, step) : std::nullopt) {
      whole->name = fmt::format("control{}", entries.size());
      entries.push_back(std::move(*whole));
    } else if (const auto* repeat = std::get_if<Repeat>(&step.form)) {
      AddEntries(program, repeat->condition, is_added, entries);
      AddEntries(program, repeat->body, is_added, entries);
    } else if (const auto* choice = std::get_if<Choice>(&step.form)) {
      for (const Steps& branch : choice->branches) AddEntries(program, branch, is_added, entries);
    } else if (const auto* launch = std::get_if<Launch>(&step.form);
               launch != nullptr && !is_added[launch->routine]) {
      is_added[launch->routine] = true;
      for (int64_t part = 0; const Kernel& kernel : program.routines[launch->routine].kernels) {
        const int64_t size = kernel.block_size > 0 ? kernel.block_size
                                                   : std::min(kernel.task_count, kUsualBlockSize);
        entries.push_back({fmt::format("routine{}_{}", launch->routine, part++), &kernel, nullptr,
                           CeilDiv(kernel.task_count, size), size, SlotsOf(kernel)});
      }
    }
  }
}

}  // namespace

std::vector<Entry> EntriesOf(const Program& program) {
  std::vector<Entry> entries;
  std::vector<bool> is_added(program.routines.size());
  AddEntries(program, program.steps, is_added, entries);
  return entries;
}

}  // namespace hlorun::codegen::gpu
