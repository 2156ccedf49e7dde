#include "ir/values/literal.h"

#include <cstring>

#include "support/error.h"
#include "support/memory.h"

namespace hlorun {
namespace {

// Calls `visit` with a value of an unsigned type that is `bytes` wide.
auto WithWord(int64_t bytes, const auto& visit) {
  switch (bytes) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

template <typename Word>
Word WordAt(const std::byte* words, int64_t position) {
  Word word;
  std::memcpy(&word, words + position * int64_t{sizeof(Word)}, sizeof(Word));
  return word;
}

}  // namespace

Scalar MakeScalar(Type type, std::complex<double> value) {
  if (IsComplex(type)) {
    return {EncodeFloat(PartType(type), value.real()), EncodeFloat(PartType(type), value.imag())};
  }
  if (IsFloat(type)) return {EncodeFloat(type, value.real())};
  return {static_cast<uint64_t>(WrapInteger(type, static_cast<int64_t>(value.real())))};
}

std::complex<double> ToComplex(Type type, Scalar value) {
  if (IsComplex(type)) {
    return {DecodeFloat(PartType(type), value.bits), DecodeFloat(PartType(type), value.imag_bits)};
  }
  if (IsFloat(type)) return DecodeFloat(type, value.bits);
  return IsSigned(type) ? static_cast<double>(static_cast<int64_t>(value.bits))
                        : static_cast<double>(value.bits);
}

Literal::Literal(const Shape& shape) : shape_(shape.type, shape.dims) {
  if (shape.is_array()) data_ = AllocateBytes(shape.bytes());
  for (const Shape& element : shape.elements) {
    shape_.elements.push_back(elements_.emplace_back(element).shape());
  }
}

Literal Literal::Tuple(std::vector<Literal> elements) {
  Literal tuple;
  for (const Literal& element : elements) tuple.shape_.elements.push_back(element.shape());
  tuple.elements_ = std::move(elements);
  return tuple;
}

Literal Literal::TupleUnlessSingle(std::vector<Literal> elements) {
  return elements.size() == 1 ? elements[0] : Tuple(std::move(elements));
}

Literal Literal::Filled(const Shape& shape, Scalar value) {
  Literal literal(shape);
  for (Literal& leaf : literal.Leaves()) {
    if (!leaf.shape().is_array()) continue;
    for (int64_t i = 0, size = leaf.size(); i < size; ++i) leaf.Set(i, value);
  }
  return literal;
}

Literal Literal::TakeLeaves(const Shape& shape, std::span<const Literal>& leaves) {
  if (!shape.is_tuple()) {
    Literal leaf = leaves.front();
    leaves = leaves.subspan(1);
    return leaf;
  }
  std::vector<Literal> elements;
  for (const Shape& element : shape.elements) elements.push_back(TakeLeaves(element, leaves));
  return Tuple(std::move(elements));
}

std::vector<Literal> Literal::Leaves() const {
  return shape_.is_tuple() ? LeavesOf(elements_) : std::vector{*this};
}

std::vector<Literal> Literal::LeavesOf(std::span<const Literal> values) {
  std::vector<Literal> leaves;
  for (const Literal& value : values) leaves = Join(std::move(leaves), value.Leaves());
  return leaves;
}

Scalar Literal::Get(int64_t position) const {
  return WithWord(ByteWidth(PartType(type())), [&]<typename Word>(Word) -> Scalar {
    if (IsComplex(type()))
      return {WordAt<Word>(data(), 2 * position), WordAt<Word>(data(), 2 * position + 1)};
    if (!IsSigned(type())) return {WordAt<Word>(data(), position)};
    return {static_cast<uint64_t>(WordAt<std::make_signed_t<Word>>(data(), position))};
  });
}

void Literal::Set(int64_t position, Scalar value) {
  WithWord(ByteWidth(PartType(type())), [&]<typename Word>(Word) {
    auto* words = reinterpret_cast<Word*>(data());
    if (IsComplex(type())) {
      position *= 2;
      words[position + 1] = static_cast<Word>(value.imag_bits);
    }
    words[position] = static_cast<Word>(value.bits);
  });
}

Literal Literal::ViewAs(const Shape& shape) const {
  Check(shape.bytes() == shape_.bytes(), "a view has another size than its literal");
  Literal view = *this;
  view.shape_ = Shape(shape.type, shape.dims);
  return view;
}

Literal Literal::Clone() const {
  Literal copy = *this;
  for (Literal& element : copy.elements_) element = element.Clone();
  if (!shape_.is_array()) return copy;
  copy.data_ = AllocateBytes(shape_.bytes());
  std::memcpy(copy.data(), data(), shape_.bytes());
  return copy;
}

bool Literal::IsSplat() const {
  if (!shape_.is_array() || size() == 0) return false;
  const int64_t width = ByteWidth(type());
  return std::memcmp(data(), data() + width, shape_.bytes() - width) == 0;
}

bool Literal::operator==(const Literal& other) const {
  if (shape_ != other.shape_) return false;
  if (!shape_.is_array()) return elements_ == other.elements_;
  return data() == other.data() || std::memcmp(data(), other.data(), shape_.bytes()) == 0;
}

Literal CopyStrided(const Literal& source, const Dims& dims, const Dims& strides, int64_t offset) {
  Literal result(Shape(source.type(), dims));
  if (result.size() == 0) return result;
  const int64_t row = dims.empty() ? 1 : dims.back();
  const int64_t step = dims.empty() ? 0 : strides.back();
  const Dims rows(dims.begin(), dims.end() - (dims.empty() ? 0 : 1));
  const auto copy = [&]<typename Word>(Word) {
    auto* to = reinterpret_cast<Word*>(result.data());
    const std::byte* from = source.data();
    Dims index(rows.size());
    do {
      const int64_t first = std::inner_product(index.begin(), index.end(), strides.begin(), offset);
      for (int64_t i = 0; i < row; ++i) *to++ = WordAt<Word>(from, first + i * step);
    } while (NextIndex(index, rows));
  };
  if (source.type() == Type::kC128) {
    copy(Scalar{});
  } else {
    WithWord(ByteWidth(source.type()), copy);
  }
  return result;
}

Literal Transposed(const Literal& source, const Dims& permutation) {
  if (IsIdentity(permutation)) return source;
  return CopyStrided(source, Pick(source.dims(), permutation),
                     Pick(RowMajorStrides(source.dims()), permutation), 0);
}

}  // namespace hlorun
