// The calls that the GPU backend hands to NVIDIA's libraries as they stand. conv-rewriter
// and gemm-rewriter bring other forms to these, and op-expander expands whatever is left.
#pragma once

#include "ir/builder.h"

namespace hlorun {

// Our own call for cuFFT's inverse transform, which is not scaled, along all dimensions of a
// complex array but the first. A real result has the parts of each element side by side.
inline constexpr std::string_view kInverseFftTarget = "__hlorun$inverse_fft";

bool IsLibraryCall(const Instruction& x);

// Whether cuDNN convolves arrays of this type.
inline bool IsLibraryFloat(Type type) { return type >= Type::kF16 && type <= Type::kF64; }
bool IsMatmulType(Type operands, Type result);
// Whether the fp8 units, where there are any, multiply these.
bool IsFp8MatmulType(Type lhs, Type rhs, Type result);
// The tensor cores want each row of a matrix to start at a multiple of this.
inline constexpr int64_t kMatmulAlignmentBytes = 16;
// No shorter sum of s8 products overflows, so it cannot matter whether the library wraps.
inline constexpr int64_t kLongestIntegerSum = (1 << 17) - kMatmulAlignmentBytes;

// The labels of a packed NCHW or NHWC array of this rank.
Dims PackedLabels(int64_t rank, bool has_features_last);

// The plain HLO of a call that its library turns out to refuse.
Instruction* ExpandLibraryCall(Builder& b, const Instruction& x);

}  // namespace hlorun
