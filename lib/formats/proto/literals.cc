#include "formats/proto/literals.h"

#include <google/protobuf/descriptor.h>

#include <cstring>

#include "formats/proto/shapes.h"
#include "formats/proto/wire.h"
#include "formats/reading/spare_bits.h"
#include "ir/limits.h"

namespace hlorun::proto {
namespace {

using google::protobuf::FieldDescriptor;
using Pieces = std::vector<std::string_view>;

const FieldDescriptor& ElementsField(Type type) {
  return *schema::Literal::descriptor()->FindFieldByName(fmt::format("{}s", Name(type)));
}

bool HoldsVarints(Type type) {
  return type == Type::kPred || (IsInteger(type) && BitWidth(type) >= 32);
}

Shape InMemoryOrder(const Shape& shape) {
  return Shape(shape.type, Pick(shape.dims, shape.MajorToMinor()));
}

Scalar Extended(Type type, uint64_t bits) {
  return {static_cast<uint64_t>(WrapInteger(type, bits))};
}

class ArrayReader {
 public:
  ArrayReader(const LiteralReader& reader, const Shape& shape) : reader_(reader), shape_(shape) {
    if (!shape.is_array() || shape.HasUnboundedDims())
      BadInput(reader.where, "a literal cannot have shape {}", ToString(shape));
  }

  // These give the elements in the order in which they were stored.
  Literal FromBytes(const Pieces& pieces) const {
    RequireCount(TotalSize(pieces) == shape_.bytes());
    if (reader_.may_borrow && pieces.size() == 1 && !HasSpareBits(shape_.type)) {
      if (auto data = reader_.file.Borrow(pieces[0]))
        return {InMemoryOrder(shape_), std::move(data)};
    }
    Literal array(InMemoryOrder(shape_));
    for (std::byte* to = array.data(); const std::string_view piece : pieces)
      reader_.file.CopyOut(piece, std::exchange(to, to + piece.size()));
    NormalizeSpareBits(array);
    return array;
  }

  Literal FromVarints(const Pieces& pieces) const {
    constexpr int64_t kElementsPerRelease = 1 << 20;
    const int64_t size = shape_.size();
    RequireCount(TotalSize(pieces) >= size);
    Literal array(InMemoryOrder(shape_));
    int64_t count = 0;
    for (const std::string_view piece : pieces) {
      for (std::string_view rest = piece; !rest.empty();) {
        const std::optional<uint64_t> value = TakeVarint(rest);
        if (!value) RefuseDamaged(reader_.where);
        RequireCount(count < size);
        array.Set(count++, Extended(shape_.type, *value));
        if (count % kElementsPerRelease == 0) reader_.file.Release({piece.begin(), rest.begin()});
      }
      reader_.file.Release(piece);
    }
    RequireCount(count == size);
    return array;
  }

  // Several to a byte, from the low bit.
  Literal FromPackedBits(std::string_view bytes, int bits) const {
    Literal array(InMemoryOrder(shape_));
    for (int64_t i = 0, size = array.size(); i < size; ++i) {
      const unsigned byte = static_cast<uint8_t>(bytes[i * bits / 8]);
      array.Set(i, Extended(shape_.type, byte >> (i * bits % 8) & ((1 << bits) - 1)));
    }
    return array;
  }

  // Row-major, and cut to its dynamic sizes if there are any.
  Literal Logical(const Literal& stored, const Dims& sizes) const {
    Literal array = Transposed(stored, InversePermutation(shape_.MajorToMinor()));
    if (sizes.empty() || sizes == shape_.dims) return array;
    if (!std::ranges::equal(sizes, shape_.dims,
                            [](int64_t n, int64_t most) { return n >= 0 && n <= most; }))
      BadInput(reader_.where, "{} cannot have the sizes {}", ToString(shape_), ToString(sizes));
    return CopyStrided(array, sizes, RowMajorStrides(shape_.dims), 0);
  }

 private:
  static int64_t TotalSize(const Pieces& pieces) {
    int64_t size = 0;
    for (const std::string_view piece : pieces) size += std::ssize(piece);
    return size;
  }

  void RequireCount(bool is_right) const {
    if (!is_right)
      BadInput(reader_.where, "a literal of {} does not hold {} elements", ToString(shape_),
               shape_.size());
  }

