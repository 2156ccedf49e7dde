// Expansions of rare ops into common ones, by the file that holds them. Each returns the value
// that replaces `x`, which may use other rare ops. The interpreter evaluates the op itself, and
// that is what checks the expansion.
#pragma once

#include "ir/builder.h"
#include "ir/custom_call.h"

namespace hlorun::expanders {

using Value = Builder::Value;

// asynchronous.cc
// Null for an op that is no step of an asynchronous one.
Value Synchronous(Builder& b, const Instruction& x);

// bits.cc
Value Bitcast(Builder& b, const Instruction& x);
Value BitcastConvert(Builder& b, const Instruction& x);

// combiners.cc
// Of a map, reduce, reduce-window, sort or scatter. Null if a kernel can hold its computation.
Value WithPlainCombiner(Builder& b, const Instruction& x);

// reductions.cc
Value BatchNorm(Builder& b, const Instruction& x);
Value Scan(Builder& b, const Instruction& x);
// Of the op, or of the custom call with its comparator.
Value TopKBySorting(Builder& b, const Instruction& x);

// running_totals.cc
// Of a reduce-window. Null if it makes no running totals, or has the form that kernels take.
Value RunningTotals(Builder& b, const Instruction& x);

// select_and_scatter.cc
Value SelectAndScatter(Builder& b, const Instruction& x);

// linear_algebra.cc
Value Cholesky(Builder& b, const Instruction& x);
Value TriangularSolve(Builder& b, const Instruction& x);
// Of a call to the solver orgqr.
Value HouseholderProduct(Builder& b, const Instruction& x);
Value ScaledDot(Builder& b, const Instruction& x);

// ragged_dot.cc
Value RaggedDot(Builder& b, const Instruction& x);

// fft.cc
Value Fft(Builder& b, const Instruction& x);
// By one-dimensional transforms of any kind, along the last dimension.
Value FftByDimensions(Builder& b, const Instruction& x);
// By what cuFFT does in one call, and without touching its input: see kInverseFftTarget.
Value FftByLibraryForms(Builder& b, const Instruction& x, const CallRegistry& calls);
// Of a call to that target.
Value InverseFftCall(Builder& b, const Instruction& x);
// Of one dimension, by many short transforms: each line is folded into a matrix that is near
// square.
Value FftAsMatrix(Builder& b, const Instruction& x);
int64_t RowsOfFoldedLine(int64_t length);

// random.cc
// Of two u32 words each.
Operands ThreeFry(Builder& b, Operands keys, const Operands& counters);
Value Rng(Builder& b, const Instruction& x);
Value RngBitGenerator(Builder& b, const Instruction& x);

}  // namespace hlorun::expanders
