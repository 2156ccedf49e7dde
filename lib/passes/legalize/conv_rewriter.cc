// Brings convolutions, and cuDNN calls of any form, to the calls that cuDNN takes: two or three
// spatial dimensions, packed NCHW or NHWC, no reversal, no dilated input, and equal padding on both
// sides. The layout follows the model's own, so none changes between one convolution and the next.
#include <absl/container/flat_hash_set.h>

#include "ir/custom_call.h"
#include "ir/rewrite.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/legalize/convolution_gradients.h"
#include "passes/legalize/library_calls.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

using Value = Instruction*;

// The attributes describe the forward convolution of x and w into y, whichever of them is wanted.
struct Problem {
  enum Array : uint8_t { kX, kW, kY };

  ConvolutionAttrs attrs;
  std::array<Value, 3> arrays;  // null for the one that is wanted
  Shape result;
  Value bias = nullptr, side_input = nullptr;
  ConvCall epilogue = {};

  Array wanted() const {
    return static_cast<Array>(std::ranges::find(arrays, nullptr) - arrays.begin());
  }
  const Dims& labels(size_t array) const {
    return array == kX   ? attrs.labels.input
           : array == kW ? attrs.labels.filter
                         : attrs.labels.output;
  }
};

// A dilated input is the output's gradient under that stride.
Problem AsInputGradient(Builder& b, const Instruction& x) {
  const auto& [window, labels, groups, unused, precision] = x.attrs<ConvolutionAttrs>();
  Value w = ExchangeFeatures(b, x.operand(1), labels.filter, groups);
  Problem problem{{{}, {labels.output, Sequence(x.rank()), labels.input}, groups, 1, precision},
                  {nullptr, w, x.operand(0)},
                  x.shape};
  for (const WindowDim& dim : window) {
    const int64_t reach = dim.dilated_size() - 1;
    problem.attrs.window.push_back({dim.size, dim.base_dilation, reach - dim.pad_low,
                                    reach - dim.pad_high, 1, dim.window_dilation,
                                    dim.reversed == 0});
  }
  return problem;
}

// A window that is larger than the result is the output's gradient, sliding over the input.
Problem AsFilterGradient(Builder& b, const Instruction& x) {
  const auto& [window, labels, unused, groups, precision] = x.attrs<ConvolutionAttrs>();
  Problem problem{
      {{}, FilterGradientLabels(labels), groups, 1, precision}, {x.operand(0)}, x.shape};
  Dims reversed;
  for (size_t d = 0; d < window.size(); ++d) {
    const WindowDim& dim = window[d];
    WindowDim forward{x.dims()[labels.output[d + 2]],
                      dim.window_dilation,
                      dim.pad_low,
                      0,
                      dim.base_dilation,
                      dim.stride};
    forward.pad_high = dim.dilated_size() + forward.dilated_size() - 1 -
                       forward.PaddedSize(x.operand(0)->dims()[labels.input[d + 2]]);
    problem.attrs.window.push_back(forward);
    if (dim.reversed != 0) reversed.push_back(labels.filter[d + 2]);
  }
  problem.arrays[Problem::kY] = b.Reverse(x.operand(1), reversed);
  return problem;
}

Problem OfConvolution(Builder& b, const Instruction& x) {
  const ConvolutionAttrs& attrs = x.attrs<ConvolutionAttrs>();
  const Dims output = Pick(x.dims(), attrs.labels.output);
  const bool has_large_window =
      Product(WindowSizes(attrs.window)) > Product({output.begin() + 2, output.end()});
  const bool sums_over_batch = attrs.labels.input[1] < attrs.labels.input[0];
  if (attrs.batch_groups > 1 || (attrs.feature_groups == 1 && has_large_window && sums_over_batch))
    return AsFilterGradient(b, x);
  const bool is_dilated =
      std::ranges::any_of(attrs.window, [](const WindowDim& dim) { return dim.base_dilation > 1; });
  const bool is_strided =
      std::ranges::any_of(attrs.window, [](const WindowDim& dim) { return dim.stride > 1; });
  return is_dilated && !is_strided ? AsInputGradient(b, x)
                                   : Problem{attrs, {x.operand(0), x.operand(1)}, x.shape};
}

