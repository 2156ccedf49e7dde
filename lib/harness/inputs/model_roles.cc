// One sweep from users to operands, with calls inlined, that goes into loops and branches.
#include "harness/inputs/model_roles.h"

#include <cmath>

#include "harness/inputs/use_sweep.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"

namespace hlorun {
namespace {

struct Demand : ModelRole {
  bool is_factor = false, is_term = false;  // of elementwise ops, so far at the same size

  // `earlier` is that of a use which comes earlier in the module.
  void Merge(const Demand& earlier) {
    for (bool Demand::* flag : std::initializer_list<bool Demand::*>{
             &Demand::is_positive, &Demand::is_scale, &Demand::is_offset, &Demand::is_factor,
             &Demand::is_term})
      this->*flag = this->*flag || earlier.*flag;
    if (earlier.fan_in > 0)
      std::tie(fan_in, attenuation) = std::pair(earlier.fan_in, earlier.attenuation);
  }
};

// Whether its elements are just some of those of its first operand.
bool Carries(const Instruction& x) {
  return x.Has(kView) || (x.Has(kAliases) && !x.Is(Op::kTuple) && !x.Is(Op::kAfterAll)) ||
         x.Is(Op::kConvert) || x.Is(Op::kBitcast) || x.Is(Op::kDynamicSlice) || x.Is(Op::kGather) ||
         x.Is(Op::kPad) || x.Is(Op::kReducePrecision) ||
         ((x.Is(Op::kCustomCall) || x.Is(Op::kOnDevices)) && x.operand_count() == 1 &&
          Compatible(x.shape, x.operand(0)->shape));
}

const Instruction& SourceOf(const Instruction& x) {
  const Instruction* source = &x;
  while (Carries(*source) && !source->Is(Op::kGetTupleElement)) source = source->operand(0);
  return *source;
}

// By how much the activation that made `x` cut the mean square of a signal: a ReLU, a smooth one
// such as x * sigmoid(x), or either under a gate.
int64_t AttenuationOf(const Instruction& x) {
  constexpr int64_t kOfRelu = 2, kOfSmooth = 3, kOfGate = 3;
  const Instruction& source = SourceOf(x);
  if (source.Is(Op::kMaximum) || source.Is(Op::kClamp)) return kOfRelu;
  if (!source.Is(Op::kMultiply)) return 1;
  for (const int64_t i : {0, 1}) {
    const Instruction &factor = SourceOf(*source.operand(i)),
                      &other = SourceOf(*source.operand(1 - i));
    if (factor.shape.size() >= source.shape.size()) continue;
    const bool is_gate =
        factor.Is(Op::kLogistic) || (factor.Is(Op::kDivide) && SplatValue(*factor.operand(0)));
    return !is_gate ? 1 : kOfGate * (other.Is(Op::kMultiply) ? kOfSmooth : kOfRelu);
  }
  return kOfSmooth;
}

class Sweep : public UseSweep<Demand> {
 public:
  Sweep(const Computation& computation, const Demands& of_root, bool is_loop_body)
      : UseSweep(computation), is_loop_body_(is_loop_body) {
    Add(*computation.root, of_root);
    Run([&](const Instruction& x) { Visit(x); });
  }

 private:
  // Whether it is a parameter's own elements, and not state that a loop changes.
  bool IsGiven(const Instruction& x) const {
    const Instruction& source = SourceOf(x);
    if (!source.Is(Op::kGetTupleElement)) return source.Is(Op::kParameter);
    const Instruction& root = *computation_.root;
    if (!is_loop_body_ || !source.operand(0)->Is(Op::kParameter))
      return IsGiven(*source.operand(0));
    if (!root.Is(Op::kTuple)) return true;
    const Instruction& next = *root.operand(source.tuple_index());
    return next.Is(Op::kGetTupleElement) && next.operand(0) == source.operand(0) &&
           next.tuple_index() == source.tuple_index();
  }

  // What made `x`: for a loop's state, the trip before.
  const Instruction& MakerOf(const Instruction& x) const {
    const Instruction &source = SourceOf(x), &root = *computation_.root;
    const bool is_state = is_loop_body_ && root.Is(Op::kTuple) && source.Is(Op::kGetTupleElement) &&
                          source.operand(0)->Is(Op::kParameter);
    return is_state ? *root.operand(source.tuple_index()) : source;
  }

