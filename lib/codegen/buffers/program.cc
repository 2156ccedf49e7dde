#include "codegen/buffers/program.h"

#include <fmt/format.h>

namespace hlorun::codegen {
namespace {

std::string Names(const Dims& buffers) {
  return buffers.empty() ? "" : fmt::format("b{}", fmt::join(buffers, ", b"));
}

void PrintSteps(const Steps& steps, int depth, std::string& text) {
  const auto line = [&](std::string_view words) {
    text += fmt::format("{:{}}{}\n", "", 2 * depth, words);
  };
  for (const auto& [form] : steps) {
    if (const auto* launch = std::get_if<Launch>(&form)) {
      line(fmt::format("routine{}({})  // {}", launch->routine, Names(launch->buffers),
                       launch->fusion->name));
    } else if (const auto* copy = std::get_if<Copy>(&form)) {
      line(fmt::format("copy b{} to b{}", copy->from, copy->to));
    } else if (const auto* call = std::get_if<External>(&form)) {
      line(fmt::format("{}({})", Name(call->instruction->op),
                       Names(Join(call->inputs, call->outputs))));
    } else if (const auto* repeat = std::get_if<Repeat>(&form)) {
      line("repeat");
      PrintSteps(repeat->condition, depth + 1, text);
      line(fmt::format("while b{}", repeat->predicate));
      PrintSteps(repeat->body, depth + 1, text);
    } else {
      const Choice& choice = std::get<Choice>(form);
      for (size_t i = 0; i < choice.branches.size(); ++i) {
        line(fmt::format("branch {} of b{}", i, choice.selector));
        PrintSteps(choice.branches[i], depth + 1, text);
      }
    }
  }
}

}  // namespace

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

Dims BuffersOf(const Step& step) {
  if (const auto* copy = std::get_if<Copy>(&step.form)) return {copy->from, copy->to};
  if (const auto* call = std::get_if<External>(&step.form))
    return Join(call->inputs, call->outputs);
  const auto* launch = std::get_if<Launch>(&step.form);
  return launch != nullptr ? launch->buffers : Dims();
}

const Instruction* InstructionOf(const Step& step) {
  if (const auto* launch = std::get_if<Launch>(&step.form)) return launch->fusion;
  if (const auto* call = std::get_if<External>(&step.form)) return call->instruction;
  if (const auto* repeat = std::get_if<Repeat>(&step.form)) return repeat->loop;
  const auto* choice = std::get_if<Choice>(&step.form);
  return choice != nullptr ? choice->conditional : nullptr;
}

int64_t ScratchBytes(const Program& program) {
  int64_t bytes = 0;
  for (const Routine& routine : program.routines) {
    for (const Kernel& kernel : routine.kernels) bytes = std::max(bytes, kernel.scratch_bytes);
  }
  return bytes;
}

std::vector<BufferLife> LivesOf(const Program& program) {
  std::vector<BufferLife> lives;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.kind == Buffer::Kind::kArena)
      lives.push_back(
          {buffer.origin->name, buffer.place, buffer.bytes(), buffer.first_use, buffer.last_use});
  }
  return lives;
}

std::string KernelsToString(const Program& program) {
  std::vector<std::vector<std::string_view>> users(program.routines.size());
  ForEachStep(program.steps, [&](const Step& step) {
    if (const auto* launch = std::get_if<Launch>(&step.form))
      users[launch->routine].push_back(launch->fusion->name);
  });
  std::string text;
  for (size_t i = 0; i < users.size(); ++i) {
    text += fmt::format("routine{}:  // {}\n", i, fmt::join(users[i], ", "));
    for (const Kernel& kernel : program.routines[i].kernels) text += ToString(kernel) + "\n";
  }
  return text;
}

std::string BuffersToString(const Program& program) {
  std::string text = fmt::format("arena: {} bytes\n", program.arena_bytes);
  for (int64_t i = 0; const Buffer& buffer : program.buffers) {
    const std::string place = buffer.kind == Buffer::Kind::kConstant ? "constant"
                              : buffer.kind == Buffer::Kind::kArgument
                                  ? fmt::format("argument {}", buffer.place)
                                  : fmt::format("arena + {}, steps {} to {}", buffer.place,
                                                buffer.first_use, buffer.last_use);
    text += fmt::format("b{}: {}, {} bytes, {}  // {}\n", i++, ToString(buffer.shape),
                        buffer.bytes(), place, buffer.origin->name);
  }
  text += "\n";
  PrintSteps(program.steps, 0, text);
  return text + fmt::format("return {}\n", Names(program.results));
}

}  // namespace hlorun::codegen