Problem OfCall(const Instruction& x) {
  Problem problem{
      x.attrs<CustomCallAttrs>().convolution, {x.operand(0), x.operand(1)}, MainResult(x)};
  problem.epilogue = ConfigOf<ConvCall>(x);
  if (problem.epilogue.form == ConvForm::kBackwardInput)
    problem.arrays = {nullptr, x.operand(1), x.operand(0)};
  if (problem.epilogue.form == ConvForm::kBackwardFilter)
    problem.arrays = {x.operand(0), nullptr, x.operand(1)};
  if (x.operand_count() > 2) problem.bias = x.operand(2);
  if (ReadsSideInput(x)) problem.side_input = x.operand(3);
  return problem;
}

// The call, in the order batch, feature, spatial on both sides of it.
class CallBuilder {
 public:
  CallBuilder(Builder& b, const CallRegistry& calls, const Problem& problem)
      : b_(b),
        calls_(calls),
        problem_(problem),
        wanted_(problem.wanted()),
        window_(problem.attrs.window),
        result_(Pick(problem.result.dims, problem.labels(wanted_))),
        x_padding_(result_.size()) {
    for (size_t i = 0; i < arrays_.size(); ++i)
      arrays_[i] = i == wanted_ ? nullptr : b.Transpose(problem.arrays[i], problem.labels(i));
  }

  // Null if the gradient of the input is asked for where cuDNN cannot give it.
  Value Build() && {
    if (!LegalizeWindow()) return nullptr;
    if (wanted_ != Problem::kW) arrays_[Problem::kW] = b_.Reverse(arrays_[Problem::kW], reversed_);
    if (wanted_ != Problem::kX) arrays_[Problem::kX] = Padded(arrays_[Problem::kX]);
    if (Contains(result_, 0) || (wanted_ != Problem::kX && arrays_[Problem::kX]->shape.size() == 0))
      return nullptr;
    Value value = Call();
    if (wanted_ == Problem::kW) value = b_.Reverse(value, reversed_);
    if (wanted_ == Problem::kX) value = Padded(value);
    return b_.Transpose(value, InversePermutation(problem_.labels(wanted_)));
  }

 private:
  // What cuDNN lacks is done to x beforehand, or undone afterwards if x is the result.
  bool LegalizeWindow() {
    for (size_t i = 0; i < window_.size(); ++i) {
      WindowDim& dim = window_[i];
      const size_t d = i + 2;
      if (std::exchange(dim.reversed, 0) != 0) reversed_.push_back(static_cast<int64_t>(d));
      const int64_t both = std::max<int64_t>(std::min(dim.pad_low, dim.pad_high), 0);
      const PadDim cut{dim.pad_low - both, dim.pad_high - both, dim.base_dilation - 1};
      dim.pad_low -= cut.low;
      dim.pad_high -= cut.high;
      dim.base_dilation = 1;
      x_padding_[d] = wanted_ == Problem::kX ? PadDim{-cut.low, -cut.high} : cut;
      if (wanted_ == Problem::kX) result_[d] += cut.low + cut.high;
      const int64_t kept = wanted_ == Problem::kX
                               ? result_[d]
                               : WindowDim{.pad_low = cut.low,
                                           .pad_high = cut.high,
                                           .base_dilation = cut.interior + 1}
                                     .PaddedSize(arrays_[Problem::kX]->dims()[d]);
      if (kept <= 0 || (wanted_ == Problem::kX && cut.interior > 0)) return false;
    }
    return true;
  }

  Value Padded(Value x) {
    if (x_padding_ == std::vector<PadDim>(x_padding_.size())) return x;
    return b_.Make(Op::kPad, {x, b_.Zeros(Shape(x->type()))}, PadAttrs{x_padding_});
  }

  Value Call() {
    constexpr size_t kFewestSpatial = 2;
    const Dims ones(kFewestSpatial - std::min(window_.size(), kFewestSpatial), 1);
    window_.resize(window_.size() + ones.size());
    const Dims& given = problem_.attrs.labels.input;
    const Dims labels =
                   PackedLabels(std::ssize(window_) + 2, given.size() > 2 && given[1] > given[2]),
               order = InversePermutation(labels);
    const auto packed = [&](Value array) {
      return b_.Transpose(b_.Reshape(array, Join(array->dims(), ones)), order);
    };

    Operands operands;
    for (const size_t i :
         wanted_ == Problem::kX ? std::array{2, 1} : std::array{0, wanted_ == Problem::kW ? 2 : 1})
      operands.push_back(packed(arrays_[i]));
    if (problem_.bias != nullptr) operands.push_back(problem_.bias);
    if (problem_.side_input != nullptr)
      operands.push_back(packed(b_.Transpose(problem_.side_input, problem_.labels(Problem::kY))));
    ConvCall config = problem_.epilogue;
    config.form = wanted_ == Problem::kX     ? ConvForm::kBackwardInput
                  : wanted_ == Problem::kW   ? ConvForm::kBackwardFilter
                  : problem_.bias != nullptr ? ConvForm::kBiasActivation
                                             : ConvForm::kForward;
    const std::string target(SpellingOf(config.form));
    Value call =
        b_.Make(Op::kCustomCall, operands,
                CustomCallAttrs{.target = target,
                                .convolution = {window_,
                                                {labels, labels, labels},
                                                problem_.attrs.feature_groups,
                                                1,
                                                problem_.attrs.precision},
                                .config = CallConfig(config),
                                .definition = calls_.Find(target)},
                Shape::Tuple({Shape(problem_.result.type, Pick(Join(result_, ones), order)),
                              Shape(Type::kU8, {0})}));
    return b_.Reshape(b_.Transpose(b_.Element(call, 0), labels), result_);
  }

