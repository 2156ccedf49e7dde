#include "ir/limits.h"
#include "ir/shape_rules/shape_rules.h"

namespace hlorun {
namespace {

// The starts are one scalar a dimension or, in old modules, a single vector.
void RequireStarts(const Instruction& x, int64_t first, const Shape& array) {
  const int64_t count = x.operand_count() - first;
  const bool as_vector = count == 1 && x.operand(first)->dims() == Dims{array.rank()};
  if (!as_vector) RequireOnePerDim(x, "start indices", count, array);
  for (int64_t i = first; i < x.operand_count(); ++i) {
    const Shape& start = x.operand(i)->shape;
    Require(IsInteger(start.type) && (as_vector || start.is_scalar()), x,
            "needs an integer scalar as operand {}, but has {}", i, start);
  }
}

void RequireFitsInside(const Instruction& x, std::string_view what, const Dims& sizes,
                       const Shape& array) {
  RequireOnePerDim(x, "slice dimensions", sizes.size(), array);
  for (int64_t d = 0; d < array.rank(); ++d) {
    Require(sizes[d] >= 0 && sizes[d] <= array.dims[d], x,
            "has {} of size {} in dimension {}, which does not fit {}", what, sizes[d], d, array);
  }
}

// Checks what gather and scatter have in common. Returns the dense array's dimensions, with
// those along a slice left at 0.
Dims CheckIndexedDims(const Instruction& x, const IndexedDims& dims, const Shape& operand,
                      const Shape& indices) {
  Require(IsInteger(indices.type), x, "needs integer indices, but has {}", indices);
  Require(dims.index_vector_dim >= 0 && dims.index_vector_dim <= indices.rank(), x,
          "has index_vector_dim={}, but its indices are {}", dims.index_vector_dim, indices);
  const int64_t vector_size =
      dims.index_vector_dim == indices.rank() ? 1 : indices.dims[dims.index_vector_dim];
  Require(vector_size == std::ssize(dims.start_index_map), x,
          "has index vectors of {} entries, but maps them to dimensions {}", vector_size,
          dims.start_index_map);
  RequireDimsOf(x, "indexed and batching dimensions",
                Join(dims.start_index_map, dims.operand_batching_dims), operand);
  RequireDimsOf(x, "collapsed and batching dimensions",
                Join(dims.collapsed_dims, dims.operand_batching_dims), operand);
  RequireDimsOf(x, "index batching dimensions", dims.indices_batching_dims, indices);
  Require(!Contains(dims.indices_batching_dims, dims.index_vector_dim), x,
          "has index_vector_dim={} among its batching dimensions", dims.index_vector_dim);
  const Dims operand_batch = Pick(operand.dims, dims.operand_batching_dims);
  const Dims indices_batch = Pick(indices.dims, dims.indices_batching_dims);
  Require(operand_batch == indices_batch, x,
          "has batching sizes {} in its operand, but {} in its indices", operand_batch,
          indices_batch);
  const size_t window_rank = dims.OperandWindowDims(operand.rank()).size();
  Require(dims.window_dims.size() == window_rank, x,
          "has window dimensions {}, but its slices of {} have {} dimensions", dims.window_dims,
          operand, window_rank);

  const Dims batch = Pick(indices.dims, dims.IndicesBatchDims(indices.rank()));
  Shape dense(operand.type, Dims(batch.size() + window_rank));
  Require(dense.rank() <= kMaxRank && std::ranges::is_sorted(dims.window_dims), x,
          "has window dimensions {}, which must ascend", dims.window_dims);
  Place(dense.dims, Sequence(std::ssize(batch)), batch);
  RequireDimsOf(x, "window dimensions", dims.window_dims, dense);
  Dims sizes(dense.rank());
  Place(sizes, OtherDims(dense.rank(), dims.window_dims), batch);
  return sizes;
}

}  // namespace

Shape InferIota(const Instruction& x) {
  RequireDimsOf(x, "iota_dimension", {x.attrs<IotaAttrs>().dimension}, DeclaredArray(x));
  return x.shape;
}

Shape InferBroadcast(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  RequireOnePerDim(x, "dimensions", x.dimensions().size(), operand);
  RequireDimsOf(x, "dimensions", x.dimensions(), DeclaredArray(x));
  for (int64_t d = 0; d < operand.rank(); ++d) {
    const int64_t target = x.dimensions()[d];
    Require(operand.dims[d] == x.dims()[target], x,
            "maps operand dimension {} (size {}) to result dimension {} (size {})", d,
            operand.dims[d], target, x.dims()[target]);
  }
  return Shape(operand.type, x.dims());
}

Shape InferReshape(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  Require(operand.size() == DeclaredArray(x).size(), x, "turns {} ({} elements) into {} ({})",
          operand, operand.size(), x.shape, x.shape.size());
  return Shape(operand.type, x.dims());
}

Shape InferBitcast(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  const int64_t from = operand.size() * BitWidth(operand.type);
  const int64_t to = DeclaredArray(x).size() * BitWidth(x.type());
  Require(from == to, x, "turns {} ({} bits) into {} ({})", operand, from, x.shape, to);
  return x.shape;
}

Shape InferTranspose(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  RequireOnePerDim(x, "dimensions", x.dimensions().size(), operand);
  RequireDimsOf(x, "dimensions", x.dimensions(), operand);
  return Shape(operand.type, Pick(operand.dims, x.dimensions()));
}

Shape InferReverse(const Instruction& x) {
  RequireDimsOf(x, "dimensions", x.dimensions(), ArrayOperand(x, 0));
  return Shape(x.operand(0)->type(), x.operand(0)->dims());
}

Shape InferSlice(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  const std::vector<SliceDim>& slice = x.attrs<SliceAttrs>().slice;
  RequireOnePerDim(x, "ranges", slice.size(), operand);
  Shape result(operand.type);
  for (const auto& [start, limit, stride] : slice) {
    const int64_t size = operand.dims[result.rank()];
    Require(start >= 0 && start <= limit && limit <= size && stride > 0 && stride <= kMaxElements,
            x, "takes [{}:{}:{}] from dimension {} of size {}", start, limit, stride, result.rank(),
            size);
    result.dims.push_back(CeilDiv(limit - start, stride));
  }
  return result;
}

Shape InferDynamicSlice(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  const Dims& sizes = x.attrs<DynamicSliceAttrs>().sizes;
  RequireStarts(x, 1, operand);
  RequireFitsInside(x, "a slice", sizes, operand);
  return Shape(operand.type, sizes);
}

Shape InferDynamicUpdateSlice(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  const Shape& update = ArrayOperand(x, 1);
  RequireOperandShape(x, 1, Shape(operand.type, update.dims));
  RequireStarts(x, 2, operand);
  RequireFitsInside(x, "an update", update.dims, operand);
  return Shape(operand.type, operand.dims);
}

Shape InferPad(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  const std::vector<PadDim>& padding = x.attrs<PadAttrs>().padding;
  RequireOperandShape(x, 1, Shape(operand.type));
  RequireOnePerDim(x, "paddings", padding.size(), operand);
  Shape result(operand.type);
  for (const auto& [low, high, interior] : padding) {
    const int64_t d = result.rank(), size = operand.dims[d];
    Require(interior >= 0 && size <= kMaxElements / (interior + 1), x,
            "has interior padding {} in dimension {}", interior, d);
    const int64_t padded = low + size + std::max<int64_t>(size - 1, 0) * interior + high;
    Require(padded >= 0, x, "leaves dimension {} with size {}", d, padded);
    result.dims.push_back(padded);
  }
  return result;
}

Shape InferConcatenate(const Instruction& x) {
  const Shape& first = ArrayOperand(x, 0);
  const int64_t d = SingleDimOf(x, x.dimensions(), first);
  Shape result(first.type, first.dims);
  int64_t total = 0;
  for (const Instruction* operand : x.operands) {
    if (operand->rank() == first.rank()) result.dims[d] = operand->dims()[d];
    Require(Compatible(operand->shape, result), x, "cannot join {} and {} along dimension {}",
            first, operand->shape, d);
    total = std::min(total + result.dims[d], 2 * kMaxElements);
  }
  result.dims[d] = total;
  return result;
}

Shape InferGather(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  const auto& [dims, slice_sizes, sorted] = x.attrs<GatherAttrs>();
  Shape result(operand.type, CheckIndexedDims(x, dims, operand, ArrayOperand(x, 1)));
  RequireFitsInside(x, "a slice", slice_sizes, operand);
  for (const int64_t d : Join(dims.collapsed_dims, dims.operand_batching_dims)) {
    Require(slice_sizes[d] <= 1, x, "drops dimension {}, where its slices have size {}", d,
            slice_sizes[d]);
  }
  Place(result.dims, dims.window_dims, Pick(slice_sizes, dims.OperandWindowDims(operand.rank())));
  return result;
}

Shape InferScatter(const Instruction& x) {
  Require(x.operand_count() % 2 == 1 && x.operand_count() >= 3, x,
          "takes N arrays, indices and N updates, but has {} operands", x.operand_count());
  const int64_t count = x.operand_count() / 2;
  const std::vector<Shape> arrays = SameSizeOperands(x, 0, count);
  const Shape updates = SameSizeOperands(x, count + 1, count)[0];
  const IndexedDims& dims = x.attrs<ScatterAttrs>().dims;
  Dims expected = CheckIndexedDims(x, dims, arrays[0], ArrayOperand(x, count));
  Require(expected.size() == updates.dims.size(), x, "needs updates of {} dimensions, but has {}",
          expected.size(), updates);
  const Dims window = Pick(updates.dims, dims.window_dims);
  Place(expected, dims.window_dims, window);
  for (int64_t i = 0; i < count; ++i) {
    RequireOperandShape(x, count + 1 + i, Shape(arrays[i].type, expected));
  }
  Dims slice_sizes(arrays[0].rank());
  Place(slice_sizes, dims.OperandWindowDims(arrays[0].rank()), window);
  RequireFitsInside(x, "an update", slice_sizes, arrays[0]);
  RequireCombiner(x, *x.called[0], arrays);
  return Shape::TupleUnlessSingle(arrays);
}

Shape InferGetDimensionSize(const Instruction& x) {
  SingleDimOf(x, x.dimensions(), ArrayOperand(x, 0));
  return Shape(Type::kS32);
}

Shape InferSetDimensionSize(const Instruction& x) {
  Shape result = ArrayOperand(x, 0);
  result.bounded_dims |= uint64_t{1} << SingleDimOf(x, x.dimensions(), result);
  RequireOperandShape(x, 1, Shape(Type::kS32));
  return result;
}

Shape InferDynamicReshape(const Instruction& x) {
  const Shape result = InferReshape(x);
  RequireOnePerDim(x, "sizes", x.operand_count() - 1, result);
  for (int64_t i = 1; i < x.operand_count(); ++i) RequireOperandShape(x, i, Shape(Type::kS32));
  return result;
}

}  // namespace hlorun
