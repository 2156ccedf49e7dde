// The attributes that affect an op's value. Each struct lists its fields once, in Fields(), which
// both the parser and the printer walk. A field is optional unless marked kRequired.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/attributes/collectives.h"
#include "ir/attributes/custom_call.h"
#include "ir/attributes/products.h"
#include "ir/values/literal.h"

namespace hlorun {

enum class Direction : uint8_t { kEq, kNe, kLt, kLe, kGt, kGe };
constexpr auto Spellings(Direction) { return Spelled("EQ", "NE", "LT", "LE", "GT", "GE"); }

// In the weak order of floats, the zeros are equal, and so are all NaNs, which come last.
enum class Ordering : uint8_t { kOfType, kFloat, kTotal, kSigned, kUnsigned, kWeak };
constexpr auto Spellings(Ordering) {
  return Spelled("DEFAULT", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED", "WEAK");
}

// What newer XLA writes in place of an Ordering.
enum class Order : uint8_t { kPartial, kTotal, kWeak };
constexpr auto Spellings(Order) { return Spelled("PARTIAL", "TOTAL", "WEAK"); }
constexpr Ordering OrderingOf(Order order) {
  return std::array{Ordering::kOfType, Ordering::kTotal, Ordering::kWeak}[static_cast<int>(order)];
}

enum class FusionKind : uint8_t { kLoop, kInput, kOutput, kCustom };
constexpr auto Spellings(FusionKind) { return Spelled("kLoop", "kInput", "kOutput", "kCustom"); }

enum class FftKind : uint8_t { kFft, kIfft, kRfft, kIrfft };
constexpr auto Spellings(FftKind) { return Spelled("FFT", "IFFT", "RFFT", "IRFFT"); }

enum class Distribution : uint8_t { kUniform, kNormal };
constexpr auto Spellings(Distribution) { return Spelled("rng_uniform", "rng_normal"); }

enum class RngAlgorithm : uint8_t { kDefault, kThreeFry, kPhilox };
constexpr auto Spellings(RngAlgorithm) {
  return Spelled("rng_default", "rng_three_fry", "rng_philox");
}

struct PadDim {
  int64_t low = 0;
  int64_t high = 0;
  int64_t interior = 0;
  bool operator==(const PadDim&) const = default;
};

struct SliceDim {
  int64_t start = 0;
  int64_t limit = 0;
  int64_t stride = 1;
  bool operator==(const SliceDim&) const = default;
};

struct NoAttrs {
  static void Fields(auto&, auto&&) {}
  bool operator==(const NoAttrs&) const = default;
};

// These two are written in place of operands, so they have no fields.
struct ParameterAttrs {
  int64_t number = 0;
  static void Fields(auto&, auto&&) {}
  bool operator==(const ParameterAttrs&) const = default;
};

struct ConstantAttrs {
  Literal value;
  bool elided = false;  // a dump wrote `{...}`, and there is no value
  static void Fields(auto&, auto&&) {}
  bool operator==(const ConstantAttrs&) const = default;
};

struct IndexAttrs {
  int64_t index = 0;
  static void Fields(auto& self, auto&& visit) { visit("index", self.index, kRequired); }
  bool operator==(const IndexAttrs&) const = default;
};

struct IotaAttrs {
  int64_t dimension = 0;
  static void Fields(auto& self, auto&& visit) {
    visit("iota_dimension", self.dimension, kRequired);
  }
  bool operator==(const IotaAttrs&) const = default;
};

struct DimsAttrs {
  Dims dimensions;
  static void Fields(auto& self, auto&& visit) { visit("dimensions", self.dimensions, kRequired); }
  bool operator==(const DimsAttrs&) const = default;
};

struct OptionalDimsAttrs {
  Dims dimensions;
  static void Fields(auto& self, auto&& visit) { visit("dimensions", self.dimensions); }
  bool operator==(const OptionalDimsAttrs&) const = default;
};

// What a fusion is to the code generators, as told by its hero.
enum class KernelKind : uint8_t {
  kNone,  // no kernel can be made of it, or that has yet to be decided
  kMap,
  kReduction,  // of a reduce, reduce-window, dot or convolution
  kScatter,
  kSliceUpdate,
  kConcatenation,
  kSort,
  kTopK,
  kFft,
  kAttention,  // two dots, and what happens to each row of scores between them
  kSiblings,   // reductions of one array, each a fusion, that share a pass over it
  kRows,       // a row kernel, whose stages are fusions of the other kinds
};

struct KernelForm {
  KernelKind kind = KernelKind::kNone;
  int64_t rows = 1;  // the most that a row kernel can be cut into
  bool operator==(const KernelForm&) const = default;
};

struct FusionAttrs {
  FusionKind kind = FusionKind::kLoop;
  std::vector<Alias> aliases = {};
  KernelForm kernel = {};  // not a field: LowerToKernels decides it, last of all
  static void Fields(auto& self, auto&& visit) {
    visit("kind", self.kind, kRequired);
    visit("output_to_operand_aliasing", self.aliases);
  }
  bool operator==(const FusionAttrs&) const = default;
};

struct CompareAttrs {
  Direction direction = Direction::kEq;
  Ordering ordering = Ordering::kOfType;
  static void Fields(auto& self, auto&& visit) {
    visit("direction", self.direction, kRequired);
    // Every XLA reads `type`, which cannot say that an order is weak.
    visit(self.ordering == Ordering::kWeak ? "order" : "type", self.ordering);
  }
  bool operator==(const CompareAttrs&) const = default;
};

struct ReducePrecisionAttrs {
  int64_t exponent_bits = 0;
  int64_t mantissa_bits = 0;
  static void Fields(auto& self, auto&& visit) {
    visit("exponent_bits", self.exponent_bits, kRequired);
    visit("mantissa_bits", self.mantissa_bits, kRequired);
  }
  bool operator==(const ReducePrecisionAttrs&) const = default;
};

struct SliceAttrs {
  std::vector<SliceDim> slice;
  static void Fields(auto& self, auto&& visit) { visit("slice", self.slice, kRequired); }
  bool operator==(const SliceAttrs&) const = default;
};

struct DynamicSliceAttrs {
  Dims sizes;
  static void Fields(auto& self, auto&& visit) {
    visit("dynamic_slice_sizes", self.sizes, kRequired);
  }
  bool operator==(const DynamicSliceAttrs&) const = default;
};

struct PadAttrs {
  std::vector<PadDim> padding;
  static void Fields(auto& self, auto&& visit) { visit("padding", self.padding); }
  bool operator==(const PadAttrs&) const = default;
};

// How gather and scatter pair a dense array (gather's result, scatter's updates) with the operand.
struct IndexedDims {
  Dims window_dims;            // of the dense array: those that run along a slice
  Dims collapsed_dims;         // of the operand: those where a slice has no dimension
  Dims start_index_map;        // the operand dimension that each entry of an index vector starts
  Dims operand_batching_dims;  // of the operand: each follows...
  Dims indices_batching_dims;  // ...this dimension of the indices
  int64_t index_vector_dim = 0;

  // The operand dimension that each of window_dims runs along.
  Dims OperandWindowDims(int64_t operand_rank) const {
    return OtherDims(operand_rank, Join(collapsed_dims, operand_batching_dims));
  }
  // The dimensions of the indices that pick an index vector.
  Dims IndicesBatchDims(int64_t indices_rank) const {
    return OtherDims(indices_rank, {index_vector_dim});
  }
  bool operator==(const IndexedDims&) const = default;
};

struct GatherAttrs {
  IndexedDims dims;
  Dims slice_sizes;
  bool indices_are_sorted = false;
  static void Fields(auto& self, auto&& visit) {
    visit("offset_dims", self.dims.window_dims, kRequired);
    visit("collapsed_slice_dims", self.dims.collapsed_dims, kRequired);
    visit("start_index_map", self.dims.start_index_map, kRequired);
    visit("operand_batching_dims", self.dims.operand_batching_dims);
    visit("start_indices_batching_dims", self.dims.indices_batching_dims);
    visit("index_vector_dim", self.dims.index_vector_dim, kRequired);
    visit("slice_sizes", self.slice_sizes, kRequired);
    visit("indices_are_sorted", self.indices_are_sorted);
  }
  bool operator==(const GatherAttrs&) const = default;
};

struct ScatterAttrs {
  IndexedDims dims;
  bool indices_are_sorted = false;
  bool unique_indices = false;
  static void Fields(auto& self, auto&& visit) {
    visit("update_window_dims", self.dims.window_dims, kRequired);
    visit("inserted_window_dims", self.dims.collapsed_dims, kRequired);
    visit("scatter_dims_to_operand_dims", self.dims.start_index_map, kRequired);
    visit("input_batching_dims", self.dims.operand_batching_dims);
    visit("scatter_indices_batching_dims", self.dims.indices_batching_dims);
    visit("index_vector_dim", self.dims.index_vector_dim, kRequired);
    visit("indices_are_sorted", self.indices_are_sorted);
    visit("unique_indices", self.unique_indices);
  }
  bool operator==(const ScatterAttrs&) const = default;
};

struct WindowAttrs {
  Window window;
  static void Fields(auto& self, auto&& visit) { visit("window", self.window); }
  bool operator==(const WindowAttrs&) const = default;
};

struct ScanAttrs {
  Dims dimensions;
  int64_t carry_count = 0;
  bool is_reverse = false;
  static void Fields(auto& self, auto&& visit) {
    visit("dimensions", self.dimensions, kRequired);
    visit("num_carries", self.carry_count, kRequired);
    visit("is_reverse", self.is_reverse);
  }
  bool operator==(const ScanAttrs&) const = default;
};

struct SortAttrs {
  Dims dimensions;
  bool is_stable = false;
  static void Fields(auto& self, auto&& visit) {
    visit("dimensions", self.dimensions, kRequired);
    visit("is_stable", self.is_stable);
  }
  bool operator==(const SortAttrs&) const = default;
};

struct TopKAttrs {
  int64_t k = 0;
  bool largest = true;
  static void Fields(auto& self, auto&& visit) {
    visit("k", self.k, kRequired);
    visit("largest", self.largest);
  }
  bool operator==(const TopKAttrs&) const = default;
};

struct BatchNormAttrs {
  float epsilon = 0;
  int64_t feature_index = 0;
  static void Fields(auto& self, auto&& visit) {
    visit("epsilon", self.epsilon, kRequired);
    visit("feature_index", self.feature_index, kRequired);
  }
  bool operator==(const BatchNormAttrs&) const = default;
};

struct CholeskyAttrs {
  bool lower = false;
  static void Fields(auto& self, auto&& visit) { visit("lower", self.lower); }
  bool operator==(const CholeskyAttrs&) const = default;
};

struct TriangularSolveAttrs {
  bool left_side = false;
  bool lower = false;
  bool unit_diagonal = false;
  MatrixTranspose transpose_a = MatrixTranspose::kNone;
  static void Fields(auto& self, auto&& visit) {
    visit("left_side", self.left_side);
    visit("lower", self.lower);
    visit("unit_diagonal", self.unit_diagonal);
    visit("transpose_a", self.transpose_a);
  }
  bool operator==(const TriangularSolveAttrs&) const = default;
};

struct FftAttrs {
  FftKind kind = FftKind::kFft;
  Dims lengths;
  static void Fields(auto& self, auto&& visit) {
    visit("fft_type", self.kind, kRequired);
    visit("fft_length", self.lengths, kRequired);
  }
  bool operator==(const FftAttrs&) const = default;
};

struct RngAttrs {
  Distribution distribution = Distribution::kUniform;
  static void Fields(auto& self, auto&& visit) {
    visit("distribution", self.distribution, kRequired);
  }
  bool operator==(const RngAttrs&) const = default;
};

struct RngBitGeneratorAttrs {
  RngAlgorithm algorithm = RngAlgorithm::kDefault;
  static void Fields(auto& self, auto&& visit) { visit("algorithm", self.algorithm, kRequired); }
  bool operator==(const RngBitGeneratorAttrs&) const = default;
};

struct RngStateAttrs {
  int64_t delta = 0;
  static void Fields(auto& self, auto&& visit) { visit("delta", self.delta, kRequired); }
  bool operator==(const RngStateAttrs&) const = default;
};

using Attributes =
    std::variant<NoAttrs, ParameterAttrs, ConstantAttrs, IndexAttrs, IotaAttrs, DimsAttrs,
                 OptionalDimsAttrs, FusionAttrs, CompareAttrs, ReducePrecisionAttrs, SliceAttrs,
                 DynamicSliceAttrs, PadAttrs, GatherAttrs, ScatterAttrs, WindowAttrs, ScanAttrs,
                 SortAttrs, TopKAttrs, BatchNormAttrs, DotAttrs, RaggedDotAttrs, ConvolutionAttrs,
                 CustomCallAttrs, CholeskyAttrs, TriangularSolveAttrs, FftAttrs, RngAttrs,
                 RngBitGeneratorAttrs, RngStateAttrs, CollectiveAttrs, OnDevicesAttrs>;

}  // namespace hlorun
