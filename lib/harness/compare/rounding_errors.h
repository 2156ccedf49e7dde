// HLO that gives a value the kind of error that some other correct backend might, at random.
#pragma once

#include "ir/builder.h"

namespace hlorun {

// The errors follow from the values and from `draw`, a u32 scalar, so equal values get equal ones,
// as they do from real rounding. `noise_scale`, a u32 power of two or 0, multiplies their size.
class RoundingErrors {
 public:
  using Value = Instruction*;

  RoundingErrors(Builder& b, Value draw, Value noise_scale)
      : b_(b), draw_(draw), noise_scale_(noise_scale) {}

  // Rounds f32 to the steps of f16 or bf16, but with their grid shifted. Exact values stay.
  Value OnShiftedGrid(Value x, Type half) const;
  // Cuts an f32 or c64 factor to this many bits. Under an odd seed it truncates, as tensor cores
  // do.
  Value OfFactor(Value x, int mantissa_bits) const;
  // One relative error for all elements, of up to half a step. Exact values stay.
  Value OfRoundedConstant(Value x, Type half) const;
  // `result` is that of an elementwise op in f32 or wider. Exact ones stay.
  Value OfElementwise(Value result) const;
  // For `count` roundings to `type` of the partial sums of terms whose squares add up to `squares`.
  Value OfSum(Value sum, Value squares, Value count, Type type) const;
  // Of this many steps of the type, at the size of each element or else at `size`.
  Value InSteps(Value x, double steps, Type type, Value size = nullptr) const;

  // Both are real.
  Value SizeOf(Value x) const { return b_.Unary(Op::kAbs, x); }
  Value SquareOf(Value x) const;

 private:
  Value OnGrid(Value x, int mantissa_bits, bool may_truncate) const;
  Value HasFewDigits(Value x, int mantissa_bits) const;
  // Adds a uniform error of up to `amplitude`, wherever that is finite. It follows from `key`.
  Value Jittered(Value x, Value amplitude, Value key) const;
  Value Amplitude(Value size, double steps, Type type) const;
  Value Hashed(Value x) const;
  Value IsExact(Value result) const;

  Builder& b_;
  Value draw_, noise_scale_;
};

}  // namespace hlorun
