#include "formats/proto/shapes.h"

#include <absl/strings/ascii.h>

#include "formats/proto/type_numbers.h"
#include "formats/reading/growth_guard.h"
#include "formats/reading/unknown_names.h"
#include "ir/limits.h"

namespace hlorun::proto {
namespace {

// XLA's enumerators are HLO's names of the types, in capitals.
Type TypeOf(schema::ElementType number, Location where) {
  static const auto kTypes = [] {
    std::array<std::optional<Type>, schema::ElementType_ARRAYSIZE> types;
    for (int i = 0; i < std::ssize(types); ++i)
      types[i] = TypeNamed(absl::AsciiStrToLower(schema::ElementType_Name(i)));
    types[schema::TUPLE] = Type::kTuple;
    types[schema::OPAQUE_TYPE] = Type::kOpaque;
    types[schema::BUFFER] = Type::kBuffer;
    return types;
  }();
  if (number == schema::PRIMITIVE_TYPE_INVALID)
    BadInput(where, "a shape or its element type is missing");
  if (!schema::ElementType_IsValid(number))
    BadInput(where, "unknown element type {}; {}", static_cast<int>(number), HintAbout("", {}));
  return kTypes[number].value();
}

void ReadLayout(const schema::Layout& layout, Shape& shape, Location where) {
  shape.minor_to_major = DimsOf(layout.minor_to_major());
  if (!shape.minor_to_major.empty() && !IsPermutation(shape.minor_to_major, shape.rank())) {
    BadInput(where, "layout {} does not list each dimension of {} once",
             ToString(shape.minor_to_major), ToString(shape));
  }
  LayoutDetails details{
      .tail_alignment = std::max<int64_t>(layout.tail_padding_alignment_in_elements(), 1),
      .element_bits = layout.element_size_in_bits(),
      .memory_space = layout.memory_space()};
  for (const schema::Layout::Tile& tile : layout.tiles()) {
    if (!tile.dimensions().empty()) details.tiles.push_back(DimsOf(tile.dimensions()));
  }
  if (std::ssize(shape.minor_to_major) == shape.rank()) shape.layout_details = std::move(details);
}

Shape ReadNested(const schema::Shape& message, Location where, int nesting) {
  if (nesting > kMaxNesting) BadInput(where, "nested more than {} levels deep", kMaxNesting);
  Shape shape(TypeOf(message.element_type(), where));
  if (shape.is_tuple() || shape.type == Type::kBuffer) {
    for (const schema::Shape& element : message.tuple_shapes())
      shape.elements.push_back(ReadNested(element, where, nesting + 1));
    if (!shape.is_tuple() && shape.elements.size() != 1)
      BadInput(where, "a buffer holds one shape");
  }
  if (!shape.is_array()) return shape;
  shape.dims = DimsOf(message.dimensions());
  RequireWithinLimits(shape.dims, where);
  for (int d = 0; d < shape.rank(); ++d) {
    const bool is_dynamic =
        d < message.is_dynamic_dimension_size() && message.is_dynamic_dimension(d);
    if (is_dynamic && shape.dims[d] == INT64_MIN) {
      shape.dims[d] = Shape::kUnbounded;
    } else if (shape.dims[d] < 0) {
      BadInput(where, "a dimension cannot have size {}", shape.dims[d]);
    } else if (is_dynamic) {
      shape.bounded_dims |= uint64_t{1} << d;
    }
  }
  ReadLayout(message.layout(), shape, where);
  return shape;
}

}  // namespace

Shape ReadShape(const schema::Shape& message, Location where) {
  return ReadNested(message, where, 1);
}

int32_t NumberOf(Type own) {
  if (own == Type::kTuple) return schema::TUPLE;
  if (own == Type::kOpaque) return schema::OPAQUE_TYPE;
  if (own == Type::kBuffer) return schema::BUFFER;
  schema::ElementType type{};
  Check(schema::ElementType_Parse(absl::AsciiStrToUpper(std::string(Name(own))), &type),
        "a literal has a type that XLA lacks");
  return type;
}

void WriteShape(const Shape& shape, schema::Shape& message) {
  message.set_element_type(static_cast<schema::ElementType>(NumberOf(shape.type)));
  for (const Shape& element : shape.elements) WriteShape(element, *message.add_tuple_shapes());
  if (!shape.is_array()) return;
  schema::Layout& layout = *message.mutable_layout();
  const LayoutDetails& details = *shape.layout_details;
  layout.set_tail_padding_alignment_in_elements(details.tail_alignment);
  layout.set_element_size_in_bits(details.element_bits);
  layout.set_memory_space(details.memory_space);
  for (const Dims& tile : details.tiles)
    layout.add_tiles()->mutable_dimensions()->Add(tile.begin(), tile.end());
  const Dims order = shape.MajorToMinor();
  for (int64_t d = 0; d < shape.rank(); ++d) {
    const bool is_unbounded = shape.dims[d] == Shape::kUnbounded;
    message.add_dimensions(is_unbounded ? INT64_MIN : shape.dims[d]);
    message.add_is_dynamic_dimension(is_unbounded || shape.IsBounded(d));
    layout.add_minor_to_major(order[shape.rank() - 1 - d]);
  }
}

}  // namespace hlorun::proto
