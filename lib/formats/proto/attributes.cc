#include "formats/proto/attributes.h"

#include <google/protobuf/reflection.h>

#include "formats/proto/attribute_fields.h"
#include "formats/proto/shapes.h"
#include "formats/reading/checks.h"
#include "formats/reading/replica_groups.h"
#include "formats/reading/text_forms.h"
#include "formats/reading/unknown_names.h"

namespace hlorun::proto {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

[[noreturn]] void RefuseValue(const Instruction& x, std::string_view what, std::string_view value) {
  BadInput(x.location, "{} has the unknown {} '{}'; {}", Name(x.op), what, value,
           HintAbout(value, {}));
}

template <Enum E>
E Named(const Instruction& x, const std::string& name, std::string_view what) {
  const std::optional<E> value = SpelledAs<E>(name);
  if (!value) RefuseValue(x, what, Escape(name));
  return *value;
}

template <Enum E>
E Numbered(const Instruction& x, int64_t number, std::string_view what, int first = 0) {
  if (number < first || number - first >= std::ssize(Spellings(E())))
    RefuseValue(x, what, fmt::to_string(number));
  return static_cast<E>(number - first);
}

// Fills in what Map names.
struct FieldReader {
  void operator()(std::string_view path, int64_t& value) const {
    const auto [owner, field] = FieldAt(message, path);
    const auto& by = *owner->GetReflection();
    if (field->is_repeated() && by.FieldSize(*owner, field) != 1)
      BadInput(x.location, "{} needs one dimension", Name(x.op));
    value = field->is_repeated()                           ? by.GetRepeatedInt64(*owner, field, 0)
            : field->type() == FieldDescriptor::TYPE_INT32 ? by.GetInt32(*owner, field)
            : field->type() == FieldDescriptor::TYPE_BOOL
                ? static_cast<int64_t>(by.GetBool(*owner, field))
                : by.GetInt64(*owner, field);
  }
  void operator()(std::string_view path, bool& value) const {
    const auto [owner, field] = FieldAt(message, path);
    value = owner->GetReflection()->GetBool(*owner, field);
  }
  void operator()(std::string_view path, float& value) const {
    const auto [owner, field] = FieldAt(message, path);
    value = owner->GetReflection()->GetFloat(*owner, field);
  }
  void operator()(std::string_view path, Dims& values) const {
    const auto [owner, field] = FieldAt(message, path);
    values = DimsOf(owner->GetReflection()->GetRepeatedFieldRef<int64_t>(*owner, field));
  }
  template <Enum E>
  void operator()(std::string_view path, E& value, int first = 0) const {
    const auto [owner, field] = FieldAt(message, path);
    const auto& by = *owner->GetReflection();
    value = field->type() == FieldDescriptor::TYPE_BYTES
                ? Named<E>(x, by.GetString(*owner, field), field->name())
                : Numbered<E>(x, by.GetEnumValue(*owner, field), field->name(), first);
  }
  void operator()(std::string_view path, std::array<Precision, 2>& values) const {
    const auto [owner, field] = FieldAt(message, path);
    const auto& by = *owner->GetReflection();
    for (int i = 0; i < std::min(by.FieldSize(*owner, field), 2); ++i)
      values[i] = Numbered<Precision>(x, by.GetRepeatedEnumValue(*owner, field, i), field->name());
  }
  template <typename Item>
  void operator()(std::string_view path, std::vector<Item>& items) const {
    const auto [owner, field] = FieldAt(message, path);
    for (int i = 0; i < owner->GetReflection()->FieldSize(*owner, field); ++i) {
      const FieldReader of_item{owner->GetReflection()->GetRepeatedMessage(*owner, field, i), x};
      Map(items.emplace_back(), of_item);
    }
  }
  void Labels(const LabelPaths& paths, Dims& labels) const {
    const auto& instruction = static_cast<const schema::Instruction&>(message);
    if (!instruction.has_convolution_dimension_numbers()) return;
    const FieldReader numbers{instruction.convolution_dimension_numbers(), x};
    numbers(paths[2], labels);
    labels.insert(labels.begin(), 2, 0);
    for (const size_t i : {0, 1}) numbers(paths[i], labels[i]);
  }

  const Message& message;
  const Instruction& x;
};

// What Map leaves out, and the limits.
class AttributeFinisher {
 public:
  AttributeFinisher(const schema::Instruction& message, const Instruction& x)
      : m_(message), x_(x) {}

  void operator()(auto&) const {}
  void operator()(ConstantAttrs& attrs) const { attrs.elided = true; }
  void operator()(PadAttrs& attrs) const { RequireWithinLimits(attrs.padding, x_.location); }
  void operator()(WindowAttrs& attrs) const { RequireWithinLimits(attrs.window, x_.location); }
  void operator()(DotAttrs&) const { RequireDense(); }
  void operator()(RaggedDotAttrs&) const { RequireDense(); }

