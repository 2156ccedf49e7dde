#include <cstring>

#include "interpreter/arrays.h"
#include "interpreter/ops.h"

namespace hlorun::interpreter {
namespace {

// The starts of a dynamic slice, moved as far as needed for the slice to fit.
Dims ClampedStarts(Values starts, const Dims& array, const Dims& slice) {
  Dims clamped;
  for (const Literal& start : starts) {
    for (int64_t i = 0; i < start.size(); ++i) {
      const size_t d = clamped.size();
      clamped.push_back(
          std::clamp<int64_t>(IndexValue(start.type(), start.Get(i)), 0, array[d] - slice[d]));
    }
  }
  return clamped;
}

// Where in the operand of a gather or scatter the slice for one index vector starts. `batch` is
// that vector's place among the indices.
Dims SliceStart(const IndexedDims& dims, const Literal& indices, const Dims& batch, int64_t rank) {
  Dims at(indices.shape().rank());
  Place(at, dims.IndicesBatchDims(indices.shape().rank()), batch);
  Dims start(rank);
  Place(start, dims.operand_batching_dims, Pick(at, dims.indices_batching_dims));
  for (int64_t i = 0; i < std::ssize(dims.start_index_map); ++i) {
    if (dims.index_vector_dim < std::ssize(at)) at[dims.index_vector_dim] = i;
    start[dims.start_index_map[i]] =
        IndexValue(indices.type(), indices.Get(Flatten(at, indices.dims())));
  }
  return start;
}

// Calls `visit(operand position, dense position)` for each element of each slice of a gather or
// scatter. `adjust` may move a slice's start, and returns whether to take the slice.
void ForEachIndexedElement(const IndexedDims& dims, const Dims& operand, const Literal& indices,
                           const Dims& dense, const auto& adjust, const auto& visit) {
  const Dims batch_dims = OtherDims(std::ssize(dense), dims.window_dims);
  const Dims window = Pick(dense, dims.window_dims);
  const Dims operand_strides =
      Pick(RowMajorStrides(operand), dims.OperandWindowDims(std::ssize(operand)));
  const Dims dense_strides = Pick(RowMajorStrides(dense), dims.window_dims);
  const Dims batch_strides = Pick(RowMajorStrides(dense), batch_dims);
  const auto offset = [](const Dims& index, const Dims& strides, int64_t base) {
    return std::inner_product(index.begin(), index.end(), strides.begin(), base);
  };
  ForEachIndex(Pick(dense, batch_dims), [&](const Dims& batch, int64_t) {
    Dims start = SliceStart(dims, indices, batch, std::ssize(operand));
    if (!adjust(start)) return;
    const int64_t operand_base = Flatten(start, operand),
                  dense_base = offset(batch, batch_strides, 0);
    ForEachIndex(window, [&](const Dims& within, int64_t) {
      visit(offset(within, operand_strides, operand_base),
            offset(within, dense_strides, dense_base));
    });
  });
}

// An operand that nothing else holds is updated in place.
Literal Writable(const Literal& operand) {
  return operand.shared_data().use_count() == 1 ? operand : operand.Clone();
}

}  // namespace

Literal Block(const Literal& array, const Dims& start, const Dims& sizes) {
  return CopyStrided(array, sizes, RowMajorStrides(array.dims()), Flatten(start, array.dims()));
}

void WriteBlock(Literal& array, const Dims& start, const Literal& block) {
  if (block.size() == 0) return;
  Dims rows = block.dims();
  const int64_t width = ByteWidth(array.type());
  const int64_t row_bytes = width * (rows.empty() ? 1 : std::exchange(rows.back(), 1));
  const int64_t base = Flatten(start, array.dims());
  ForEachIndex(rows, [&](const Dims& index, int64_t row) {
    std::memcpy(array.data() + (base + Flatten(index, array.dims())) * width,
                block.data() + row * row_bytes, row_bytes);
  });
}

Literal Iota(const Instruction& x) {
  const int64_t d = x.attrs<IotaAttrs>().dimension;
  Literal line(Shape(x.type(), {x.dims()[d]}));
  for (int64_t i = 0; i < line.size(); ++i) {
    line.Set(i, Convert(Type::kS64, x.type(), {static_cast<uint64_t>(i)}));
  }
  return Broadcast(line, x.dims(), {d});
}

Literal Broadcast(const Literal& array, const Dims& dims, const Dims& dimensions) {
  Dims strides(dims.size());
  const Dims own = RowMajorStrides(array.dims());
  for (size_t d = 0; d < own.size(); ++d)
    strides[dimensions[d]] = array.dims()[d] == 1 ? 0 : own[d];
  return CopyStrided(array, dims, strides, 0);
}

Literal Reverse(const Instruction& x, const Literal& array) {
  Dims strides = RowMajorStrides(x.dims());
  int64_t offset = 0;
  for (const int64_t d : x.dimensions()) {
    offset += (x.dims()[d] - 1) * strides[d];
    strides[d] = -strides[d];
  }
  return CopyStrided(array, x.dims(), strides, offset);
}

Literal Slice(const Instruction& x, const Literal& array) {
  Dims strides = RowMajorStrides(array.dims());
  int64_t offset = 0;
  for (int64_t d = 0; d < x.rank(); ++d) {
    const SliceDim& range = x.attrs<SliceAttrs>().slice[d];
    offset += range.start * strides[d];
    strides[d] *= x.dims()[d] > 1 ? range.stride : 0;
  }
  return CopyStrided(array, x.dims(), strides, offset);
}

Literal Bitcast(const Instruction& x, const Literal& array) {
  const Literal bytes = Transposed(array, x.operand(0)->shape.MajorToMinor());
  const Dims order = x.shape.MajorToMinor();
  return Transposed(BitcastConverted(bytes, Shape(x.type(), Pick(x.dims(), order))),
                    InversePermutation(order));
}

Literal DynamicSlice(const Instruction& x, Values operands) {
  return Block(operands[0], ClampedStarts(operands.subspan(1), operands[0].dims(), x.dims()),
               x.dims());
}

Literal DynamicUpdateSlice(const Instruction& x, Values operands) {
  Literal result = Writable(operands[0]);
  WriteBlock(result, ClampedStarts(operands.subspan(2), x.dims(), operands[1].dims()), operands[1]);
  return result;
}

Literal Pad(const Instruction& x, Values operands) {
  const std::vector<PadDim>& padding = x.attrs<PadAttrs>().padding;
  Literal result = Literal::Filled(x.shape, operands[1].Get(0));
  ForEachIndex(operands[0].dims(), [&](const Dims& index, int64_t from) {
    int64_t to = 0;
    for (int64_t d = 0; d < x.rank(); ++d) {
      const int64_t place = padding[d].low + index[d] * (padding[d].interior + 1);
      if (place < 0 || place >= x.dims()[d]) return;
      to = to * x.dims()[d] + place;
    }
    result.Set(to, operands[0].Get(from));
  });
  return result;
}

Literal Concatenate(const Instruction& x, Values operands) {
  Literal result(x.shape);
  const int64_t d = x.dimensions()[0];
  Dims start(x.rank());
  for (const Literal& piece : operands) {
    WriteBlock(result, start, piece);
    start[d] += piece.dims()[d];
  }
  return result;
}

Literal Gather(const Instruction& x, Values operands) {
  const GatherAttrs& attrs = x.attrs<GatherAttrs>();
  const Literal& array = operands[0];
  Literal result =
      Literal::Filled(x.shape, {});  // which stays so if there is nothing to gather from
  const auto clamp = [&](Dims& start) {
    for (size_t d = 0; d < start.size() && array.size() > 0; ++d) {
      start[d] = std::clamp<int64_t>(start[d], 0,
                                     array.dims()[d] - std::max<int64_t>(attrs.slice_sizes[d], 1));
    }
    return array.size() > 0;
  };
  ForEachIndexedElement(attrs.dims, array.dims(), operands[1], x.dims(), clamp,
                        [&](int64_t from, int64_t to) { result.Set(to, array.Get(from)); });
  return result;
}

// Updates are applied in the order of their indices. A slice that does not fit is skipped whole.
Literal Scatter(const Instruction& x, Values operands) {
  const IndexedDims& dims = x.attrs<ScatterAttrs>().dims;
  const size_t count = operands.size() / 2;
  const Values updates = operands.subspan(count + 1);
  const Dims& sizes = operands[0].dims();
  std::vector<Literal> results;
  for (const Literal& array : operands.first(count)) results.push_back(Writable(array));
  if (updates[0].size() == 0) return Literal::TupleUnlessSingle(std::move(results));

  Dims slice(sizes.size(), 1);
  Place(slice, dims.OperandWindowDims(std::ssize(sizes)),
        Pick(updates[0].dims(), dims.window_dims));
  const auto fits = [&](const Dims& start) {
    for (size_t d = 0; d < start.size(); ++d) {
      if (start[d] < 0 || start[d] > sizes[d] - slice[d]) return false;
    }
    return true;
  };
  ScalarFunction combine(*x.called[0]);
  std::vector<Scalar> arguments(2 * count);
  ForEachIndexedElement(dims, sizes, operands[count], updates[0].dims(), fits,
                        [&](int64_t to, int64_t from) {
                          for (size_t k = 0; k < count; ++k) {
                            arguments[k] = results[k].Get(to);
                            arguments[count + k] = updates[k].Get(from);
                          }
                          const std::span<const Scalar> combined = combine(arguments);
                          for (size_t k = 0; k < count; ++k) results[k].Set(to, combined[k]);
                        });
  return Literal::TupleUnlessSingle(std::move(results));
}

}  // namespace hlorun::interpreter
