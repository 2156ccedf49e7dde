#include "runtime/plan.h"

#include <fmt/format.h>

namespace hlorun {
namespace {

std::string Names(const BufferIds& buffers) {
  std::vector<std::string> names;
  for (const BufferId id : buffers) names.push_back(NameOf(id));
  return fmt::to_string(fmt::join(names, ", "));
}

void PrintSteps(const Steps& steps, int depth, std::string& text) {
  const auto line = [&](std::string_view words) {
    text += fmt::format("{:{}}{}\n", "", 2 * depth, words);
  };
  for (const auto& [form] : steps) {
    if (const auto* launch = std::get_if<Launch>(&form)) {
      line(fmt::format("{}({})  // {}", NameOf(launch->routine), Names(launch->buffers),
                       launch->fusion->name));
    } else if (const auto* copy = std::get_if<Copy>(&form)) {
      line(fmt::format("copy {} to {}", NameOf(copy->from), NameOf(copy->to)));
    } else if (const auto* call = std::get_if<External>(&form)) {
      line(fmt::format("{}({})", Name(call->instruction->op),
                       Names(Join(call->inputs, call->outputs))));
    } else if (const auto* repeat = std::get_if<Repeat>(&form)) {
      line("repeat");
      PrintSteps(repeat->condition, depth + 1, text);
      line("while " + NameOf(repeat->predicate));
      PrintSteps(repeat->body, depth + 1, text);
    } else {
      const Choice& choice = std::get<Choice>(form);
      for (size_t i = 0; i < choice.branches.size(); ++i) {
        line(fmt::format("branch {} of {}", i, NameOf(choice.selector)));
        PrintSteps(choice.branches[i], depth + 1, text);
      }
    }
  }
}

}  // namespace

std::vector<Literal> Plan::Constants() const {
  std::vector<Literal> constants;
  for (const Buffer& buffer : buffers) {
    if (buffer.kind == Buffer::Kind::kConstant) constants.push_back(buffer.constant);
  }
  return constants;
}

void ForEachStep(std::span<const Step> steps, const std::function<void(const Step&)>& visit) {
  for (const Step& step : steps) {
    visit(step);
    if (const auto* repeat = std::get_if<Repeat>(&step.form)) {
      ForEachStep(repeat->condition, visit);
      ForEachStep(repeat->body, visit);
    } else if (const auto* choice = std::get_if<Choice>(&step.form)) {
      for (const Steps& branch : choice->branches) ForEachStep(branch, visit);
    }
  }
}

BufferIds BuffersOf(const Step& step) {
  if (const auto* copy = std::get_if<Copy>(&step.form)) return {copy->from, copy->to};
  if (const auto* call = std::get_if<External>(&step.form))
    return Join(call->inputs, call->outputs);
  const auto* launch = std::get_if<Launch>(&step.form);
  return launch != nullptr ? launch->buffers : BufferIds();
}

const Instruction* InstructionOf(const Step& step) {
  if (const auto* launch = std::get_if<Launch>(&step.form)) return launch->fusion;
  if (const auto* call = std::get_if<External>(&step.form)) return call->instruction;
  if (const auto* repeat = std::get_if<Repeat>(&step.form)) return repeat->loop;
  const auto* choice = std::get_if<Choice>(&step.form);
  return choice != nullptr ? choice->conditional : nullptr;
}

std::string ToString(const Plan& plan) {
  std::string text = fmt::format("arena: {} bytes\n", plan.arena_bytes);
  for (const BufferId id : plan.buffers.ids()) {
    const Buffer& buffer = plan.buffers[id];
    const std::string place = buffer.kind == Buffer::Kind::kConstant ? "constant"
                              : buffer.kind == Buffer::Kind::kArgument
                                  ? fmt::format("argument {}", buffer.place)
                                  : fmt::format("arena + {}, steps {} to {}", buffer.place,
                                                buffer.first_use, buffer.last_use);
    text += fmt::format("{}: {}, {} bytes, {}  // {}\n", NameOf(id), ToString(buffer.shape),
                        buffer.bytes(), place, buffer.origin->name);
  }
  text += "\n";
  PrintSteps(plan.steps, 0, text);
  return text + fmt::format("return {}\n", Names(plan.results));
}

}  // namespace hlorun
