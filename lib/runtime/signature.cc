#include "runtime/signature.h"

#include "support/error.h"

namespace hlorun {
namespace {

Literal Padded(const Literal& array, const Shape& bounds) {
  Literal padded = Literal::Filled(bounds, {});
  for (int64_t i = 0; i < array.size(); ++i)
    padded.Set(Flatten(Unflatten(i, array.dims()), bounds.dims), array.Get(i));
  return padded;
}

}  // namespace

bool FitsShape(const Shape& value, const Shape& declared) {
  if (value.type != declared.type || value.rank() != declared.rank()) return false;
  for (int64_t d = 0; d < value.rank(); ++d) {
    if (declared.IsBounded(d)
            ? value.dims[d] > declared.dims[d]
            : value.dims[d] != declared.dims[d] && declared.dims[d] != Shape::kUnbounded)
      return false;
  }
  return std::ranges::equal(value.elements, declared.elements, FitsShape);
}

std::vector<Literal> PadArguments(std::span<const Shape> declared,
                                  std::span<const Literal> arguments) {
  std::vector<Literal> padded, sizes;
  for (const Shape& shape : declared) {
    std::vector<Literal> leaves = arguments[padded.size()].Leaves();
    for (size_t i = 0; const Shape* bounds : shape.Leaves()) {
      Literal& leaf = leaves[i++];
      for (int64_t d = 0; d < bounds->rank(); ++d) {
        if (bounds->IsBounded(d))
          sizes.push_back(
              Literal::Filled(Shape(Type::kS32), {static_cast<uint64_t>(leaf.dims()[d])}));
      }
      if (leaf.dims() != bounds->dims) leaf = Padded(leaf, *bounds);
    }
    padded.push_back(Literal::FromLeaves(shape, leaves));
  }
  return Join(std::move(padded), sizes);
}

Literal TrimResult(const Shape& declared, const Literal& result) {
  if (!declared.HasBoundedDims()) return result;
  std::vector<Literal> leaves = result.elements()[0].Leaves();
  for (size_t i = 0, next_size = 1; const Shape* bounds : declared.Leaves()) {
    Dims dims = bounds->dims;
    for (int64_t d = 0; d < bounds->rank(); ++d) {
      if (bounds->IsBounded(d))
        dims[d] = static_cast<int64_t>(result.elements()[next_size++].Get(0).bits);
    }
    Literal& leaf = leaves[i++];
    if (dims != bounds->dims) leaf = CopyStrided(leaf, dims, RowMajorStrides(bounds->dims), 0);
  }
  return Literal::FromLeaves(declared, leaves);
}

}  // namespace hlorun
