// The forms of fused computation that the code generators turn into kernels. Apart from its hero,
// if it has one, every op of a kernel is elemental.
#pragma once

#include <optional>

#include "ir/module.h"

namespace hlorun {

// Bounds compile time, and the depth of recursion over a kernel.
inline constexpr int64_t kLargestKernel = 400;

struct KernelShape {
  // The op that decides the loops, or null for a plain map. A reduction, dot or convolution may be
  // followed by elementwise ops and reshapes. Any other hero is the root.
  const Instruction* hero = nullptr;
  // The root, or the elements of a root tuple, which then all have the same number of elements.
  Operands results;
};

// Empty if `fused` has no such form.
std::optional<KernelShape> ShapeOfKernel(const Computation& fused);

inline bool LeadsKernel(Op op) {
  return Has(op, kReduces) || Has(op, kUpdatesInPlace) || op == Op::kConcatenate ||
         op == Op::kSort || op == Op::kTopK;
}
// Ops that a kernel computes one element at a time, wherever they are in it.
bool IsElementalOp(const Instruction& x);
bool IsHeroOp(const Instruction& x);
// What a kernel may hold besides its hero: those, its parameters, scalars and concatenations.
bool IsInnerOp(const Instruction& x);
// Each op between a value and the root may ask for it at other indices, and each is more code.
bool IsEvaluatedTooOften(const Computation& fused);
inline bool TakesEpilogue(const Instruction& hero) {
  return hero.Has(kReduces) && hero.shape.is_array();
}
// How many of its first operands an op updates in place.
int64_t UpdatedOperandCount(const Instruction& x);
// Whether each element of `x` reads `operand` at the same row-major position.
bool ReadsSamePosition(const Instruction& x, const Instruction& operand);

// The one dimension that a window moves along, if it leaves all the others alone.
std::optional<int64_t> LoneDimension(const Window& window);

// The radix of each pass of the CPU's transform kernel. Empty if the length has a large prime
// factor.
Dims KernelRadices(int64_t length);
// That kernel takes one dimension. It is a fusion of just the fft.
bool IsKernelFft(const Instruction& x);

// The entry, and the computations that it runs through loops, conditionals and calls.
std::vector<Computation*> SequentialComputations(const Module& module);

}  // namespace hlorun
