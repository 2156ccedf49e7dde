// A computation being generated: the arrays that it has so far, and ways to get more.
#pragma once

#include "fuzz/dice.h"
#include "ir/builder.h"

namespace hlorun::fuzz {

using Value = Instruction*;

class Scope {
 public:
  // Only the entry has `arguments`, which grow as it makes up parameters.
  Scope(Dice& dice, Builder& b, int64_t most_elements, int64_t depth,
        std::vector<Literal>* arguments = nullptr)
      : dice(dice), b(b), most_elements(most_elements), depth(depth), arguments_(arguments) {}

  // Adds random ops.
  void Grow(int64_t steps);
  // Makes the arrays of `x` available to later ops.
  void Keep(Value x);
  const Operands& arrays() const { return arrays_; }

  // Some array, most often a recent one.
  Value Any();
  // One that also is of a type that `takes`, and has at least this rank.
  Value Any(bool (*takes)(Type), int64_t least_rank = 0);
  // One of this shape: an array that is there, one made out of another, or a new one.
  Value Shaped(const Shape& shape);
  Value Shaped(Type type, const Dims& dims = {}) { return Shaped(Shape(type, dims)); }

  // These hide what backends may differ in: the bits of a NaN, and the order of a float sum.
  Value WithoutNan(Value x);
  Value Summable(Value x);
  Value Convert(Value x, Type type);
  // An instruction given as text, whose operands are p0, p1 and so on, in order.
  Value Parsed(std::string_view instruction, const Operands& operands);

  Dice& dice;
  Builder& b;
  const int64_t most_elements;
  const int64_t depth;        // of calls
  bool communicates = false;  // whether every device comes here, so that it may hold collectives

 private:
  Value Fresh(const Shape& shape);
  Value Resized(Value x, const Dims& dims);

  std::vector<Literal>* arguments_;
  Operands arrays_;
};

// Each adds one op, with whatever its operands need, and returns it, or null if it gave up.
using Maker = Value (*)(Scope&);
std::span<const Maker> ElementwiseMakers();
std::span<const Maker> MovementMakers();
std::span<const Maker> ReductionMakers();
std::span<const Maker> ControlMakers();
std::span<const Maker> CollectiveMakers();
// Those of ReductionMakers that take linear time in the interpreter.
std::span<const Maker> LineMakers();
std::span<const Maker> LargeMakers();
// Library calls, dynamic shapes, and other forms that one pass or expander is there for.
std::span<const Maker> RareMakers();
// Transforms and factorizations, whose results are approximate.
std::span<const Maker> NumericalMakers();
Value MakeApproximate(Scope& s);
Value MakeAttention(Scope& s);
Value MakeMatrixProduct(Scope& s);

// (a, b) -> a value of their type, the same in any order of terms unless `may_be_ordered`.
Computation* MakeCombiner(Scope& s, Type type, bool may_be_ordered);

inline bool IsAnyType(Type) { return true; }
inline bool IsOrdered(Type type) { return !IsComplex(type); }

}  // namespace hlorun::fuzz
