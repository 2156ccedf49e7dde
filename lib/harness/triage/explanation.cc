#include "harness/triage/explanation.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>
#include <set>

#include "harness/compare/judge.h"
#include "harness/triage/free_factors.h"
#include "harness/triage/open_results.h"
#include "harness/triage/plugin_stages.h"
#include "harness/triage/widening.h"
#include "ir/values/magnitude.h"
#include "passes/fuse/kernel_shape.h"
#include "support/progress.h"

namespace hlorun {
namespace {

// The unit is no smaller than that of the array's typical element, since a sum may cancel.
std::string ErrorInUlps(const Literal& value, const Literal& exact) {
  std::optional<double> worst;
  int64_t unlike = 0;
  const std::vector<Literal> exacts = exact.Leaves();
  for (size_t leaf = 0; const Literal& array : value.Leaves()) {
    const Literal& truth = exacts[leaf++];
    if (!IsInexact(array.type())) continue;
    const double typical =
        std::max(MagnitudesOf(truth).typical, std::numeric_limits<double>::min());
    for (int64_t i = 0; i < array.size(); ++i) {
      const std::complex<double> own = ToComplex(array.type(), array.Get(i)),
                                 right = ToComplex(truth.type(), truth.Get(i));
      const double size = std::abs(right), error = std::abs(own - right);
      if (std::isfinite(error)) {
        const double unit = std::ldexp(1, std::ilogb(std::max(size, typical)) -
                                              FormatOf(PartType(array.type())).mantissa_bits);
        worst = std::max(worst.value_or(0), error / unit);
      } else if (own != right && !(std::isnan(std::abs(own)) && std::isnan(size))) {
        ++unlike;
      }
    }
  }
  if (unlike > 0) return fmt::format("differs in {} elements by a NaN or an infinity", unlike);
  return worst ? fmt::format("is off by up to {:.3g} ULPs", *worst)
               : "has no finite float to measure";
}

class Explainer {
 public:
  Explainer(const Experiment& experiment, const Module& module, const Arguments& arguments,
            const Tolerance::Request& tolerance)
      : experiment_(experiment),
        interpreter_(experiment.AsReference(Backend::kInterpreter)),
        module_(module),
        arguments_(arguments),
        judge_({.kind = tolerance.kind,
                .ignored_outputs = tolerance.ignored_outputs,
                .allows_tf32 = tolerance.allows_tf32},
               experiment, module, arguments) {
    experiment_.options.dump = {};
  }

  std::string Run(const Literal& actual, const Literal& reference) && {
    NoteOpenResults();
    if (const auto free =
            FreeFactorsBehind(experiment_, module_, arguments_, judge_, actual, reference)) {
      if (free->are_all_that_differs)
        return text_ + free->calls +
               "verdict: no bug: the results differ only in those signs and that order\n";
      text_ += free->calls;
      has_free_factors_ = true;
    }
    NoteErrors(actual, reference);
    std::string culprit = FirstWrongPass().value_or("");
    if (!experiment_.backend.is_plugin()) {
      culprit += FirstWrongKernel(actual);
    } else if (culprit.empty() && open_.empty() && !judge_.Agree(actual, plain_)) {
      culprit = WhereInPlugin(experiment_, module_, arguments_, judge_.request());
    }
    if (!culprit.empty()) return text_ + "verdict: a bug, " + culprit;
    if ((!open_.empty() || has_free_factors_) && !judge_.Agree(actual, reference))
      return text_ +
             "verdict: no bug was found, and what is left open may account for the difference\n";
    if (judge_.Agree(actual, plain_) && !judge_.Agree(reference, plain_))
      return text_ + "verdict: the other side is the one that disagrees with the interpreter\n";
    if (judge_.Agree(actual, plain_)) return text_ + "verdict: rounding\n";
    return text_ +
           "verdict: every pass and kernel is right given right operands. Either the module "
           "magnifies rounding, or the fault is "
           "between kernels; try --no-buffer-reuse\n";
  }

 private:
  void NoteOpenResults() {
    plain_ = interpreter_.Observe(
        *module_.Clone(), arguments_,
        [&](const Instruction& x, auto operands, const Literal& value, const auto&) {
          const std::string_view why =
              open_.contains(x.name) ? "" : WhatIsLeftOpen(x, operands, value);
          if (why.empty()) return;
          open_.insert(x.name);
          text_ += fmt::format("the semantics leave a result open: {} has {}\n", Describe(x), why);
        });
    if (module_.entry->root->shape.HasBoundedDims()) plain_ = interpreter_.Run(module_, arguments_);
  }

  void NoteErrors(const Literal& actual, const Literal& reference) {
    if (const std::optional<Literal> exact = EvaluateInF64(interpreter_, module_, arguments_)) {
      text_ += fmt::format("against an f64 evaluation, {} {}, and the other side {}\n",
                           Name(experiment_.backend), ErrorInUlps(actual, *exact),
                           ErrorInUlps(reference, *exact));
    }
  }

