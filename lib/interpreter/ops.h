// The interpreter's ops, by the file that defines them. Each takes its instruction and the values
// of the operands.
#pragma once

#include <absl/functional/function_ref.h>

#include <complex>
#include <optional>
#include <span>
#include <vector>

#include "ir/host_state.h"
#include "ir/module.h"

namespace hlorun::interpreter {

using Values = std::span<const Literal>;
using Complex = std::complex<double>;

// elementwise.cc
Literal Elementwise(const Instruction& x, Values operands);
Literal Map(const Instruction& x, Values operands);
Literal Converted(const Literal& array, Type type);
Literal BitcastConverted(const Literal& array, const Shape& shape);

// data_movement.cc
Literal Iota(const Instruction& x);
Literal Broadcast(const Literal& array, const Dims& dims, const Dims& dimensions);
Literal Reverse(const Instruction& x, const Literal& array);
Literal Slice(const Instruction& x, const Literal& array);
Literal Bitcast(const Instruction& x, const Literal& array);
Literal DynamicSlice(const Instruction& x, Values operands);
Literal DynamicUpdateSlice(const Instruction& x, Values operands);
Literal Pad(const Instruction& x, Values operands);
Literal Concatenate(const Instruction& x, Values operands);
Literal Gather(const Instruction& x, Values operands);
Literal Scatter(const Instruction& x, Values operands);
Literal Block(const Literal& array, const Dims& start, const Dims& sizes);
void WriteBlock(Literal& array, const Dims& start, const Literal& block);

// reductions.cc
Literal Reduce(const Instruction& x, Values operands);
Literal ReduceWindow(const Instruction& x, Values operands);
Literal SelectAndScatter(const Instruction& x, Values operands);
Literal BatchNorm(const Instruction& x, Values operands);

// running_totals.cc
// Of a reduce-window. Empty if its windows are of another kind.
std::optional<Literal> RunningTotals(const Instruction& x, Values operands);

// sorting.cc
Literal Sort(const Instruction& x, Values operands);
// Of the op, or of the custom call with its comparator.
Literal TopK(const Instruction& x, const Literal& array);

// contractions.cc
Literal Dot(const DotAttrs& attrs, const Literal& lhs, const Literal& rhs, Type type);
Literal ScaledDot(const Instruction& x, Values operands);
Literal RaggedDot(const Instruction& x, Values operands);

// convolution.cc
enum class ConvolutionArray : uint8_t { kInput, kFilter, kOutput };
// Given two of a convolution's arrays, in that order, computes the third, of shape `result`: the
// convolution itself, or the gradient of its input or filter.
Literal Convolve(const ConvolutionAttrs& attrs, ConvolutionArray wanted, const Literal& first,
                 const Literal& second, const Shape& result);

// linear_algebra.cc
Literal Cholesky(const Instruction& x, const Literal& a);
Literal TriangularSolve(const TriangularSolveAttrs& attrs, const Literal& matrices,
                        const Literal& known);
Literal Fft(const Instruction& x, const Literal& array);

// matrices/batches.cc
// Of a call to kSolverTarget.
Literal CallSolver(const Instruction& x, Values operands);
// (below, diagonal, above, b) -> (x, info). With `is_perturbed`, pivots that would overflow are
// moved.
Literal TridiagonalSolve(Values operands, bool is_perturbed);

// devices.cc
Literal OnDevices(const Instruction& x, Values operands, HostState& host);

// random.cc
Literal RngBitGenerator(const Instruction& x, const Literal& state);
Literal Rng(const Instruction& x, Values operands, uint64_t seed, uint64_t& position);

}  // namespace hlorun::interpreter
