#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "ir/values/shape.h"

namespace hlorun {

// The bits of one element. Integers are extended to 64 bits by their signedness.
struct Scalar {
  uint64_t bits = 0;
  uint64_t imag_bits = 0;

  bool operator==(const Scalar&) const = default;
};

// An integer type takes `value` as it is, so it must be in range.
Scalar MakeScalar(Type type, std::complex<double> value);
std::complex<double> ToComplex(Type type, Scalar value);
inline double ToDouble(Type type, Scalar value) { return ToComplex(type, value).real(); }

// A value of any shape, row-major. Copies share their elements, so only the code that made a
// literal writes to it.
class Literal {
 public:
  Literal() = default;
  // The elements are uninitialized. The layout is dropped.
  explicit Literal(const Shape& shape);
  // An array or token whose elements are somebody else's memory, which may have any alignment.
  Literal(const Shape& shape, std::shared_ptr<std::byte> data)
      : shape_(shape.type, shape.dims), data_(std::move(data)) {}
  static Literal Tuple(std::vector<Literal> elements);
  static Literal TupleUnlessSingle(std::vector<Literal> elements);
  static Literal Filled(const Shape& shape, Scalar value);
  static Literal FromLeaves(const Shape& shape, std::span<const Literal> leaves) {
    return TakeLeaves(shape, leaves);
  }
  // The same from the front of `leaves`, which is advanced.
  static Literal TakeLeaves(const Shape& shape, std::span<const Literal>& leaves);

  const Shape& shape() const { return shape_; }
  Type type() const { return shape_.type; }
  const Dims& dims() const { return shape_.dims; }
  int64_t size() const { return shape_.size(); }
  const std::vector<Literal>& elements() const { return elements_; }
  std::vector<Literal> Leaves() const;
  static std::vector<Literal> LeavesOf(std::span<const Literal> values);

  std::byte* data() const { return data_.get(); }
  const std::shared_ptr<std::byte>& shared_data() const { return data_; }
  Scalar Get(int64_t position) const;
  void Set(int64_t position, Scalar value);

  // The same bytes under another shape.
  Literal ViewAs(const Shape& shape) const;
  Literal Clone() const;
  bool IsSplat() const;

  // Bit for bit.
  bool operator==(const Literal& other) const;

 private:
  Shape shape_;
  std::shared_ptr<std::byte> data_;
  std::vector<Literal> elements_;
};

// Result element i is source element offset + dot(i, strides): one routine for every strided view.
Literal CopyStrided(const Literal& source, const Dims& dims, const Dims& strides, int64_t offset);
Literal Transposed(const Literal& source, const Dims& permutation);

}  // namespace hlorun
