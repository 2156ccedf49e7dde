#pragma once

#include <functional>

#include "codegen/kernel/elements/element.h"
#include "codegen/kernel/storage.h"

namespace hlorun::codegen {

// Gives any element of any elemental instruction of one computation, as an expression of its index.
// An index may be out of range, in which case the element is arbitrary.
class Evaluator {
 public:
  using ReadParameter = std::function<Element(const Instruction& parameter, const Exprs& index)>;

  Evaluator(Pool& pool, ReadParameter read) : pool_(pool), read_(std::move(read)) {}
  // Reads parameter n from the kernel's buffer n.
  explicit Evaluator(Pool& pool);

  Pool& pool() const { return pool_; }
  Element At(const Instruction& x, const Exprs& index);
  // Says what `x` is at whatever index it is asked for.
  void Define(const Instruction& x, const Element& value) { defined_[&x] = value; }

  // Where a dynamic slice or update of `sizes` starts in operand 0, clamped. The indices are the
  // operands from `first` on.
  Exprs ClampedStarts(const Instruction& x, int64_t first, const Dims& sizes);
  // Where a gather's or scatter's slice starts, not clamped, given an index into its dense array.
  Exprs SliceStarts(const IndexedDims& dims, const Instruction& indices, int64_t operand_rank,
                    const Exprs& dense_index);

 private:
  Element Compute(const Instruction& x, const Exprs& index);
  Element Padded(const Instruction& x, const Exprs& index);
  Element Concatenated(const Instruction& x, const Exprs& index);
  Element Gathered(const Instruction& x, const Exprs& index);

  Pool& pool_;
  ReadParameter read_;
  int64_t depth_ = 0;
  absl::flat_hash_map<const Instruction*, Element> defined_;
  absl::flat_hash_map<std::pair<const Instruction*, Exprs>, Element> known_;
};

// The results of a computation on scalars, such as a combiner or a comparator.
Elements Apply(Pool& pool, const Computation& computation, const Elements& arguments);

// The index in an array of sizes `to` of the element at `index` in one of sizes `from`.
Exprs ReshapeIndex(Pool& pool, const Exprs& index, const Dims& from, const Dims& to);

}  // namespace hlorun::codegen
