// Every step is judged at the default tolerances, whatever bounds the user's comparison had.
#include "harness/triage/explanation.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>

#include "harness/compare/comparison.h"
#include "harness/triage/widening.h"
#include "interpreter/interpreter.h"
#include "ir/builder.h"
#include "ir/patterns.h"
#include "ir/values/magnitude.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

bool Agree(const Literal& actual, const Literal& expected, const Module& module) {
  return Compare(actual, expected, Tolerance({}, module)).mismatch.empty();
}

// The unit is no smaller than that of the array's typical element, since a sum may cancel.
double WorstUlps(const Literal& value, const Literal& exact) {
  double worst = 0;
  const std::vector<Literal> exacts = exact.Leaves();
  for (size_t leaf = 0; const Literal& array : value.Leaves()) {
    const Literal& truth = exacts[leaf++];
    if (!IsInexact(array.type())) continue;
    const auto true_at = [&](int64_t i) { return ToComplex(truth.type(), truth.Get(i)); };
    const double typical =
        std::max(MagnitudesOf(truth).typical, std::numeric_limits<double>::min());
    for (int64_t i = 0; i < array.size(); ++i) {
      if (!std::isfinite(std::abs(true_at(i)))) continue;
      const double unit = std::ldexp(1, std::ilogb(std::max(std::abs(true_at(i)), typical)) -
                                            FormatOf(PartType(array.type())).mantissa_bits);
      const double error = std::abs(ToComplex(array.type(), array.Get(i)) - true_at(i)) / unit;
      worst = std::isnan(error) ? INFINITY : std::max(worst, error);
    }
  }
  return worst;
}

// What `build` computes from the operands of `x`.
Literal Probe(const Instruction& x, std::span<const Literal> operands,
              const std::function<Instruction*(Builder&, Operands)>& build) {
  const std::unique_ptr<Module> module = ModuleOf(x);
  Builder b(*module->entry, x);
  module->entry->root = build(b, module->entry->root->operands);
  HostState none;
  return Interpret(*module->entry, operands, none);
}

bool HasTiesThatMatter(const Instruction& sort, std::span<const Literal> operands,
                       const Literal& sorted) {
  return !sort.attrs<SortAttrs>().is_stable &&
         sorted != Probe(sort, operands, [&](Builder& b, Operands arrays) {
           for (Instruction*& array : arrays)
             array = b.Reverse(array, sort.attrs<SortAttrs>().dimensions);
           return b.Clone(sort, arrays);
         });
}

bool OverwritesTwice(const Instruction& scatter, std::span<const Literal> operands) {
  if (const std::optional<Op> op = CombinerOp(*scatter.called[0]); op && Has(*op, kCommutative))
    return false;
  const Literal counts = Probe(scatter, operands, [&](Builder& b, const Operands& p) {
    return b.Make(Op::kScatter,
                  {b.Zeros(Shape(Type::kS32, p[0]->dims())), p[p.size() / 2],
                   b.Splat(Shape(Type::kS32, p.back()->dims()), 1.0)},
                  scatter.attributes, {}, {b.Combiner(Op::kAdd, Type::kS32)});
  });
  return std::ranges::any_of(std::views::iota(int64_t{0}, counts.size()),
                             [&](int64_t i) { return counts.Get(i).bits > 1; });
}

class Explainer {
 public:
  Explainer(const Experiment& experiment, const Module& module, const Arguments& arguments)
      : experiment_(experiment),
        interpreter_(experiment.AsReference(Backend::kInterpreter)),
        module_(module),
        arguments_(arguments) {
    experiment_.options.dump_folder.clear();
  }

  std::string Run(const Literal& actual, const Literal& reference) && {
    NoteOpenResults();
    NoteErrors(actual, reference);
    const std::string culprit = FirstWrongPass().value_or("") + FirstWrongKernel(actual);
    if (!culprit.empty()) return text_ + "verdict: a bug, " + culprit;
    if (Agree(actual, plain_, module_) && !Agree(reference, plain_, module_))
      return text_ + "verdict: the other side is the one that disagrees with the interpreter\n";
    if (Agree(actual, plain_, module_)) return text_ + "verdict: rounding\n";
    return text_ +
           "verdict: every pass and kernel is right given right operands. Either the module "
           "magnifies rounding, or the fault is "
           "between kernels; try --no-buffer-reuse\n";
  }

