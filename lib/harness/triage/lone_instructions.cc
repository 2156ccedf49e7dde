#include "harness/triage/lone_instructions.h"

#include <absl/container/flat_hash_set.h>

#include "harness/compare/judge.h"
#include "harness/metadata.h"
#include "harness/triage/free_factors.h"
#include "harness/triage/open_results.h"
#include "ir/printing/module_printer.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

bool Computes(const Instruction& x) {
  constexpr std::array kOthers = {Op::kParameter, Op::kConstant,    Op::kCall,
                                  Op::kWhile,     Op::kConditional, Op::kOnDevices};
  return !x.Has(kAliases) && !x.Has(kCollective) && !x.HasSideEffect() &&
         std::ranges::count(kOthers, x.op) == 0;
}

// The same for instructions that differ only in their names, their origins and their operands'
// values.
std::string KeyOf(const Module& lone) {
  const std::unique_ptr<Module> copy = lone.Clone();
  DropMetadata(*copy);
  for (Computation* computation : copy->Computations()) {
    computation->name = "c";
    for (Instruction* x : computation->instructions()) x->name = "x";
  }
  return ToString(*copy);
}

}  // namespace

Type TypeWorkedOn(const Instruction& x) {
  const std::vector<const Shape*> leaves =
      (x.Is(Op::kCompare) || x.Is(Op::kConvert) ? x.operand(0) : &x)->shape.Leaves();
  return leaves.empty() ? Type::kTuple : leaves[0]->type;
}

LoneInstructions TakeApart(const Experiment& experiment, const Module& module,
                           const Arguments& arguments) {
  const std::unique_ptr<Module> observed = module.Clone();
  absl::flat_hash_set<const Instruction*> unseen;
  std::set<std::string> keys;
  LoneInstructions found;
  bool has_started = false;
  const auto observe = [&](const Instruction& x, std::span<const Literal> operands,
                           const Literal& value, const auto&) {
    if (!std::exchange(has_started, true)) {  // by now it has been lowered
      for (const Computation* computation : SequentialComputations(*observed))
        unseen.insert(computation->instructions().begin(), computation->instructions().end());
    }
    if (unseen.erase(&x) == 0 || !Computes(x)) return;
    if (HasOtherAnswers(x, value) || !WhatIsLeftOpen(x, operands, value).empty())
      return found.left_open.push_back(x.name);
    std::unique_ptr<Module> lone = ModuleOf(x);
    if (!keys.insert(KeyOf(*lone)).second) return;
    const std::string op =
        x.Is(Op::kCustomCall) ? x.attrs<CustomCallAttrs>().target : std::string(Name(x.op));
    // The interpreter may go on to update them in place.
    Arguments copies;
    std::ranges::transform(operands, std::back_inserter(copies), &Literal::Clone);
    found.distinct.push_back({Describe(x), op, std::string(Name(TypeWorkedOn(x))), std::move(lone),
                              copies, value.Clone()});
  };
  experiment.AsReference(Backend::kInterpreter).Observe(*observed, arguments, observe);
  return found;
}

JobResult LoneInstruction::Compare(const Experiment& experiment, const Backend& reference,
                                   const Tolerance::Request& tolerance) const {
  const Literal actual = experiment.Run(*module, operands);
  const Literal expected = reference == Backend::kInterpreter
                               ? value
                               : experiment.AsReference(reference).Run(*module, operands);
  const Comparison comparison =
      Judge(tolerance, experiment, *module, operands).Compare(actual, expected);
  JobResult result{.status = comparison.mismatch.empty() ? ExitStatus::kOk : ExitStatus::kMismatch,
                   .messages = comparison.mismatch};
  NoteVerdict(comparison, tolerance, result);
  return result;
}

}  // namespace hlorun
