#include "fuzz/scope.h"
#include "ir/patterns.h"

namespace hlorun::fuzz {
namespace {

// Other sizes for the same number of elements.
Dims Refactored(Dice& dice, int64_t count) {
  Dims dims(dice.Between(1, 4), 1);
  if (count == 0) dims[0] = 0;
  for (int64_t factor = 2; count > 1; ++factor) {
    for (; count % factor == 0; count /= factor) dims[dice.Below(std::ssize(dims))] *= factor;
  }
  return dims;
}

Dims SmallerThan(Dice& dice, Dims dims) {
  for (int64_t& size : dims)
    size =
        dice.OneIn(3) ? size : dice.Between(std::min<int64_t>(size, dice.OneIn(30) ? 0 : 1), size);
  return dims;
}

Operands Starts(Scope& s, int64_t rank) {
  const Type type = s.dice.IndexType();
  Operands starts;
  for (int64_t d = 0; d < rank; ++d) starts.push_back(s.Shaped(type));
  return starts;
}

Value Broadcast(Scope& s) {
  Value x = s.Any();
  Dims dims =
      Join(x->dims(), s.dice.Sizes(s.dice.Between(1, 2),
                                   std::max<int64_t>(2, s.most_elements / (x->shape.size() + 1))));
  Dims places = s.dice.Permutation(std::ssize(dims));
  if (s.dice.is_portable() || !s.dice.OneIn(4))
    std::sort(places.begin(), places.begin() + x->rank());
  return dims.size() > 6 ? nullptr
                         : s.b.Broadcast(x, Pick(dims, InversePermutation(places)),
                                         Pick(places, Sequence(x->rank())));
}

Value Reshape(Scope& s) {
  Value x = s.Any();
  return s.b.Reshape(x, Refactored(s.dice, x->shape.size()));
}

Value Transpose(Scope& s) {
  Value x = s.Any(IsAnyType, 2);
  return s.b.Transpose(x, s.dice.Permutation(x->rank()));
}

Value Reverse(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  return s.b.Reverse(x, s.dice.Subset(x->rank()));
}

Value Bitcast(Scope& s) {
  if (s.dice.is_portable()) return nullptr;
  Value x = s.Any([](Type type) { return BitWidth(type) >= 8; });
  Shape from(x->type(), x->dims()), to(x->type(), Refactored(s.dice, x->shape.size()));
  from.minor_to_major = s.dice.Permutation(from.rank());
  to.minor_to_major = s.dice.Permutation(to.rank());
  Value copy = s.b.Unary(Op::kCopy, x);
  copy->shape = from;
  Value bitcast = s.b.Make(Op::kBitcast, {copy}, NoAttrs(), to);
  bitcast->shape = to;
  return bitcast;
}

Value Slice(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  SliceAttrs attrs;
  for (const int64_t length : SmallerThan(s.dice, x->dims())) {
    const int64_t start = s.dice.Between(0, x->dims()[attrs.slice.size()] - length);
    attrs.slice.push_back({start, start + length, s.dice.OneIn(3) ? s.dice.Between(2, 5) : 1});
  }
  return s.b.Make(Op::kSlice, {x}, attrs);
}

Value Pad(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  PadAttrs attrs;
  for (const int64_t size : x->dims()) {
    const int64_t least = -std::min<int64_t>(size / 2, 3);
    attrs.padding.push_back(
        s.dice.OneIn(2)
            ? PadDim()
            : PadDim{s.dice.Between(least, 4), s.dice.Between(least, 4), s.dice.Of({0, 0, 1, 2})});
  }
  return s.b.Make(Op::kPad, {x, s.Shaped(x->type())}, attrs);
}

Value Concatenate(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  const int64_t d = s.dice.Below(x->rank());
  Operands pieces = {x};
  for (int64_t more = s.dice.Between(1, 3); more > 0; --more) {
    Dims dims = x->dims();
    if (s.dice.OneIn(2)) dims[d] = s.dice.Size(dims[d] + 1);
    pieces.push_back(s.Shaped(x->type(), dims));
  }
  return s.b.Concatenate(Pick(pieces, s.dice.Permutation(std::ssize(pieces))), d);
}

Value DynamicSlice(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  const Dims sizes = SmallerThan(s.dice, x->dims());
  return s.b.Make(Op::kDynamicSlice, Join(Operands{x}, Starts(s, x->rank())),
                  DynamicSliceAttrs{sizes});
}

// The update often comes from the very array that it overwrites.
Value DynamicUpdateSlice(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  const Dims sizes = SmallerThan(s.dice, x->dims());
  Value update = s.dice.OneIn(2)
                     ? s.Shaped(x->type(), sizes)
                     : s.b.Make(Op::kDynamicSlice, Join(Operands{x}, Starts(s, x->rank())),
                                DynamicSliceAttrs{sizes});
  return s.b.Make(Op::kDynamicUpdateSlice, Join(Operands{x, update}, Starts(s, x->rank())));
}

struct Indexing {
  IndexedDims dims;
  Dims slice, dense;
  Value indices = nullptr;
};

Indexing ChooseIndexing(Scope& s, const Dims& operand) {
  Indexing chosen{.slice = SmallerThan(s.dice, operand)};
  IndexedDims& dims = chosen.dims;
  const int64_t rank = std::ssize(operand);
  for (int64_t d = 0; d < rank; ++d) {
    if (s.dice.OneIn(2)) continue;
    (s.dice.OneIn(4) ? dims.operand_batching_dims : dims.collapsed_dims).push_back(d);
    chosen.slice[d] = 1;
  }
  for (const int64_t d : s.dice.Permutation(rank)) {
    if (!Contains(dims.operand_batching_dims, d) && !s.dice.OneIn(4))
      dims.start_index_map.push_back(d);
  }
  const Dims window = Pick(chosen.slice, dims.OperandWindowDims(rank)),
             paired = Pick(operand, dims.operand_batching_dims);
  const int64_t room =
      std::max<int64_t>(1, s.most_elements / (Product(window) * Product(paired) + 1));
  const Dims unordered = Join(paired, s.dice.Sizes(s.dice.Below(3), room)),
             places = s.dice.Permutation(std::ssize(unordered));
  const Dims batch = Pick(unordered, InversePermutation(places));

  Dims indices = batch;
  dims.index_vector_dim = s.dice.Between(0, std::ssize(batch));
  if (dims.start_index_map.size() != 1 || dims.index_vector_dim < std::ssize(batch) ||
      s.dice.OneIn(2)) {
    indices.insert(indices.begin() + dims.index_vector_dim, std::ssize(dims.start_index_map));
  }
  for (size_t i = 0; i < paired.size(); ++i)
    dims.indices_batching_dims.push_back(places[i] + (places[i] >= dims.index_vector_dim ? 1 : 0));
  chosen.indices = s.Shaped(s.dice.IndexType(), indices);

  chosen.dense.resize(batch.size() + window.size());
  dims.window_dims =
      Pick(s.dice.Permutation(std::ssize(chosen.dense)), Sequence(std::ssize(window)));
  std::ranges::sort(dims.window_dims);
  Place(chosen.dense, Join(dims.window_dims, OtherDims(std::ssize(chosen.dense), dims.window_dims)),
        Join(window, batch));
  return chosen;
}

Value Gather(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  if (x->shape.size() == 0) return nullptr;
  const Indexing indexing = ChooseIndexing(s, x->dims());
  return s.b.Make(Op::kGather, {x, indexing.indices}, GatherAttrs{indexing.dims, indexing.slice});
}

Value Scatter(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  if (x->shape.size() == 0) return nullptr;
  const Indexing indexing = ChooseIndexing(s, x->dims());
  Value updates = s.Shaped(x->type(), indexing.dense);
  if (s.dice.is_portable() || !s.dice.OneIn(4)) {
    Computation* combiner = MakeCombiner(s, x->type(), true);
    const bool is_sum = CombinerOp(*combiner) == Op::kAdd;
    return s.b.Make(
        Op::kScatter,
        {is_sum ? s.Summable(x) : x, indexing.indices, is_sum ? s.Summable(updates) : updates},
        ScatterAttrs{indexing.dims}, {}, {combiner});
  }
  const Shape first(x->type()), second(Type::kS32);
  Computation* both = s.b.Subcomputation(
      "both", {first, second, first, second},
      [](Builder& b, const Operands& p) { return b.Tuple({p[2], b.Subtract(p[3], p[1])}); });
  return s.b.Make(Op::kScatter,
                  {x, s.Shaped(second.type, x->dims()), indexing.indices, updates,
                   s.Shaped(second.type, indexing.dense)},
                  ScatterAttrs{indexing.dims}, {}, {both});
}

Value RandomBits(Scope& s) {
  if (!s.dice.OneIn(4)) return nullptr;
  const bool is_philox = s.dice.OneIn(2);
  Value state = s.Shaped(Type::kU64, {is_philox && s.dice.OneIn(2) ? 3 : 2});
  const Type type = s.dice.Of({Type::kU8, Type::kU16, Type::kU32, Type::kU64});
  const Shape result = Shape::Tuple({Shape(Type::kU64, state->dims()),
                                     Shape(type, s.dice.Sizes(s.dice.Below(4), s.most_elements))});
  return s.b.Make(Op::kRngBitGenerator, {state},
                  RngBitGeneratorAttrs{is_philox ? RngAlgorithm::kPhilox : RngAlgorithm::kThreeFry},
                  result);
}

}  // namespace

std::span<const Maker> MovementMakers() {
  static constexpr auto kMakers = std::to_array<Maker>(
      {Broadcast, Reshape, Reshape, Transpose, Transpose, Reverse, Bitcast, Slice, Pad, Concatenate,
       DynamicSlice, DynamicUpdateSlice, Gather, Scatter, RandomBits});
  return kMakers;
}

}  // namespace hlorun::fuzz
