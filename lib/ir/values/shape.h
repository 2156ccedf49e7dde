#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/values/dims.h"
#include "ir/values/type.h"
#include "support/indirect.h"

namespace hlorun {

// What follows ':' in a layout.
struct LayoutDetails {
  static constexpr int64_t kCombined = INT64_MIN;  // `*` in a tile

  std::vector<Dims> tiles;
  int64_t tail_alignment = 1;
  int64_t element_bits = 0;  // 0 for the type's own, in whole bytes
  int64_t memory_space = 0;
  std::string others;  // as text; none of them moves an element

  bool operator==(const LayoutDetails&) const = default;
};

// An array, a token, or a tuple of shapes. Values are always logical and row-major: the layout
// matters only to `bitcast`, and to which dimension the bias of a cuBLAS call runs along.
struct Shape {
  static constexpr int64_t kUnbounded = -1;  // the size of a `?` dimension

  Type type = Type::kTuple;
  Dims dims;
  std::vector<Shape> elements;  // of a tuple, or the one that a buffer holds
  Dims minor_to_major;          // empty when no layout was written
  Indirect<LayoutDetails> layout_details;
  uint64_t bounded_dims = 0;  // bit d is set for `<=dims[d]`

  Shape() = default;
  explicit Shape(Type element_type, Dims sizes = {}) : type(element_type), dims(std::move(sizes)) {}
  static Shape Tuple(std::vector<Shape> elements);
  // A lone shape stands for itself, as in the result of a variadic op.
  static Shape TupleUnlessSingle(std::vector<Shape> elements);

  bool is_array() const { return IsArrayType(type); }
  bool is_tuple() const { return type == Type::kTuple; }
  bool is_token() const { return type == Type::kToken; }
  bool is_scalar() const { return is_array() && dims.empty(); }
  int64_t rank() const { return std::ssize(dims); }
  int64_t size() const { return Product(dims); }
  int64_t bytes() const { return size() * ByteWidth(type); }

  // Of all leaves, as a CappedSum.
  int64_t TotalBytes() const;

  // The same dimensions and layout.
  Shape WithType(Type element_type) const;
  // Dimension numbers from the slowest-varying in memory to the fastest.
  Dims MajorToMinor() const;

  // Everything that is not a tuple, in order.
  std::vector<const Shape*> Leaves() const;
  int64_t LeafCount() const;

  template <typename Predicate>
  bool AnyPart(const Predicate& predicate) const {
    return predicate(*this) ||
           std::ranges::any_of(elements, [&](const Shape& e) { return e.AnyPart(predicate); });
  }
  bool HasUnboundedDims() const;
  bool HasBoundedDims() const {
    return AnyPart([](const Shape& part) { return part.bounded_dims != 0; });
  }
  bool IsBounded(int64_t d) const { return d < 64 && (bounded_dims >> d & 1) != 0; }

  bool operator==(const Shape&) const = default;
};

// Equal but for layouts and for which sizes are bounds.
bool Compatible(const Shape& a, const Shape& b);

std::string ToString(const Shape& shape);
std::string ToStringWithLayout(const Shape& shape);

// Whether rearranging `from` into `to` leaves every element where it is in memory.
bool ReshapeIsBitcast(const Shape& from, const Shape& to);
bool TransposeIsBitcast(const Shape& from, const Shape& to, const Dims& permutation);

// Whether a bitcast between the two gives what it would if neither had tiles.
bool TilesAreImmaterial(const Shape& from, const Shape& to);

// A run of dimensions on each side of a reshape that hold the same elements.
struct ReshapeGroup {
  Dims from, to;
};
// The finest such runs. Dimensions of size 1 are left out, and no size may be 0.
std::vector<ReshapeGroup> ReshapeGroups(const Dims& from, const Dims& to);

}  // namespace hlorun
