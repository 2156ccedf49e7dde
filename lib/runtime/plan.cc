#include "runtime/plan.h"

#include <fmt/format.h>

namespace hlorun {
namespace {

std::string Names(const BufferIds& buffers) {
  std::vector<std::string> names;
  for (const BufferId id : buffers) names.push_back(NameOf(id));
  return fmt::to_string(fmt::join(names, ", "));
}

std::string HomeOf(const Buffer& buffer) {
  switch (buffer.kind) {
    case Buffer::Kind::kArgument: return fmt::format("argument {}", buffer.argument);
    case Buffer::Kind::kDonated: return fmt::format("argument {}, donated", buffer.argument);
    case Buffer::Kind::kResult: return "result";
    case Buffer::Kind::kConstant: return "constant";
    default:
      return fmt::format("arena + {}, steps {} to {}", buffer.offset, buffer.first_use,
                         buffer.last_use);
  }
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
    } else if (const auto* call = std::get_if<CallStep>(&form)) {
      line(fmt::format("{}({})", Name(call->instruction->op),
                       Names(Join(call->inputs, call->outputs))));
    } else if (const auto* loop = std::get_if<WhileStep>(&form)) {
      line("repeat");
      PrintSteps(loop->condition, depth + 1, text);
      line("while " + NameOf(loop->predicate));
      PrintSteps(loop->body, depth + 1, text);
    } else {
      const ConditionalStep& conditional = std::get<ConditionalStep>(form);
      for (size_t i = 0; i < conditional.branches.size(); ++i) {
        line(fmt::format("branch {} of {}", i, NameOf(conditional.selector)));
        PrintSteps(conditional.branches[i], depth + 1, text);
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

Dims Plan::AllocationSizes() const {
  Dims sizes = {arena_bytes};
  for (const Buffer& buffer : buffers) {
    if (buffer.kind == Buffer::Kind::kResult) sizes.push_back(buffer.bytes());
  }
  return sizes;
}

void ForEachStep(std::span<const Step> steps, const std::function<void(const Step&)>& visit) {
  for (const Step& step : steps) {
    visit(step);
    if (const auto* loop = std::get_if<WhileStep>(&step.form)) {
      ForEachStep(loop->condition, visit);
      ForEachStep(loop->body, visit);
    } else if (const auto* conditional = std::get_if<ConditionalStep>(&step.form)) {
      for (const Steps& branch : conditional->branches) ForEachStep(branch, visit);
    }
  }
}

BufferIds BuffersOf(const Step& step) {
  if (const auto* copy = std::get_if<Copy>(&step.form)) return {copy->from, copy->to};
  if (const auto* call = std::get_if<CallStep>(&step.form))
    return Join(call->inputs, call->outputs);
  const auto* launch = std::get_if<Launch>(&step.form);
  return launch != nullptr ? launch->buffers : BufferIds();
}

const Instruction* InstructionOf(const Step& step) {
  if (const auto* launch = std::get_if<Launch>(&step.form)) return launch->fusion;
  if (const auto* call = std::get_if<CallStep>(&step.form)) return call->instruction;
  if (const auto* loop = std::get_if<WhileStep>(&step.form)) return loop->instruction;
  const auto* conditional = std::get_if<ConditionalStep>(&step.form);
  return conditional != nullptr ? conditional->instruction : nullptr;
}

std::string ToString(const Plan& plan) {
  std::string text = fmt::format("arena: {} bytes\n", plan.arena_bytes);
  for (const BufferId id : plan.buffers.ids()) {
    const Buffer& buffer = plan.buffers[id];
    text += fmt::format("{}: {}, {} bytes, {}  // {}\n", NameOf(id), ToString(buffer.shape),
                        buffer.bytes(), HomeOf(buffer), buffer.origin->name);
  }
  text += "\n";
  PrintSteps(plan.steps, 0, text);
  return text + fmt::format("return {}\n", Names(plan.results));
}

}  // namespace hlorun