  Builder& b_;
  const CallRegistry& calls_;
  const Problem& problem_;
  Problem::Array wanted_;
  Window window_;
  Dims result_, reversed_;
  std::vector<PadDim> x_padding_;
  std::array<Value, 3> arrays_{};
};

bool HasLibraryArrays(const Instruction& x) {
  const Shape& result = MainResult(x);
  const auto is_usable = [&](const Shape& shape) {
    return shape.type == result.type && shape.size() > 0 && !shape.HasBoundedDims() &&
           !shape.HasUnboundedDims();
  };
  return IsLibraryFloat(result.type) && result.rank() <= 5 && is_usable(result) &&
         std::ranges::all_of(x.operands, is_usable, &Instruction::shape);
}

// Only where the sum is rounded as it would have been, and no kernel of ours could take the
// addition for free. cuDNN's activations are left alone: they need not keep NaN or the sign of a
// zero.
bool IsFusibleBias(const Instruction& x, const std::vector<Operands>& users) {
  if (!x.Is(Op::kAdd) || x.type() != Type::kF32) return false;
  const Instruction &convolution = *x.operand(0), &bias = *x.operand(1);
  return convolution.Is(Op::kConvolution) && users[convolution.id].size() == 1 &&
         convolution.type() == x.type() && HasLibraryArrays(convolution) &&
         bias.Is(Op::kBroadcast) &&
         bias.dimensions() == Dims{convolution.attrs<ConvolutionAttrs>().labels.output[1]} &&
         bias.operand(0)->type() == x.type() &&
         std::ranges::none_of(users[x.id],
                              [](const Instruction* user) { return user->Has(kElementwise); });
}

Value FuseBias(Builder& b, const CallRegistry& calls, const Instruction& x) {
  const Instruction &convolution = *x.operand(0), &bias = *x.operand(1);
  Problem problem = OfConvolution(b, convolution);
  problem.bias = bias.operand(0);
  return problem.wanted() == Problem::kY ? CallBuilder(b, calls, problem).Build() : nullptr;
}

Value ToLibraryCall(Builder& b, const CallRegistry& calls, Instruction& x) {
  if (x.Is(Op::kConvolution) && HasLibraryArrays(x))
    return CallBuilder(b, calls, OfConvolution(b, x)).Build();
  if (LibraryRoutineOf(x) != LibraryRoutine::kCudnnConvolution || IsLibraryCall(x) ||
      !HasLibraryArrays(x) || x.attrs<CustomCallAttrs>().convolution.batch_groups > 1)
    return nullptr;
  Value value = CallBuilder(b, calls, OfCall(x)).Build();
  if (value == nullptr || !x.shape.is_tuple()) return value;
  Operands results = b.Elements(b.Zeros(x.shape));
  results[0] = value;
  return b.Tuple(results);
}

}  // namespace

bool RewriteConvolutions(Module& module, const PassContext& context) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    // A sweep renumbers what it has passed, so the additions are chosen before it.
    const std::vector<Operands> users = computation->Users();
    absl::flat_hash_set<const Instruction*> biased;
    for (const Instruction* x : computation->instructions()) {
      if (IsFusibleBias(*x, users)) biased.insert(x);
    }
    changed |= Rewrite(*computation, [&](Builder& b, Instruction& x) {
      return biased.contains(&x) ? FuseBias(b, context.calls, x) : nullptr;
    });
    changed |= Rewrite(*computation, [&](Builder& b, Instruction& x) {
      return ToLibraryCall(b, context.calls, x);
    });
    changed |= RemoveDeadInstructions(*computation);
  }
  return changed;
}

}  // namespace hlorun
