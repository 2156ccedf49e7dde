#include "passes/legalize/library_calls.h"

#include "ir/custom_call.h"
#include "passes/legalize/expanders/expanders.h"
#include "passes/support_check.h"

namespace hlorun {
namespace {

bool IsOfType(const Instruction& x, Type type) {
  return std::ranges::all_of(x.operands,
                             [&](const Instruction* operand) { return operand->type() == type; });
}

bool IsCudnnCall(const Instruction& x) {
  const auto& [window, labels, feature_groups, batch_groups, precision] =
      x.attrs<CustomCallAttrs>().convolution;
  const Shape& result = MainResult(x);
  const auto is_packed = [&](bool has_features_last) {
    const Dims packed = PackedLabels(result.rank(), has_features_last);
    return labels == ConvolutionLabels{packed, packed, packed};
  };
  const auto is_plain = [](const WindowDim& dim) {
    return dim.pad_low >= 0 && dim.pad_high == dim.pad_low && dim.base_dilation == 1 &&
           dim.reversed == 0;
  };
  const ConvCall& call = ConvCallOf(x);
  const bool has_usual_epilogue =
      x.operand_count() == 2
          ? call.result_scale == 1
          : call.activation != Activation::kSigmoid && call.activation != Activation::kTanh;
  const bool has_unread_operand = x.operand_count() > 3 && !ReadsSideInput(x);
  return !has_unread_operand && IsLibraryFloat(result.type) && IsOfType(x, result.type) &&
         (window.size() == 2 || window.size() == 3) && (is_packed(true) || is_packed(false)) &&
         std::ranges::all_of(window, is_plain) && batch_groups == 1 && has_usual_epilogue;
}

// Matrices, or stacks of them along dimension 0.
bool IsCublasCall(const Instruction& x) {
  const GemmCall& call = GemmCallOf(x);
  const Instruction &a = *x.operand(0), &b = *x.operand(1);
  const Shape& result = MainResult(x);
  const Dims batch = Sequence(result.rank() == 3 ? 1 : 0);
  const bool are_matrices = result.rank() == std::ssize(batch) + 2 && a.rank() == result.rank() &&
                            b.rank() == result.rank() && call.dot.lhs_batch == batch &&
                            call.dot.rhs_batch == batch && call.dot.lhs_contracting.size() == 1;
  const bool has_epilogue = call.has_bias || call.activation != Activation::kNone;
  const bool takes_epilogue = IsFloat(result.type) && result.type != Type::kF64 &&
                              IsIdentity(result.MajorToMinor()) &&
                              call.activation != Activation::kSilu && !call.has_aux;
  return are_matrices && a.type() == b.type() && IsMatmulType(a.type(), result.type) &&
         (!has_epilogue || takes_epilogue) &&
         std::all_of(x.operands.begin() + 2, x.operands.end(),
                     [&](const Instruction* added) { return added->type() == result.type; });
}

}  // namespace

bool IsMatmulType(Type operands, Type result) {
  return operands == result
             ? IsLibraryFloat(result) || IsComplex(result)
             : result == Type::kF32 && (operands == Type::kF16 || operands == Type::kBF16);
}

Dims PackedLabels(int64_t rank, bool has_features_last) {
  return has_features_last ? Join(Dims{0, rank - 1}, Sequence(rank - 2, 1)) : Sequence(rank);
}

bool IsLibraryCall(const Instruction& x) {
  if (!x.Is(Op::kFft) && !x.Is(Op::kCustomCall)) return false;
  RequireRunnable(x);
  const auto has_usable_size = [](const Shape& shape) {
    return shape.is_array() && shape.size() > 0 && shape.size() <= INT32_MAX;
  };
  if (!has_usable_size(MainResult(x)) ||
      !std::ranges::all_of(x.operands, has_usable_size, &Instruction::shape))
    return false;
  if (x.Is(Op::kFft)) return x.attrs<FftAttrs>().kind == FftKind::kFft;
  const CallTarget target = TargetOf(x);
  return target == CallTarget::kGemm ? IsCublasCall(x) : IsConvolution(target) && IsCudnnCall(x);
}

Instruction* ExpandLibraryCall(Builder& b, const Instruction& x) {
  return x.Is(Op::kFft) ? expanders::Fft(b, x) : expanders::CustomCall(b, x);
}

}  // namespace hlorun
