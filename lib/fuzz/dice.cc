#include "fuzz/dice.h"

#include <cmath>

namespace hlorun::fuzz {

Dims Dice::Permutation(int64_t rank) {
  Dims order = Sequence(rank);
  for (int64_t i = 1; i < rank; ++i) std::swap(order[i], order[Below(i + 1)]);
  return order;
}

Dims Dice::Subset(int64_t rank) {
  Dims chosen;
  std::ranges::copy_if(Sequence(rank), std::back_inserter(chosen),
                       [&](int64_t) { return OneIn(2); });
  return chosen;
}

int64_t Dice::Size(int64_t most) {
  if (OneIn(60)) return 0;
  const int64_t size = OneIn(2)   ? Between(1, 6)
                       : OneIn(2) ? (int64_t{8} << Below(5)) + Between(-1, 1)
                                  : Between(1, OneIn(4) ? most : 40);
  return size <= most ? size : Between(1, most);
}

Dims Dice::Sizes(int64_t rank, int64_t most_elements) {
  Dims sizes(rank);
  for (const int64_t d : Permutation(rank)) {
    sizes[d] = Size(most_elements);
    most_elements /= std::max<int64_t>(sizes[d], 1);
  }
  while (fills_ && rank > 0 && most_elements > 1) {
    const int64_t factor = Between(2, std::min<int64_t>(most_elements, 100));
    int64_t& size = sizes[Below(rank)];
    size = size == 0 ? 0 : size * factor - Below(2);
    most_elements /= factor;
  }
  return sizes;
}

Type Dice::AnyType() {
  using enum Type;
  if (OneIn(2)) return Of({kF32, kF32, kS32});
  if (is_portable_ || OneIn(2))
    return Of({kPred, kS8, kS16, kS64, kU8, kU16, kU32, kU64, kF16, kBF16, kF64, kC64});
  return static_cast<Type>(Below(static_cast<int64_t>(kToken)));
}

Type Dice::IndexType() {
  using enum Type;
  return OneIn(2) || is_portable_ ? kS32 : Of({kS8, kS64, kU8, kU32, kU64});
}

Scalar Dice::Float(Type type, bool is_wild) {
  if (is_wild && OneIn(4))
    return MakeScalar(type,
                      Of<double>({NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, -1, 0.5, 2.5, 3e9}));
  if (is_wild && !is_portable_ && OneIn(4)) return {random_() >> (64 - BitWidth(type))};
  return MakeScalar(type, static_cast<double>(Between(-5000, 5000)) / (OneIn(2) ? 1000 : 512));
}

Literal Dice::Values(const Shape& shape) {
  Literal array(shape);
  const Type type = shape.type;
  const bool is_wild = OneIn(2);
  for (int64_t i = 0; i < array.size(); ++i) {
    if (IsInexact(type)) {
      const uint64_t real = Float(PartType(type), is_wild).bits;
      array.Set(i, {real, IsComplex(type) ? Float(PartType(type), is_wild).bits : 0});
      continue;
    }
    const uint64_t wild = Of<uint64_t>(
        {static_cast<uint64_t>(MinInteger(type)), MaxInteger(type), random_(), UINT64_MAX});
    const uint64_t bits = type == Type::kPred   ? Below(2)
                          : is_wild && OneIn(3) ? wild
                                                : Between(-2, 12);
    array.Set(i, {static_cast<uint64_t>(WrapInteger(type, bits))});
  }
  return array;
}

}  // namespace hlorun::fuzz