 private:
  void NoteOpenResults() {
    absl::flat_hash_map<const Instruction*, bool> is_open;
    plain_ = interpreter_.Observe(
        *module_.Clone(), arguments_,
        [&](const Instruction& x, auto operands, const Literal& value, const auto&) {
          if ((!x.Is(Op::kSort) && !x.Is(Op::kScatter)) || is_open[&x]) return;
          is_open[&x] = x.Is(Op::kSort) ? HasTiesThatMatter(x, operands, value)
                                        : OverwritesTwice(x, operands);
          if (is_open[&x])
            text_ += fmt::format(
                "the semantics leave a result open: {} has {}\n", Describe(x),
                x.Is(Op::kSort) ? "ties, and is not stable" : "duplicate indices, and overwrites");
        });
    if (module_.entry->root->shape.HasBoundedDims()) plain_ = interpreter_.Run(module_, arguments_);
  }

  void NoteErrors(const Literal& actual, const Literal& reference) {
    if (const std::optional<Literal> exact = EvaluateInF64(interpreter_, module_, arguments_)) {
      text_ += fmt::format(
          "against an f64 evaluation, {} is off by up to {:.3g} ULPs, and the other side by "
          "{:.3g}\n",
          Name(experiment_.backend), WorstUlps(actual, *exact), WorstUlps(reference, *exact));
    }
  }

  std::optional<std::string> FirstWrongPass() const {
    const Pipeline& all = experiment_.options.passes;
    const auto is_right = [&](size_t count) {
      Experiment prefix = experiment_;
      prefix.backend = Backend::kInterpreter;
      prefix.options.passes.resize(count);
      return Agree(prefix.Run(module_, arguments_), plain_, module_);
    };
    if (all.empty() || is_right(all.size())) return std::nullopt;
    const size_t count =
        *std::ranges::partition_point(std::views::iota(size_t{1}, all.size()), is_right);
    return fmt::format("in the pass {} (number {}): values first change there\n",
                       all[count - 1]->name, count);
  }

  bool IsWrongAlone(const Instruction& x, std::span<const Literal> operands,
                    const Literal& expected) const {
    const bool computes = x.Is(Op::kFusion) || x.Is(Op::kCustomCall) || x.Is(Op::kFft) ||
                          x.Has(kElemental) || LeadsKernel(x.op);
    if (!computes || x.HasSideEffect()) return false;
    Experiment alone = experiment_;
    alone.options.passes.clear();
    const std::unique_ptr<Module> part = ModuleOf(x);
    return !Agree(alone.Run(*part, {operands.begin(), operands.end()}), expected, *part);
  }

  // The first instruction of the module that `is_chosen`, and that is wrong the first time that it
  // runs.
  std::string FirstWrong(Module& module, const Arguments& arguments,
                         absl::FunctionRef<bool(const Instruction&)> is_chosen,
                         bool looks_inside) const {
    std::string found;
    absl::flat_hash_map<const Instruction*, bool> is_tried;
    const auto examine = [&](const Instruction& x, std::span<const Literal> operands,
                             const Literal& value, const auto&) {
      if (!found.empty() || std::exchange(is_tried[&x], true) || !is_chosen(x) ||
          !IsWrongAlone(x, operands, value))
        return;
      found = Describe(x) + "\n";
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

  std::string FirstWrongKernel(const Literal& actual) const {
    if (experiment_.backend == Backend::kInterpreter ||
        module_.entry->root->shape.HasBoundedDims() || Agree(actual, plain_, module_))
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
  Literal plain_;  // the interpreter's result
  std::string text_;
};

}  // namespace

std::string Explain(const Experiment& experiment, const Module& module, const Arguments& arguments,
                    const Literal& actual, const Literal& reference) {
  return Explainer(experiment, module, arguments).Run(actual, reference);
}

}  // namespace hlorun