  void VisitProduct(const Instruction& x) {
    const Dims& sizes = x.operand(1)->dims();
    const Dims summed =
        x.Is(Op::kDot) ? x.attrs<DotAttrs>().rhs_contracting
        : x.Is(Op::kRaggedDot)
            ? x.attrs<RaggedDotAttrs>().dot.rhs_contracting
            : OtherDims(std::ssize(sizes), {x.attrs<ConvolutionAttrs>().labels.filter[0]});
    const int64_t weight = IsGiven(*x.operand(0)) && !IsGiven(*x.operand(1)) ? 0 : 1;
    Add(*x.operand(weight), {{.fan_in = std::max<int64_t>(1, Product(Pick(sizes, summed))),
                              .attenuation = AttenuationOf(MakerOf(*x.operand(1 - weight)))}});
    Add(*x.operand(1 - weight), {{.fan_in = 1}});
  }

  void VisitArithmetic(const Instruction& x, const Demand& own) {
    const bool is_product = x.Is(Op::kMultiply) || x.Is(Op::kDivide);
    const bool is_square =
        x.Is(Op::kMultiply) && &SourceOf(*x.operand(0)) == &SourceOf(*x.operand(1));
    for (const Instruction* operand : x.operands) {
      const bool is_divisor = x.Is(Op::kDivide) && operand == x.operand(1);
      Add(*operand,
          {{.is_positive = is_divisor || (own.is_positive && !is_square && !x.Is(Op::kSubtract)),
            .is_scale = is_product && own.is_scale,
            .is_offset = is_product ? own.is_offset : own.is_offset || own.is_scale,
            .fan_in = is_product && operand->shape.size() == SourceOf(*operand).shape.size()
                          ? own.fan_in
                          : 0},
           is_product,
           !is_product});
    }
  }

  void Visit(const Instruction& x) {
    Demands own = Of(x);
    switch (x.op) {
      case Op::kWhile:
        Add(*x.operand(0), own);
        return Add(
            *x.operand(0),
            Sweep(*x.called[kLoopBody], own, true).Of(*x.called[kLoopBody]->parameters()[0]));
      case Op::kConditional:
        for (int64_t i = 1; const Computation* branch : x.called)
          Add(*x.operand(i++), Sweep(*branch, own, false).Of(*branch->parameters()[0]));
        return;
      case Op::kBroadcast:
        if (x.shape.size() > x.operand(0)->shape.size()) {
          own[0].is_scale = own[0].is_scale || own[0].is_factor;
          own[0].is_offset = own[0].is_offset || own[0].is_term;
        }
        return Add(*x.operand(0), own);
      case Op::kSelect:
      case Op::kConcatenate:
        for (const Instruction* operand : x.operands) Add(*operand, own);
        return;
      case Op::kAdd:
      case Op::kSubtract:
      case Op::kMultiply:
      case Op::kDivide: return VisitArithmetic(x, own[0]);
      case Op::kLog:
      case Op::kLog2:
      case Op::kSqrt:
      case Op::kRsqrt:
      case Op::kPower:
        // The exponent may be Adam's count of steps, and a whole one allows any base.
        for (const Instruction* operand : x.operands)
          Add(*operand, {{.is_positive = !IsWholePower(x)}});
        return;
      case Op::kBatchNormInference:
        Add(*x.operand(3), {{.is_offset = true}});
        Add(*x.operand(4), {{.is_positive = true}});
        [[fallthrough]];
      case Op::kBatchNormTraining:
        Add(*x.operand(1), {{.is_scale = true}});
        return Add(*x.operand(2), {{.is_offset = true}});
      case Op::kDot:
      case Op::kRaggedDot:
      case Op::kConvolution: return VisitProduct(x);
      default:
        if (Carries(x)) Add(*x.operand(0), own);
    }
  }

  static bool IsWholePower(const Instruction& x) {
    const std::optional<Scalar> exponent =
        x.Is(Op::kPower) ? SplatValue(*x.operand(1)) : std::nullopt;
    return exponent && ToDouble(x.type(), *exponent) == std::floor(ToDouble(x.type(), *exponent));
  }

  const bool is_loop_body_;
};

}  // namespace

std::vector<std::vector<ModelRole>> ModelRoles(const Module& module) {
  const std::unique_ptr<Module> flat = module.Clone();
  InlineEvery(Op::kFusion, *flat);
  InlineEvery(Op::kCall, *flat);
  const Sweep sweep(*flat->entry, {}, false);
  std::vector<std::vector<ModelRole>> roles;
  for (const Instruction* parameter : flat->entry->parameters())
    roles.emplace_back(sweep.Of(*parameter).begin(), sweep.Of(*parameter).end());
  return roles;
}

}  // namespace hlorun
