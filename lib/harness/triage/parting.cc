#include "harness/triage/parting.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>

#include "harness/metadata.h"
#include "harness/regrouping.h"
#include "ir/printing/literal_printer.h"
#include "ir/rewrite.h"
#include "support/progress.h"

namespace hlorun {
namespace {

// Stops at the first few elements for most arrays that are unlike.
bool AreAlike(const Literal& a, const Literal& b, bool allows_rounding) {
  if (a.dims() != b.dims() || a.type() != b.type()) return false;
  if (!allows_rounding || !IsInexact(a.type())) return a == b;
  constexpr int64_t kGlance = 64;
  const double step = std::ldexp(1, -FormatOf(PartType(a.type())).mantissa_bits);
  const double most = IsNarrowFloat(a.type()) ? step : 32 * step;
  double errors = 0, values = 0;
  for (int64_t i = 0; i < a.size(); ++i) {
    const std::complex<double> x = ToComplex(a.type(), a.Get(i)), y = ToComplex(a.type(), b.Get(i));
    if (a.Get(i) != b.Get(i)) errors += std::norm(x - y);
    if (std::isfinite(std::norm(x))) values += std::norm(x);
    if (i == kGlance && errors > values / 4) return false;
  }
  return errors <= most * most * values;
}

// A module with its calls inlined, and each value as it was first computed.
class Trace {
 public:
  Trace(const Experiment& interpreter, const Module& original, const Arguments& arguments)
      : module_(original.Clone()) {
    InlineEvery(Op::kFusion, *module_);
    InlineEvery(Op::kCall, *module_);
    result_ = interpreter
                  .Observe(*module_, Regrouped(arguments, original),
                           [&](const Instruction& x, auto, const Literal& value, const auto&) {
                             if (!values_.try_emplace(&x, value).second) return;
                             for (const Literal& leaf : value.Leaves()) {
                               if (leaf.shape().is_array()) arrays_[leaf.size()].push_back(leaf);
                             }
                           })
                  .Leaves();
  }

  const Literal& output(int64_t i) const { return result_[i]; }

  // Null if the other has all those outputs.
  const Instruction* FirstUnlike(const Trace& other, const Dims& outputs,
                                 bool allows_rounding) const {
    const Instruction* root = module_->entry->root;
    const bool is_flat = root->Is(Op::kTuple) && root->operand_count() == std::ssize(result_);
    Operands starts;
    for (const int64_t i : outputs) {
      if (!AreAlike(output(i), other.output(i), allows_rounding))
        starts.push_back(is_flat ? root->operand(i) : module_->entry->root);
    }
    return FirstUnlikeIn(*module_->entry, starts, other, allows_rounding);
  }

  std::string Report(const Instruction& x) const {
    const std::string origin = Origins().Of(x);
    std::string text = fmt::format("  {} = {} {}{}{}\n", x.name, ToString(x.shape), Name(x.op),
                                   x.location.source ? " at " + ToString(x.location) : "",
                                   origin.empty() ? "" : ", from " + origin);
    for (const Instruction* operand : x.operands) {
      const Literal& value = values_.at(operand);
      if (value.shape().is_array() && value.size() > 0 && value.IsSplat())
        text += fmt::format("    {} is {}\n", operand->name, ToString(value.type(), value.Get(0)));
    }
    return text;
  }

 private:
  bool Has(const Literal& value, bool allows_rounding) const {
    return std::ranges::all_of(value.Leaves(), [&](const Literal& leaf) {
      const auto found = arrays_.find(leaf.size());
      return !leaf.shape().is_array() ||
             (found != arrays_.end() && std::ranges::any_of(found->second, [&](const Literal& own) {
                return AreAlike(own, leaf, allows_rounding);
              }));
    });
  }

  // Back from `starts`, for as long as values are unlike. What only spells a constant is passed
  // over for the instruction that uses it.
  const Instruction* FirstUnlikeIn(const Computation& computation, const Operands& starts,
                                   const Trace& other, bool allows_rounding) const {
    std::vector<bool> is_reached(computation.size()), varies(computation.size());
    for (const Instruction* x : computation.instructions()) {
      varies[x->id] =
          x->Is(Op::kParameter) ||
          std::ranges::any_of(x->operands, [&](auto* y) -> bool { return varies[y->id]; });
    }
    for (const Instruction* x : starts) is_reached[x->id] = true;
    const Instruction* first = nullptr;
    for (const Instruction* x : computation.instructions() | std::views::reverse) {
      if (!is_reached[x->id] || !values_.contains(x)) continue;
      const bool is_start = std::ranges::count(starts, x) > 0;
      if (!is_start && (!varies[x->id] || other.Has(values_.at(x), allows_rounding))) continue;
      if (first == nullptr || !(x->Has(kAliases) || x->Is(Op::kParameter))) first = x;
      for (const Instruction* operand : x->operands) is_reached[operand->id] = true;
    }
    if (first == nullptr || !(first->Is(Op::kWhile) || first->Is(Op::kConditional))) return first;
    for (const Computation* callee : first->called) {
      if (!values_.contains(callee->root) || other.Has(values_.at(callee->root), allows_rounding))
        continue;
      const Instruction* inner = FirstUnlikeIn(*callee, {callee->root}, other, allows_rounding);
      if (inner != nullptr && !inner->Has(kAliases)) return inner;
    }
    return first;
  }

  std::unique_ptr<Module> module_;
  absl::flat_hash_map<const Instruction*, Literal> values_;
  absl::flat_hash_map<int64_t, std::vector<Literal>> arrays_;  // by their number of elements
  std::vector<Literal> result_;
};

}  // namespace

std::string WhereModulesPart(const Experiment& experiment, const Module& module,
                             const Module& reference_module, const Arguments& arguments,
                             const Dims& outputs) {
  const Progress::Task task("looking for where the modules part");
  const Experiment interpreter = experiment.AsReference(Backend::kInterpreter);
  const Trace own(interpreter, module, arguments), other(interpreter, reference_module, arguments);
  // A sum in another order is passed over, unless the outputs differ by no more than that.
  for (const bool allows_rounding : {true, false}) {
    const Instruction *first = own.FirstUnlike(other, outputs, allows_rounding),
                      *second = other.FirstUnlike(own, outputs, allows_rounding);
    if (first != nullptr && second != nullptr)
      return "verdict: the two modules first part at\n" + own.Report(*first) +
             other.Report(*second);
  }
  return "";
}

}  // namespace hlorun
