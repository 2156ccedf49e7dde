// Each instruction of a module as a module by itself, with the operands that it was given.
#pragma once

#include "harness/experiment.h"
#include "harness/job_result.h"

namespace hlorun {

// What became of a module in the compiler that is on trial, and its place among those words.
inline constexpr auto kOutcomes = Spelled("right", "wrong", "refused", "crashed");
inline size_t OutcomeOf(ExitStatus status) {
  return status <= ExitStatus::kMismatch      ? static_cast<size_t>(status)
         : status <= ExitStatus::kUnsupported ? 2
                                              : 3;
}

struct LoneInstruction {
  // Status 1 if `experiment` gives another result than the reference does.
  JobResult Compare(const Experiment& experiment, const Backend& reference,
                    const Tolerance::Request& tolerance) const;

  std::string description;
  std::string op, type;  // for a table
  std::unique_ptr<Module> module;
  Arguments operands;
  Literal value;  // the interpreter's
};

// In the order in which they first run. Left out are those that compute nothing, only call others,
// or have side effects.
struct LoneInstructions {
  std::vector<LoneInstruction> distinct;
  std::vector<std::string> left_open;  // the names of those that may have other results
};
LoneInstructions TakeApart(const Experiment& experiment, const Module& module,
                           const Arguments& arguments);

// That of its first operand for a comparison or a conversion, and else of its first result.
Type TypeWorkedOn(const Instruction& x);

}  // namespace hlorun
