// The two passes that move work from bf16 to f32.
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// The copy of `x` that has f32 for every bf16, rounded back to the type of `x`.
Instruction* ComputeInF32(Builder& b, const Instruction& x, Computation* callee = nullptr) {
  const auto convert = [&](Instruction* value, Type from, Type to) {
    if (value->type() != from) return value;
    Instruction* converted = b.Convert(value, to);
    converted->shape = value->shape.WithType(to);
    return converted;
  };
  Operands operands;
  for (Instruction* operand : x.operands)
    operands.push_back(convert(operand, Type::kBF16, Type::kF32));
  if (x.type() != Type::kBF16) return b.Clone(x, operands);
  Instruction* wide = b.Clone(x, operands, x.shape.WithType(Type::kF32));
  if (callee != nullptr) wide->called = {callee};
  return convert(wide, Type::kF32, Type::kBF16);
}

bool UsesBFloat16(const Instruction& x) {
  return x.type() == Type::kBF16 || std::ranges::any_of(x.operands, [](auto* operand) {
           return operand->type() == Type::kBF16;
         });
}

// A bf16 sum accumulates in f32. Rounding inside its combiner would make it another computation.
Instruction* NormalizeSum(Builder& b, Instruction& x) {
  const bool is_sum = x.Has(kReduces) && x.Has(kApplies) && CombinerOp(*x.called[0]) == Op::kAdd;
  if (!is_sum || x.type() != Type::kBF16) return nullptr;
  return ComputeInF32(b, x, b.Combiner(Op::kAdd, Type::kF32));
}

Instruction* NormalizeArithmetic(Builder& b, Instruction& x) {
  // Rounding twice is harmless after one operation, but a fused one can land on a false tie.
  if (x.Is(Op::kFma)) return nullptr;
  // These only change the sign bit, and a conversion would not keep the rest of a NaN.
  if (x.Is(Op::kNegate) || x.Is(Op::kAbs)) return nullptr;
  const bool is_about_its_type =
      x.Is(Op::kConvert) || x.Is(Op::kBitcastConvert) || x.Is(Op::kStochasticConvert);
  const bool computes = (x.Has(kElementwise) || x.Has(kApproximate)) && x.called.empty();
  const bool widens = computes && !is_about_its_type && x.shape.is_array() && UsesBFloat16(x);
  return widens ? ComputeInF32(b, x) : nullptr;
}

}  // namespace

bool RemoveMixedPrecision(Module& module, const PassContext&) {
  return Rewrite(module, [](Builder& b, Instruction& x) {
    return x.MixesPrecision() ? ComputeInF32(b, x) : nullptr;
  });
}

bool NormalizeBFloat16(Module& module, const PassContext&) {
  const bool changed = Rewrite(module, NormalizeSum);
  return Rewrite(module, NormalizeArithmetic) || changed;
}

}  // namespace hlorun
