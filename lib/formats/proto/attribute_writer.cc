#include "formats/proto/attribute_fields.h"
#include "formats/proto/attributes.h"
#include "formats/proto/literals.h"
#include "formats/proto/shapes.h"
#include "formats/reading/text_forms.h"
#include "ir/patterns.h"

namespace hlorun::proto {
namespace {

using google::protobuf::FieldDescriptor;

// Stores what Map names.
struct FieldWriter {
  void operator()(std::string_view path, int64_t value) const {
    const auto [owner, field] = MutableFieldAt(message, path);
    const auto& by = *owner->GetReflection();
    if (field->is_repeated()) return by.AddInt64(owner, field, value);
    if (field->type() == FieldDescriptor::TYPE_BOOL) return by.SetBool(owner, field, value != 0);
    if (field->type() == FieldDescriptor::TYPE_INT64) return by.SetInt64(owner, field, value);
    by.SetInt32(owner, field, static_cast<int32_t>(value));
  }
  void operator()(std::string_view path, bool value) const {
    (*this)(path, static_cast<int64_t>(value));
  }
  void operator()(std::string_view path, float value) const {
    const auto [owner, field] = MutableFieldAt(message, path);
    owner->GetReflection()->SetFloat(owner, field, value);
  }
  void operator()(std::string_view path, const Dims& values) const {
    MutableFieldAt(message, path);  // XLA wants the messages on the way even for an empty list
    for (const int64_t value : values) (*this)(path, value);
  }
  void operator()(std::string_view path, Enum auto value, int first = 0) const {
    const auto [owner, field] = MutableFieldAt(message, path);
    const auto& by = *owner->GetReflection();
    if (field->type() == FieldDescriptor::TYPE_BYTES)
      return by.SetString(owner, field, std::string(SpellingOf(value)));
    if (field->is_repeated()) return by.AddEnumValue(owner, field, static_cast<int>(value));
    by.SetEnumValue(owner, field, static_cast<int>(value) + first);
  }
  void operator()(std::string_view path, const std::array<Precision, 2>& values) const {
    for (const Precision value : values) (*this)(path, value);
  }
  template <typename Item>
  void operator()(std::string_view path, std::vector<Item>& items) const {
    const auto [owner, field] = MutableFieldAt(message, path);
    for (Item& item : items) {
      const FieldWriter of_item{*owner->GetReflection()->AddMessage(owner, field)};
      Map(item, of_item);
    }
  }
  void Labels(const LabelPaths& paths, const Dims& labels) const {
    for (size_t i = 0; i < labels.size(); ++i)
      (*this)(fmt::format("convolution_dimension_numbers.{}", paths[std::min<size_t>(i, 2)]),
              labels[i]);
  }

  google::protobuf::Message& message;
};

void WriteCall(const CustomCallAttrs& call, schema::Instruction& message) {
  message.set_custom_call_target(Unescape(call.target));
  if (call.convolution.labels.input.empty()) message.clear_window();
  if (call.convolution.precision == PrecisionConfig()) message.clear_precision_config();
  message.set_constrain_layout(!call.operand_layouts.empty());
  for (const Shape& shape : call.operand_layouts)
    WriteShape(shape, *message.add_operand_shapes_with_layout());
}

void WriteCollective(const Instruction& x, const CollectiveAttrs& attrs,
                     schema::Instruction& message) {
  if (attrs.mode != GroupMode::kImplied || attrs.is_in_place)
    Unsupported(x.location, "this form of {} cannot be written as a proto", Name(x.op));
  message.set_channel_id(attrs.channel.value_or(0));
  for (const Dims& group :
       attrs.groups->IsEveryone() ? std::vector<Dims>() : attrs.groups->Listed())
    message.add_replica_groups()->mutable_replica_ids()->Add(group.begin(), group.end());
  for (const Dims& pair : attrs.source_target_pairs) {
    schema::SourceAndTarget& written = *message.add_source_target_pairs();
    written.set_source(pair[0]);
    written.set_target(pair[1]);
  }
}

}  // namespace

void WriteAttributes(const Instruction& x, schema::Instruction& message) {
  Attributes attributes = x.attributes;
  const FieldWriter writer{message};
  std::visit([&](auto& attrs) { Map(attrs, writer); }, attributes);
  if (x.Is(Op::kConstant)) WriteLiteral(ValueOfConstant(x), *message.mutable_literal(), x.shape);
  if (x.Is(Op::kOutfeed)) WriteShape(x.operand(0)->shape, *message.mutable_outfeed_shape());
  if (x.Is(Op::kCustomCall)) WriteCall(x.attrs<CustomCallAttrs>(), message);
  if (x.Has(kCollective)) WriteCollective(x, x.attrs<CollectiveAttrs>(), message);
  if (!x.Is(Op::kCompare)) return;
  const Ordering ordering = x.attrs<CompareAttrs>().ordering;
  if (ordering == Ordering::kWeak)
    message.set_comparison_order(std::string(SpellingOf(Order::kWeak)));
  if (ordering == Ordering::kTotal && IsFloat(x.operand(0)->type()))
    message.set_comparison_type(std::string(SpellingOf(ordering)));
}

}  // namespace hlorun::proto
