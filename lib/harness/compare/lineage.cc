#include "harness/compare/lineage.h"

#include <absl/container/flat_hash_map.h>

#include "ir/on_devices.h"

namespace hlorun {
namespace {

using Leaves = std::vector<Lineage>;

Lineage operator|(Lineage a, Lineage b) {
  return {a.is_rounded || b.is_rounded, a.may_jump || b.may_jump, a.is_coarse || b.is_coarse,
          a.has_running_totals || b.has_running_totals};
}

Lineage Merged(const Leaves& leaves) {
  return std::accumulate(leaves.begin(), leaves.end(), Lineage(), operator|);
}

// What a value passes on when it only decides between others.
Lineage AsDecision(Lineage x) { return {.may_jump = !x.is_exact(), .is_coarse = x.is_coarse}; }

// Whether this operand picks the result's values, and is not made into them.
bool Decides(const Instruction& x, int64_t i) {
  switch (x.op) {
    case Op::kCompare:
    case Op::kIsFinite:
    case Op::kSign: return !IsComplex(x.type());
    case Op::kSelect: return i == 0;
    case Op::kGather:
    case Op::kDynamicSlice: return i > 0;
    case Op::kDynamicUpdateSlice: return i > 1;
    case Op::kScatter: return i == x.operand_count() / 2;
    default: return false;
  }
}

bool HasSteps(const Instruction& x) {
  constexpr std::array kStepped = {Op::kFloor,           Op::kCeil,
                                   Op::kRoundNearestAfz, Op::kRemainder,
                                   Op::kReducePrecision, Op::kRoundNearestEven,
                                   Op::kAtan2,           Op::kBitcastConvert,
                                   Op::kCustomCall};
  const bool has_branch_cut = x.Has(kMath) && IsComplex(x.type());
  const bool quantizes = (x.Is(Op::kConvert) || x.Is(Op::kStochasticConvert)) &&
                         (!IsInexact(x.type()) || ByteWidth(x.type()) == 1);
  return std::ranges::count(kStepped, x.op) > 0 || has_branch_cut || quantizes;
}

bool HasOverlappingWindows(const Instruction& x) {
  return x.Is(Op::kReduceWindow) &&
         std::ranges::any_of(x.attrs<WindowAttrs>().window,
                             [](const WindowDim& dim) { return dim.size > 2 * dim.stride; });
}

// These are exactly specified, but backends reach them by way of other types, or by a library.
bool MayRoundTwice(const Instruction& x) {
  if (x.Is(Op::kConvert))
    return IsInexact(x.type()) && BitWidth(x.operand(0)->type()) > BitWidth(x.type());
  return x.Is(Op::kCustomCall) || (x.Is(Op::kRemainder) && IsFloat(x.type())) ||
         (x.Is(Op::kSign) && IsComplex(x.type()));
}

class Analysis {
 public:
  explicit Analysis(bool allows_tf32) : allows_tf32_(allows_tf32) {}

  // Lineages only grow, so all calls of a computation share one answer. That keeps nested loops
  // from taking exponential time.
  Leaves Of(const Computation& computation, const std::vector<Leaves>& arguments) {
    Call call = calls_[&computation];
    const std::vector<Leaves> before = call.arguments;
    call.arguments.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) Merge(call.arguments[i], arguments[i]);
    if (call.result && call.arguments == before) return *call.result;
    std::vector<Leaves> values;
    for (const Instruction* x : computation.instructions()) {
      values.push_back(x->Is(Op::kParameter) ? call.arguments[x->parameter_number()]
                                             : Of(*x, values));
    }
    call.result = values[computation.root->id];
    calls_[&computation] = call;
    return values[computation.root->id];
  }

 private:
  struct Call {
    std::vector<Leaves> arguments;
    std::optional<Leaves> result;
  };

  static void Merge(Leaves& into, const Leaves& more) {
    into.resize(more.size());
    std::ranges::transform(into, more, into.begin(), operator|);
  }

  Leaves Of(const Instruction& x, const std::vector<Leaves>& values) {
    if (x.Is(Op::kGetTupleElement)) {
      auto first = values[x.operand(0)->id].begin();
      for (int64_t i = 0; i < x.tuple_index(); ++i)
        first += x.operand(0)->shape.elements[i].LeafCount();
      return {first, first + x.shape.LeafCount()};
    }
    std::vector<Leaves> operands;
    Leaves all;
    for (const Instruction* operand : x.operands)
      all = Join(std::move(all), operands.emplace_back(values[operand->id]));
    if (x.Has(kAliases) && std::ssize(all) == x.shape.LeafCount()) return all;
    if (x.Is(Op::kWhile)) return OfLoop(x, all);
    if (x.Is(Op::kConditional)) return OfBranches(x, operands);
    if (x.Is(Op::kOnDevices)) return Of(*x.called[0], operands);
    if (x.Is(Op::kTopK)) return OfOrdering(x, all);
    if ((x.Is(Op::kSort) || x.Is(Op::kReduce)) && !Rounds(x) && x.shape.is_tuple())
      return OfOrdering(x, all);
    return Leaves(x.shape.LeafCount(), OfPlain(x, operands));
  }

