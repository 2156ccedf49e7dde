#include "passes/legalize/library_calls.h"

#include "ir/custom_call.h"
#include "passes/legalize/expanders/expanders.h"
#include "passes/support_check.h"

namespace hlorun {

bool IsMatmulType(Type operands, Type result) {
  if (operands == Type::kS8) return result == Type::kS32;
  return operands == result
             ? IsLibraryFloat(result) || IsComplex(result)
             : result == Type::kF32 && (operands == Type::kF16 || operands == Type::kBF16);
}

bool IsFp8MatmulType(Type lhs, Type rhs, Type result) {
  const auto is_fp8 = [](Type type) { return type == Type::kF8E4M3FN || type == Type::kF8E5M2; };
  return is_fp8(lhs) && is_fp8(rhs) && (lhs != Type::kF8E5M2 || rhs != Type::kF8E5M2) &&
         (result == Type::kF32 || result == Type::kBF16);
}

Dims PackedLabels(int64_t rank, bool has_features_last) {
  return has_features_last ? Join(Dims{0, rank - 1}, Sequence(rank - 2, 1)) : Sequence(rank);
}

bool IsLibraryCall(const Instruction& x) {
  if (LibraryRoutineOf(x) == LibraryRoutine::kNone) return false;
  RequireRunnable(x);
  if (LibraryRoutineOf(x) == LibraryRoutine::kSolver) return true;
  // cuBLASLt counts elements in 64 bits, but each side in 32.
  const bool is_product = LibraryRoutineOf(x) == LibraryRoutine::kCublasMatmul;
  const auto has_usable_size = [&](const Shape& shape) {
    if (!shape.is_array() || shape.size() == 0) return false;
    return shape.size() <= INT32_MAX || (is_product && std::ranges::max(shape.dims) <= INT32_MAX);
  };
  if (!has_usable_size(MainResult(x)) ||
      !std::ranges::all_of(x.operands, has_usable_size, &Instruction::shape))
    return false;
  if (!x.Is(Op::kFft)) return DefinitionOf(x)->suits_library(x);
  const auto& [kind, lengths] = x.attrs<FftAttrs>();
  return kind == FftKind::kFft || (kind == FftKind::kRfft && lengths.size() == 1 && lengths[0] > 1);
}

Instruction* ExpandLibraryCall(Builder& b, const Instruction& x) {
  return x.Is(Op::kFft) ? expanders::Fft(b, x) : DefinitionOf(x)->expand(b, x);
}

}  // namespace hlorun
