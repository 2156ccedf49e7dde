#include "codegen/gpu/launches.h"

#include <map>

#include "codegen/gpu/kernels.h"

namespace hlorun::codegen::gpu {
namespace {

// The trips of all innermost loops, for the thread that makes most.
double LoopSteps(const Block& block) {
  double steps = 0;
  for (const auto& [form] : block) {
    if (const auto* loop = std::get_if<Loop>(&form)) {
      steps += static_cast<double>(loop->most_trips) * std::max(1.0, LoopSteps(loop->body));
    } else if (const auto* branch = std::get_if<Branch>(&form)) {
      steps += std::max(LoopSteps(branch->if_true), LoopSteps(branch->if_false));
    }
  }
  return steps;
}

class LaunchTable {
 public:
  explicit LaunchTable(const ScheduledPlan& plan) : plan_(plan), entries_(EntriesOf(plan)) {
    Row("blocks", "threads", "steps", "bytes", "schedule");
    Add(plan.steps);
  }

  std::string Text() && { return std::move(text_); }

 private:
  void Row(const auto& blocks, const auto& threads, const auto& steps, const auto& bytes,
           std::string_view what) {
    text_ += fmt::format("{:>9} {:>7} {:>7} {:>12}  {:{}}{}\n", blocks, threads, steps, bytes, "",
                         2 * depth_, what);
  }

  int64_t BytesOf(BufferIds buffers) const {
    std::ranges::sort(buffers);
    buffers.erase(std::unique(buffers.begin(), buffers.end()), buffers.end());
    int64_t bytes = 0;
    for (const BufferId buffer : buffers) bytes += plan_.buffers[buffer].bytes();
    return bytes;
  }

  void Add(const Steps& steps) {
    for (const Step& step : steps) {
      const auto whole = std::ranges::find(entries_, &step, &Entry::control);
      if (whole == entries_.end()) {
        std::visit([&](const auto& form) { Add(form); }, step.form);
      } else {
        Row(1, whole->block_size, "-", BytesOf(whole->buffers),
            "one-block-control  // " + InstructionOf(step)->name);
      }
    }
  }

  void Add(const Launch& launch) {
    for (const Entry& entry : entries_) {
      if (entry.kernel == nullptr || entry.routine != launch.routine) continue;
      const int64_t bytes = BytesOf(Pick(launch.buffers, entry.slots));
      const std::string what =
          fmt::format("{}  // {}", fmt::join(entry.kernel->schedules, " "), launch.fusion->name);
      if (!entry.has_code()) {
        Row("-", "-", "-", bytes, what);
      } else {
        Row(entry.blocks, entry.block_size,
            fmt::format("{:.0f}", std::max(1.0, LoopSteps(entry.kernel->body))), bytes, what);
      }
    }
  }

  void Add(const Copy& copy) { Row("-", "-", "-", BytesOf({copy.from, copy.to}), "copy"); }

  void Add(const CallStep& call) {
    Row("-", "-", "-", BytesOf(Join(call.inputs, call.outputs)),
        "call  // " + call.instruction->name);
  }

  void Add(const WhileStep& loop) {
    const std::string kind = loop.trip_count ? fmt::format("{} times", *loop.trip_count) : "while";
    Row("-", "-", "-", "-", fmt::format("{}  // {}", kind, loop.instruction->name));
    ++depth_;
    if (!loop.trip_count) Add(loop.condition);
    Add(loop.body);
    --depth_;
  }

  void Add(const ConditionalStep& conditional) {
    for (int64_t i = 0; const Steps& branch : conditional.branches) {
      Row("-", "-", "-", "-", fmt::format("branch {}  // {}", i++, conditional.instruction->name));
      ++depth_;
      Add(branch);
      --depth_;
    }
  }

  const ScheduledPlan& plan_;
  std::vector<Entry> entries_;
  std::string text_;
  int64_t depth_ = 0;
};

}  // namespace

std::string LaunchesToString(const ScheduledPlan& plan) { return LaunchTable(plan).Text(); }

}  // namespace hlorun::codegen::gpu