  const LiteralReader& reader_;
  const Shape& shape_;
};

Shape ParseShape(std::string_view bytes, Location where) {
  schema::Shape message;
  Parse(bytes, message, where);
  return ReadShape(message, where);
}

// An element of a tuple may leave its shape to the tuple.
Literal ReadNested(const LiteralReader& reader, std::string_view message, const Shape* known,
                   int nesting) {
  const Location where = reader.where;
  if (nesting > kMaxNesting) BadInput(where, "nested more than {} levels deep", kMaxNesting);
  const Pieces shapes = ValuesOf(message, schema::Literal::kShapeFieldNumber, where);
  const Shape shape = shapes.empty() && known != nullptr
                          ? *known
                          : ParseShape(shapes.empty() ? "" : shapes.back(), where);
  if (shape.is_token()) return Literal(shape);
  if (shape.is_tuple()) {
    const Pieces parts = ValuesOf(message, schema::Literal::kTupleLiteralsFieldNumber, where);
    if (parts.size() != shape.elements.size())
      BadInput(where, "a literal of {} holds {} elements", ToString(shape), parts.size());
    std::vector<Literal> elements;
    for (const std::string_view part : parts)
      elements.push_back(ReadNested(reader, part, &shape.elements[elements.size()], nesting + 1));
    return Literal::Tuple(std::move(elements));
  }
  Dims sizes;
  for (std::string_view packed :
       ValuesOf(message, schema::Literal::kDynamicSizesFieldNumber, where)) {
    while (const std::optional<uint64_t> size = TakeVarint(packed))
      sizes.push_back(static_cast<int32_t>(*size));
  }
  const ArrayReader array(reader, shape);
  const Pieces pieces = ValuesOf(message, ElementsField(shape.type).number(), where);
  return array.Logical(
      HoldsVarints(shape.type) ? array.FromVarints(pieces) : array.FromBytes(pieces), sizes);
}

std::string_view Take(std::string_view& bytes, uint64_t size, Location where) {
  if (size > bytes.size()) RefuseDamaged(where);
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

template <typename Number>
Number TakeLittleEndian(std::string_view& bytes, Location where) {
  Number number{};
  const std::string_view taken = Take(bytes, sizeof(number), where);
  std::memcpy(&number, taken.data(), taken.size());
  return number;
}

Literal TakeFramedLeaf(const LiteralReader& reader, const Shape& shape, std::string_view& bytes) {
  if (shape.is_token()) return Literal(shape);
  const ArrayReader array(reader, shape);
  Dims sizes(shape.bounded_dims != 0 ? shape.rank() : 0);
  for (int64_t& size : sizes) size = TakeLittleEndian<int32_t>(bytes, reader.where);
  const int bits = shape.type == Type::kPred ? 1 : BitWidth(shape.type);
  const Literal stored =
      bits <= 4
          ? array.FromPackedBits(Take(bytes, CeilDiv(shape.size() * bits, 8), reader.where), bits)
          : array.FromBytes({Take(bytes, shape.bytes(), reader.where)});
  return array.Logical(stored, sizes);
}

template <typename Number>
void AddAll(const Literal& array, google::protobuf::RepeatedField<Number>& field) {
  field.Resize(static_cast<int>(array.shape().bytes() / sizeof(Number)), {});
  if (!field.empty()) std::memcpy(field.mutable_data(), array.data(), array.shape().bytes());
}

}  // namespace

Literal LiteralReader::Read(std::string_view literal_message) const {
  return ReadNested(*this, literal_message, nullptr, 1);
}

Literal LiteralReader::ReadFramed(std::string_view bytes) const {
  const auto shape_size = TakeLittleEndian<uint64_t>(bytes, where);
  const Shape shape = ParseShape(Take(bytes, shape_size, where), where);
  std::vector<Literal> leaves;
  for (const Shape* leaf : shape.Leaves()) leaves.push_back(TakeFramedLeaf(*this, *leaf, bytes));
  if (!bytes.empty()) RefuseDamaged(where);
  return Literal::FromLeaves(shape, leaves);
}

void WriteLiteral(const Literal& value, schema::Literal& message, const Shape& shape) {
  WriteShape(shape, *message.mutable_shape());
  for (size_t i = 0; i < value.elements().size(); ++i)
    WriteLiteral(value.elements()[i], *message.add_tuple_literals(), shape.elements[i]);
  if (!shape.is_array()) return;
  const Literal literal =
      IsIdentity(shape.MajorToMinor()) ? value : Transposed(value, shape.MajorToMinor());
  switch (literal.type()) {
    case Type::kPred: return AddAll(literal, *message.mutable_preds());
    case Type::kS32: return AddAll(literal, *message.mutable_s32s());
    case Type::kS64: return AddAll(literal, *message.mutable_s64s());
    case Type::kU32: return AddAll(literal, *message.mutable_u32s());
    case Type::kU64: return AddAll(literal, *message.mutable_u64s());
    case Type::kF32: return AddAll(literal, *message.mutable_f32s());
    case Type::kF64: return AddAll(literal, *message.mutable_f64s());
    case Type::kC64: return AddAll(literal, *message.mutable_c64s());
    case Type::kC128: return AddAll(literal, *message.mutable_c128s());
    default: break;
  }
  std::string bytes(reinterpret_cast<const char*>(literal.data()), literal.shape().bytes());
  if (const int bits = BitWidth(literal.type()); bits < 8) {
    for (char& byte : bytes) byte = static_cast<char>(byte & ((1 << bits) - 1));
  }
  message.GetReflection()->SetString(&message, &ElementsField(literal.type()), std::move(bytes));
}

}  // namespace hlorun::proto