  void operator()(CompareAttrs& attrs) const {
    if (!m_.comparison_order().empty()) {
      attrs.ordering = OrderingOf(Named<Order>(x_, m_.comparison_order(), "order"));
    } else if (!m_.comparison_type().empty()) {
      attrs.ordering = Named<Ordering>(x_, m_.comparison_type(), "type");
    }
    // A proto also states the order that the type has anyway.
    const bool compares_floats = !x_.operands.empty() && IsFloat(x_.operand(0)->type());
    if (!compares_floats || attrs.ordering == Ordering::kFloat) attrs.ordering = Ordering::kOfType;
  }

  void operator()(ConvolutionAttrs& attrs) const {
    RequireDense();
    RequireWithinLimits(attrs.window, x_.location);
    if (m_.has_convolution_dimension_numbers()) RequireSpellable(attrs.labels, x_.location);
    for (int64_t* groups : {&attrs.feature_groups, &attrs.batch_groups})
      *groups = std::max<int64_t>(*groups, 1);
    ApplyKind(Numbered<ConvolutionKind>(x_, m_.conv_kind(), "convolution_kind"), attrs.window);
  }

  void operator()(CustomCallAttrs& attrs) const {
    attrs.target = Escape(m_.custom_call_target());
    (*this)(attrs.convolution);
    if (attrs.api == CallApi::kUnspecified) attrs.api = CallApi::kOriginal;
    for (const schema::Shape& shape : m_.operand_shapes_with_layout())
      attrs.operand_layouts.push_back(ReadShape(shape, x_.location));
  }

  void operator()(CollectiveAttrs& attrs) const {
    if (m_.channel_id() > 0) attrs.channel = m_.channel_id();
    attrs.groups = ReadGroups();
    for (const schema::SourceAndTarget& pair : m_.source_target_pairs())
      attrs.source_target_pairs.push_back({pair.source(), pair.target()});
    RequireValidPairs(attrs.source_target_pairs, x_.location);
  }

 private:
  void RequireDense() const {
    for (const auto& [name, sides] : {std::pair("sparsity_config", &m_.sparsity_config()),
                                      {"block_scaling_config", &m_.block_scaling_config()}}) {
      if (sides->has_lhs() || sides->has_rhs())
        Unsupported(x_.location, "{} with {} is not supported", Name(x_.op), name);
    }
  }

  ReplicaGroups ReadGroups() const {
    if (m_.has_iota_collective_device_list()) {
      const schema::IotaGroups& iota = m_.iota_collective_device_list();
      return IotaGroups(iota.num_replica_groups(), iota.num_devices_per_group(),
                        {DimsOf(iota.iota_reshape_dims()), DimsOf(iota.iota_transpose_perm())},
                        x_.location);
    }
    if (m_.has_mesh_axes_replica_group_list())
      return ReadMeshGroups(m_.mesh_axes_replica_group_list());
    std::vector<Dims> groups;
    for (const schema::Group& group : m_.has_collective_device_list()
                                          ? m_.collective_device_list().replica_groups()
                                          : m_.replica_groups())
      groups.push_back(DimsOf(group.replica_ids()));
    return ListedGroups(std::move(groups), x_.location);
  }

  ReplicaGroups ReadMeshGroups(const schema::MeshGroups& groups) const {
    Mesh mesh{.device_ids = DeviceIdsOf(groups.mesh(), x_.location)};
    for (const schema::Mesh::Axis& axis : groups.mesh().axes())
      mesh.axis_sizes.push_back(axis.size());
    std::vector<MeshAxisPart> parts;
    for (const schema::AxisPart& axis : groups.axes()) {
      const schema::AxisPart::Part& part = axis.sub_axis_info();
      parts.push_back(axis.has_sub_axis_info()
                          ? MeshAxisPart{axis.mesh_axis_index(), part.pre_size(), part.size()}
                          : MeshAxisPart{axis.mesh_axis_index()});
    }
    return MeshGroups(mesh, parts, x_.location);
  }

  const schema::Instruction& m_;
  const Instruction& x_;
};

}  // namespace

void ReadAttributes(const schema::Instruction& message, Instruction& x) {
  const FieldReader reader{message, x};
  std::visit([&](auto& attrs) { Map(attrs, reader); }, x.attributes);
  std::visit(AttributeFinisher(message, x), x.attributes);
}

Dims DeviceIdsOf(const schema::Mesh& mesh, Location where) {
  if (!mesh.has_iota_transform()) return DimsOf(mesh.device_ids());
  const schema::Mesh::Iota& iota = mesh.iota_transform();
  return DeviceIdsOf(DeviceIota{DimsOf(iota.reshape_dims()), DimsOf(iota.transpose_perm())}, where);
}

}  // namespace hlorun::proto
