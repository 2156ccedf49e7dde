#include "ir/printing/module_printer.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "ir/printing/attribute_printer.h"
#include "ir/printing/call_config_printer.h"
#include "ir/printing/literal_printer.h"

namespace hlorun {
namespace {

// Gives each of `hints` a distinct name. The first holder of a name keeps it.
std::vector<std::string> UniqueNames(std::vector<std::string> hints) {
  struct Use {
    size_t first_holder;
    int64_t next_suffix = 1;
  };
  absl::flat_hash_map<std::string, Use> uses;
  for (size_t i = 0; i < hints.size(); ++i) uses.emplace(hints[i], Use{i});
  for (size_t i = 0; i < hints.size(); ++i) {
    const std::string hint = hints[i];
    while (uses.emplace(hints[i], Use{i}).first->second.first_holder != i) {
      hints[i] = fmt::format("{}.{}", hint, uses.at(hint).next_suffix++);
    }
  }
  return hints;
}

bool IsEntryLayout(const Annotation& annotation) {
  return annotation.name == "entry_computation_layout";
}

// A token among the parameters reads back only if the header declares it. Empty if there is none.
std::string LayoutDeclaringTokens(const Computation& entry) {
  Shape parameters = Shape::Tuple({});
  for (const Instruction* parameter : entry.parameters())
    parameters.elements.push_back(parameter->shape);
  if (!parameters.AnyPart(std::mem_fn(&Shape::is_token))) return "";
  return fmt::format("{{{}->{}}}", ToStringWithLayout(parameters),
                     ToStringWithLayout(entry.root->shape));
}

class Printer {
 public:
  std::string Print(const Module& module) && {
    text_ = "HloModule " + module.name;
    std::vector<Annotation> header = module.annotations;
    const std::string layout = LayoutDeclaringTokens(*module.entry);
    if (!layout.empty()) {
      std::erase_if(header, IsEntryLayout);
      header.push_back({"entry_computation_layout", layout});
    }
    AppendAnnotations(header);
    AppendAttributes(module.config, text_);
    text_ += '\n';
    if (!module.stack_frame_tables.empty()) Append("\n{}\n", module.stack_frame_tables);

    const std::vector<Computation*> computations = module.Computations();
    std::vector<std::string> hints;
    for (const Computation* computation : computations) hints.push_back(computation->name);
    const std::vector<std::string> names = UniqueNames(std::move(hints));
    for (size_t i = 0; i < computations.size(); ++i) {
      computation_names_[computations[i]] = names[i];
      Append("\n{}%{} {{\n", computations[i] == module.entry ? "ENTRY " : "", names[i]);
      AppendBody(*computations[i]);
    }
    return std::move(text_);
  }

 private:
  template <typename... Args>
  void Append(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...);
  }

  void AppendAnnotations(std::span<const Annotation> annotations) {
    for (const auto& [name, value] : annotations) Append(", {}={}", name, value);
  }

  void AppendNames(std::span<Instruction* const> instructions) {
    for (size_t i = 0; i < instructions.size(); ++i) {
      text_.append(i > 0 ? ", %" : "%").append(names_[instructions[i]->id]);
    }
  }

  void AppendBody(const Computation& computation) {
    names_.clear();
    for (const Instruction* instruction : computation.instructions()) {
      names_.emplace_back(instruction->name.empty() ? Name(instruction->op) : instruction->name);
    }
    names_ = UniqueNames(std::move(names_));
    for (const Instruction* instruction : computation.instructions()) {
      text_ += instruction == computation.root ? "  ROOT " : "  ";
      AppendInstruction(*instruction);
    }
    text_ += '}';
    AppendAnnotations(computation.annotations);
    text_ += '\n';
  }

  void AppendInstruction(const Instruction& instruction) {
    Append("%{} = {} {}(", names_[instruction.id], ToStringWithLayout(instruction.shape),
           Name(instruction.Has(kOurs) ? Op::kCustomCall : instruction.op));
    if (instruction.Is(Op::kParameter)) Append("{}", instruction.parameter_number());
    if (instruction.Is(Op::kConstant)) {
      text_ += instruction.IsLiteral() ? ValuesToString(instruction.literal()) : "{...}";
    }
    AppendNames(instruction.operands);
    text_ += ')';
    if (instruction.Is(Op::kBroadcast) && instruction.dimensions().empty()) {
      text_ += ", dimensions={}";  // optional, but everyone writes it
    }
    AppendAttributes(instruction.attributes, text_);
    AppendCallees(instruction);
    if (!instruction.control_predecessors.empty()) {
      text_ += ", control-predecessors={";
      AppendNames(instruction.control_predecessors);
      text_ += '}';
    }
    AppendAnnotations(instruction.annotations);
    if (instruction.Is(Op::kCustomCall) && instruction.annotation("backend_config").empty()) {
      const std::string config = ToString(*instruction.attrs<CustomCallAttrs>().config);
      if (!config.empty()) Append(", backend_config={}", config);
    }
    text_ += '\n';
  }

  void AppendCallees(const Instruction& instruction) {
    std::vector<std::string_view> callees;
    for (const Computation* callee : instruction.called) {
      callees.push_back(computation_names_.at(callee));
    }
    if (callees.empty()) return;
    if (instruction.Is(Op::kOnDevices)) {
      return Append(
          R"(, custom_call_target="{}", called_computations={{%{}}}, backend_config={{"count":{}}})",
          OnDevicesAttrs::kTarget, callees[0], instruction.attrs<OnDevicesAttrs>().count);
    }
    if (instruction.Is(Op::kCustomCall)) {
      return Append(", called_computations={{%{}}}", fmt::join(callees, ", %"));
    }
    if (instruction.Is(Op::kConditional) && instruction.operand(0)->type() != Type::kPred) {
      return Append(", branch_computations={{%{}}}", fmt::join(callees, ", %"));
    }
    for (size_t i = 0; i < callees.size(); ++i) {
      Append(", {}=%{}", ComputationAttributes(instruction.op)[i], callees[i]);
    }
  }

  std::string text_;
  absl::flat_hash_map<const Computation*, std::string> computation_names_;
  std::vector<std::string> names_;  // of the current computation's instructions
};

}  // namespace

std::string ToString(const Module& module) { return Printer().Print(module); }

}  // namespace hlorun
