#include "interpreter/arrays.h"
#include "interpreter/ops.h"

namespace hlorun::interpreter {
namespace {

// A dot's operands as batches of matrices: lhs [batch, rows, depth] and rhs [batch, depth,
// columns].
template <typename Number>
struct Matrices {
  Matrices(const DotAttrs& attrs, const Literal& left, const Literal& right, Type type,
           const Dims& rhs_groups = {}) {
    const Dims lhs_free = attrs.LhsFree(left.shape().rank());
    const Dims rhs_paired = Join(rhs_groups, attrs.rhs_batch, attrs.rhs_contracting);
    const Dims rhs_free = OtherDims(right.shape().rank(), rhs_paired);
    const auto arranged = [&](const Literal& array, const Dims& order) {
      return ToNumbers<Number>(Converted(Transposed(array, order), FactorType(array.type(), type)));
    };
    lhs_order = Join(attrs.lhs_batch, lhs_free, attrs.lhs_contracting);
    lhs = arranged(left, lhs_order);
    rhs = arranged(right, Join(rhs_paired, rhs_free));
    result_dims =
        Join(Pick(left.dims(), Join(attrs.lhs_batch, lhs_free)), Pick(right.dims(), rhs_free));
    batches = Product(Pick(left.dims(), attrs.lhs_batch));
    rows = Product(Pick(left.dims(), lhs_free));
    depth = Product(Pick(left.dims(), attrs.lhs_contracting));
    columns = Product(Pick(right.dims(), rhs_free));
  }

  // Adds one element of lhs, times its row of rhs in `group`, to a row of the result.
  void AddProducts(int64_t row, int64_t k, int64_t group, Number* sums) const {
    const Number factor = lhs[row * depth + k];
    const Number* others = rhs.data() + ((group * batches + row / rows) * depth + k) * columns;
    for (int64_t column = 0; column < columns; ++column) sums[column] += factor * others[column];
  }

  std::vector<Number> lhs, rhs;
  Dims lhs_order, result_dims;
  int64_t batches, rows, depth, columns;
};

// The group that holds the lhs element at `index`, or -1 if it lies past the last group. The group
// sizes are one vector, or one for each index of the dimensions before the ragged one.
int64_t GroupOf(const RaggedDotAttrs& attrs, const Literal& sizes, const Dims& index) {
  const int64_t ragged = attrs.lhs_ragged[0], groups = sizes.dims().back();
  const Dims& contracting = attrs.dot.lhs_contracting;
  Dims at = Pick(index, Join(attrs.dot.lhs_batch, Contains(contracting, ragged)
                                                      ? contracting
                                                      : attrs.dot.LhsFree(std::ssize(index))));
  at.resize(sizes.shape().rank());
  at.back() = 0;
  uint64_t end = 0;  // which wraps, as any integer does
  for (int64_t group = 0; group < groups; ++group) {
    end += IndexValue(sizes.type(), sizes.Get(Flatten(at, sizes.dims()) + group));
    if (index[ragged] < static_cast<int64_t>(end)) return group;
  }
  return -1;
}

}  // namespace

Literal Dot(const DotAttrs& attrs, const Literal& lhs, const Literal& rhs, Type type) {
  return WithNumberType(type, [&]<typename Number>(Number) {
    const Matrices<Number> m(attrs, lhs, rhs, type);
    std::vector<Number> sums(Product(m.result_dims));
    ParallelFor(m.batches * m.rows, m.depth * m.columns / 8, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        for (int64_t k = 0; k < m.depth; ++k)
          m.AddProducts(row, k, 0, sums.data() + row * m.columns);
      }
    });
    return FromNumbers(Shape(type, m.result_dims), sums);
  });
}

Literal ScaledDot(const Instruction& x, Values operands) {
  const auto scaled = [](const Literal& array, const Literal& scales) {
    std::vector<double> values = ToNumbers<double>(array);
    ForEachIndex(array.dims(), [&](Dims index, int64_t at) {
      if (scales.dims().empty()) return;
      for (size_t d = 0; d < index.size(); ++d) index[d] /= array.dims()[d] / scales.dims()[d];
      values[at] *= ToDouble(scales.type(), scales.Get(Flatten(index, scales.dims())));
    });
    return FromNumbers(Shape(Type::kF64, array.dims()), values);
  };
  return Dot(x.attrs<DotAttrs>(), scaled(operands[0], operands[2]),
             scaled(operands[1], operands[3]), x.type());
}

Literal RaggedDot(const Instruction& x, Values operands) {
  const RaggedDotAttrs& attrs = x.attrs<RaggedDotAttrs>();
  const int64_t ragged = attrs.lhs_ragged[0];
  if (Contains(attrs.dot.lhs_batch, ragged))
    return Dot(attrs.dot, operands[0], operands[1], x.type());
  // Along a contracting dimension each group has its own result; along a free one, its own rhs.
  const bool splits_result = Contains(attrs.dot.lhs_contracting, ragged);
  return WithNumberType(x.type(), [&]<typename Number>(Number) {
    const Matrices<Number> m(attrs.dot, operands[0], operands[1], x.type(), attrs.rhs_group);
    std::vector<Number> sums(x.shape.size());
    const Dims back = InversePermutation(m.lhs_order);
    ForEachIndex(Pick(operands[0].dims(), m.lhs_order), [&](const Dims& index, int64_t at) {
      const int64_t group = GroupOf(attrs, operands[2], Pick(index, back)), row = at / m.depth;
      if (group < 0) return;
      const int64_t result_row = (splits_result ? group * m.batches * m.rows : 0) + row;
      m.AddProducts(row, at % m.depth, splits_result ? 0 : group,
                    sums.data() + result_row * m.columns);
    });
    return FromNumbers(x.shape, sums);
  });
}

}  // namespace hlorun::interpreter