  std::optional<std::string> FirstWrongPass() {
    const Pipeline& all = experiment_.options.passes;
    const auto is_right = [&](size_t count) {
      Experiment prefix = experiment_;
      prefix.backend = Backend::kInterpreter;
      prefix.options.passes.resize(count);
      return judge_.Agree(prefix.Run(module_, arguments_), plain_);
    };
    if (all.empty() || is_right(all.size())) return std::nullopt;
    const size_t count =
        *std::ranges::partition_point(std::views::iota(size_t{1}, all.size()), is_right);
    return fmt::format("in the pass {} (number {}): values first change there\n",
                       all[count - 1]->name, count);
  }

  // Passes keep the name of an instruction in what they make of it.
  bool IsOpen(const Instruction& x) const {
    return open_.contains(x.name) ||
           (x.Is(Op::kFusion) &&
            std::ranges::any_of(x.called[0]->instructions(), [&](const Instruction* y) {
              return !y->Is(Op::kParameter) && IsOpen(*y);
            }));
  }

  bool IsWrongAlone(const Instruction& x, std::span<const Literal> operands,
                    const Literal& expected) const {
    const bool computes = x.Is(Op::kFusion) || x.Is(Op::kCustomCall) || x.Is(Op::kFft) ||
                          x.Has(kElemental) || LeadsKernel(x.op);
    if (!computes || x.HasSideEffect() || IsOpen(x) || HasOtherAnswers(x, expected)) return false;
    Experiment alone = experiment_;
    alone.options.passes.clear();
    const std::unique_ptr<Module> part = ModuleOf(x);
    const Arguments arguments(operands.begin(), operands.end());
    return !Judge({.allows_tf32 = alone.options.code.allows_tf32}, alone, *part, arguments)
                .Agree(alone.Run(*part, arguments), expected);
  }

  // The first instruction of the module that `is_chosen`, and that is wrong the first time that it
  // runs.
  std::string FirstWrong(Module& module, const Arguments& arguments,
                         absl::FunctionRef<bool(const Instruction&)> is_chosen,
                         bool looks_inside) const {
    std::string found;
    absl::flat_hash_map<std::pair<const Instruction*, int64_t>, bool> is_tried;
    const auto examine = [&](const Instruction& x, std::span<const Literal> operands,
                             const Literal& value, const HostState::Checkpoint& checkpoint) {
      if (!found.empty() || std::exchange(is_tried[{&x, checkpoint.device.value_or(0)}], true) ||
          !is_chosen(x) || !IsWrongAlone(x, operands, value))
        return;
      found = Describe(x) +
              (checkpoint.device ? fmt::format(", on device {}\n", *checkpoint.device) : "\n");
      if (!looks_inside || !x.Is(Op::kFusion)) return;
      const std::string inner = FirstWrong(
          *ModuleOf(x), {operands.begin(), operands.end()},
          [](const Instruction& y) { return !y.Is(Op::kFusion); }, false);
      found += inner.empty() ? "  each of its instructions is right by itself\n"
                             : "  its first wrong instruction is " + inner;
    };
    interpreter_.Observe(module, arguments, examine);
    return found;
  }

  std::string FirstWrongKernel(const Literal& actual) {
    if (experiment_.backend == Backend::kInterpreter ||
        module_.entry->root->shape.HasBoundedDims() || judge_.Agree(actual, plain_))
      return "";
    const std::unique_ptr<Module> lowered = module_.Clone();
    RunPasses(experiment_.options.passes, *lowered, experiment_.pass_context());
    LowerToKernels(*lowered, experiment_.pass_context());
    absl::flat_hash_map<const Instruction*, bool> is_kernel;
    for (const Computation* computation : SequentialComputations(*lowered)) {
      for (const Instruction* x : computation->instructions()) is_kernel[x] = true;
    }
    const std::string kernel = FirstWrong(
        *lowered, arguments_, [&](const Instruction& x) { return is_kernel.contains(&x); }, true);
    return kernel.empty() ? "" : "in a kernel that is wrong given right operands: " + kernel;
  }

  Experiment experiment_, interpreter_;
  const Module& module_;
  const Arguments& arguments_;
  Judge judge_;
  std::set<std::string> open_;  // the names of instructions whose results are
  Literal plain_;               // the interpreter's result
  bool has_free_factors_ = false;
  std::string text_;
};

}  // namespace

std::string Explain(const Experiment& experiment, const Module& module, const Arguments& arguments,
                    const Tolerance::Request& tolerance, const Literal& actual,
                    const Literal& reference) {
  const Progress::Task task("looking for the cause");
  return Explainer(experiment, module, arguments, tolerance).Run(actual, reference);
}

}  // namespace hlorun