  Leaves OfLoop(const Instruction& x, Leaves state) {
    for (Leaves before; state != before;) {
      before = state;
      Merge(state, Of(*x.called[kLoopBody], {before}));
    }
    // A trip more or less moves a counter by one, and all else by a step.
    const Lineage goes_on = Of(*x.called[kLoopCondition], {state})[0];
    if (!goes_on.is_exact()) {
      for (Lineage& leaf : state) leaf = leaf | goes_on | Lineage{.is_rounded = true};
    }
    return state;
  }

  Leaves OfBranches(const Instruction& x, const std::vector<Leaves>& operands) {
    Leaves result(x.shape.LeafCount(), AsDecision(operands[0][0]));
    for (size_t i = 0; i < x.called.size(); ++i) Merge(result, Of(*x.called[i], {operands[i + 1]}));
    return result;
  }

  // A sort, a top k or an argmax: each result has the values of its own operand, in an order that
  // all decide.
  static Leaves OfOrdering(const Instruction& x, const Leaves& all) {
    Leaves result(x.shape.LeafCount(), AsDecision(Merged(all)));
    for (size_t i = 0; i < all.size(); ++i)
      result[i % result.size()] = result[i % result.size()] | all[i];
    return result;
  }

  Lineage OfPlain(const Instruction& x, const std::vector<Leaves>& operands) const {
    Lineage result;
    int64_t noisy_terms = 0;
    for (int64_t i = 0; i < x.operand_count(); ++i) {
      const Lineage operand = Merged(operands[i]);
      result = result | (Decides(x, i) ? AsDecision(operand) : operand);
      noisy_terms += operand.is_exact() ? 0 : 1;
    }
    if (HasSteps(x)) result = result | AsDecision(result);
    // A library's own rounding may decide a sign or a pivot.
    if (x.Is(Op::kCustomCall)) result.may_jump = true;
    // A count of choices is a quantity.
    const bool adds = x.Is(Op::kAdd) || x.Is(Op::kSubtract);
    const bool counts = (adds && noisy_terms > 1) || x.Is(Op::kDot) || x.Is(Op::kConvolution) ||
                        (x.called.size() == 1 && x.called[0]->root->Is(Op::kAdd));
    if (counts && IsInteger(x.type()) && !result.is_exact()) result.is_rounded = true;
    if (!Rounds(x) && !MayRoundTwice(x)) return result;
    const bool is_coarse = IsNarrowFloat(x.type()) || FactorBitsOf(x, allows_tf32_);
    // A product's own noise drowns what its operands' neighbours share.
    if (x.Is(Op::kDot) || x.Is(Op::kConvolution)) result.has_running_totals = false;
    return result | Lineage{.is_rounded = true,
                            .is_coarse = is_coarse,
                            .has_running_totals = is_coarse && HasOverlappingWindows(x)};
  }

  bool allows_tf32_;
  absl::flat_hash_map<const Computation*, Call> calls_;
};

}  // namespace

std::vector<Lineage> LineagesOf(const Module& module, bool allows_tf32) {
  std::vector<Leaves> arguments;
  for (const Instruction* x : module.entry->parameters())
    arguments.emplace_back(x->shape.LeafCount());
  return Analysis(allows_tf32).Of(*module.entry, arguments);
}

bool Rounds(const Instruction& x) {
  switch (x.op) {
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kMultiply:
    case Op::kDivide:
    case Op::kFma: return IsInexact(x.type());
    case Op::kAbs: return IsComplex(x.operand(0)->type());
    case Op::kConvert: return IsHalf(x.type()) && x.operand(0)->type() != x.type();
    default:
      return (x.Has(kApproximate) && x.called.empty() && IsInexact(x.type())) ||
             std::ranges::any_of(x.called, [](const Computation* callee) {
               return std::ranges::any_of(callee->instructions(),
                                          [](auto* y) { return Rounds(*y); });
             });
  }
}

std::optional<int> FactorBitsOf(const Instruction& x, bool allows_tf32) {
  if (!x.Is(Op::kDot) && !x.Is(Op::kConvolution)) return std::nullopt;
  const auto is_single = [](const Instruction* y) { return PartType(y->type()) == Type::kF32; };
  if (std::ranges::none_of(x.operands, is_single)) return std::nullopt;
  const PrecisionConfig& precision =
      x.Is(Op::kDot) ? x.attrs<DotAttrs>().precision : x.attrs<ConvolutionAttrs>().precision;
  constexpr int kTf32Bits = 10, kBF16Bits = 7;
  switch (precision.algorithm) {
    using enum DotAlgorithm;
    case kBF16BF16BF16:
    case kBF16BF16F32: return kBF16Bits;
    case kBF16BF16F32X3: return 2 * kBF16Bits + 1;
    case kF16F16F16:
    case kF16F16F32:
    case kTF32TF32F32: return kTf32Bits;
    default: return allows_tf32 && precision.AllowsTf32() ? std::optional(kTf32Bits) : std::nullopt;
  }
}

}  // namespace hlorun
