#include "formats/proto/attributes.h"

#include "formats/proto/shapes.h"
#include "formats/reading/checks.h"
#include "formats/reading/replica_groups.h"
#include "formats/reading/text_forms.h"
#include "formats/reading/unknown_names.h"

namespace hlorun::proto {
namespace {

// One overload for each struct of attributes.
class AttributeReader {
 public:
  AttributeReader(const schema::Instruction& message, const Instruction& x) : m_(message), x_(x) {}

  void operator()(NoAttrs&) const {}
  void operator()(OnDevicesAttrs&) const {}  // no proto has that op
  void operator()(ConstantAttrs& attrs) const { attrs.elided = true; }
  void operator()(ParameterAttrs& attrs) const { attrs.number = m_.parameter_number(); }
  void operator()(IndexAttrs& attrs) const { attrs.index = m_.tuple_index(); }
  void operator()(DimsAttrs& attrs) const { attrs.dimensions = Dimensions(); }
  void operator()(OptionalDimsAttrs& attrs) const { attrs.dimensions = Dimensions(); }
  void operator()(DynamicSliceAttrs& attrs) const {
    attrs.sizes = DimsOf(m_.dynamic_slice_sizes());
  }
  void operator()(WindowAttrs& attrs) const { attrs.window = ReadWindow(); }
  void operator()(SortAttrs& attrs) const { attrs = {Dimensions(), m_.is_stable()}; }
  void operator()(TopKAttrs& attrs) const { attrs = {m_.k(), m_.largest()}; }
  void operator()(BatchNormAttrs& attrs) const { attrs = {m_.epsilon(), m_.feature_index()}; }
  void operator()(CholeskyAttrs& attrs) const { attrs.lower = m_.cholesky_options().lower(); }
  void operator()(RngStateAttrs& attrs) const { attrs.delta = m_.delta(); }
  void operator()(DotAttrs& attrs) const { attrs = ReadDot(m_.dot_dimension_numbers()); }
  void operator()(ScanAttrs& attrs) const {
    attrs = {Dimensions(), m_.num_carries(), m_.is_reverse()};
  }
  void operator()(ReducePrecisionAttrs& attrs) const {
    attrs = {m_.exponent_bits(), m_.mantissa_bits()};
  }
  void operator()(FusionAttrs& attrs) const {
    attrs = {Named<FusionKind>(m_.fusion_kind(), "kind"), ReadAliases()};
  }

  void operator()(IotaAttrs& attrs) const {
    if (m_.dimensions_size() != 1) BadInput(x_.location, "iota needs one dimension");
    attrs.dimension = m_.dimensions(0);
  }

  void operator()(CompareAttrs& attrs) const {
    attrs.direction = Named<Direction>(m_.comparison_direction(), "direction");
    if (!m_.comparison_order().empty()) {
      attrs.ordering = OrderingOf(Named<Order>(m_.comparison_order(), "order"));
    } else if (!m_.comparison_type().empty()) {
      attrs.ordering = Named<Ordering>(m_.comparison_type(), "type");
    }
    // A proto also states the order that the type has anyway.
    const bool compares_floats = !x_.operands.empty() && IsFloat(x_.operand(0)->type());
    if (!compares_floats || attrs.ordering == Ordering::kFloat) attrs.ordering = Ordering::kOfType;
  }

  void operator()(SliceAttrs& attrs) const {
    for (const schema::Range& range : m_.slice_dimensions())
      attrs.slice.push_back({range.start(), range.limit(), range.stride()});
  }

  void operator()(PadAttrs& attrs) const {
    for (const schema::Padding::Dimension& dim : m_.padding_config().dimensions())
      attrs.padding.push_back(
          {dim.edge_padding_low(), dim.edge_padding_high(), dim.interior_padding()});
    RequireWithinLimits(attrs.padding, x_.location);
  }

  void operator()(GatherAttrs& attrs) const {
    const schema::GatherDimensions& dims = m_.gather_dimension_numbers();
    attrs = {{DimsOf(dims.offset_dims()), DimsOf(dims.collapsed_slice_dims()),
              DimsOf(dims.start_index_map()), DimsOf(dims.operand_batching_dims()),
              DimsOf(dims.start_indices_batching_dims()), dims.index_vector_dim()},
             DimsOf(m_.gather_slice_sizes()),
             m_.indices_are_sorted()};
  }

  void operator()(ScatterAttrs& attrs) const {
    const schema::ScatterDimensions& dims = m_.scatter_dimension_numbers();
    attrs = {{DimsOf(dims.update_window_dims()), DimsOf(dims.inserted_window_dims()),
              DimsOf(dims.scatter_dims_to_operand_dims()), DimsOf(dims.input_batching_dims()),
              DimsOf(dims.scatter_indices_batching_dims()), dims.index_vector_dim()},
             m_.indices_are_sorted(),
             m_.unique_indices()};
  }

  void operator()(RaggedDotAttrs& attrs) const {
    const schema::RaggedDotDimensions& dims = m_.ragged_dot_dimension_numbers();
    attrs = {ReadDot(dims.dot_dimension_numbers()), DimsOf(dims.lhs_ragged_dimensions()),
             DimsOf(dims.rhs_group_dimensions())};
  }

  void operator()(ConvolutionAttrs& attrs) const {
    attrs = {ReadWindow(), ReadLabels(), std::max<int64_t>(m_.feature_group_count(), 1),
             std::max<int64_t>(m_.batch_group_count(), 1), ReadPrecision()};
    ApplyKind(Numbered<ConvolutionKind>(m_.conv_kind(), "convolution_kind"), attrs.window);
  }

  void operator()(CustomCallAttrs& attrs) const {
    attrs.target = Escape(m_.custom_call_target());
    (*this)(attrs.convolution);
    attrs.has_side_effect = m_.custom_call_has_side_effect();
    if (m_.custom_call_api_version() != schema::API_VERSION_UNSPECIFIED)
      attrs.api = Numbered<CallApi>(m_.custom_call_api_version(), "api_version");
    for (const schema::Shape& shape : m_.operand_shapes_with_layout())
      attrs.operand_layouts.push_back(ReadShape(shape, x_.location));
    attrs.aliases = ReadAliases();
  }

  void operator()(TriangularSolveAttrs& attrs) const {
    const schema::TriangularSolve& options = m_.triangular_solve_options();
    attrs = {options.left_side(), options.lower(), options.unit_diagonal(),
             Numbered<MatrixTranspose>(options.transpose_a(), "transpose_a",
                                       schema::TriangularSolve::NO_TRANSPOSE)};
  }

  void operator()(FftAttrs& attrs) const {
    attrs = {Numbered<FftKind>(m_.fft_type(), "fft_type"), DimsOf(m_.fft_length())};
  }

  void operator()(RngAttrs& attrs) const {
    attrs.distribution =
        Numbered<Distribution>(m_.distribution(), "distribution", schema::RNG_UNIFORM);
  }

  void operator()(RngBitGeneratorAttrs& attrs) const {
    attrs.algorithm = Numbered<RngAlgorithm>(m_.rng_algorithm(), "algorithm");
  }

  void operator()(CollectiveAttrs& attrs) const {
    if (m_.channel_id() > 0) attrs.channel = m_.channel_id();
    attrs.groups = ReadGroups();
    for (const schema::SourceAndTarget& pair : m_.source_target_pairs())
      attrs.source_target_pairs.push_back({pair.source(), pair.target()});
    RequireValidPairs(attrs.source_target_pairs, x_.location);
    attrs.dimensions = Dimensions();
    attrs.uses_global_ids = m_.use_global_device_ids();
    attrs.has_dynamic_root = m_.has_dynamic_root();
  }

 private:
  template <Enum E>
  E Named(const std::string& name, std::string_view what) const {
    const std::optional<E> value = SpelledAs<E>(name);
    if (!value) RefuseValue(what, Escape(name));
    return *value;
  }

  // Our enumerators are in XLA's order, from `first` on.
  template <Enum E>
  E Numbered(int64_t number, std::string_view what, int first = 0) const {
    if (number < first || number - first >= std::ssize(Spellings(E())))
      RefuseValue(what, fmt::to_string(number));
    return static_cast<E>(number - first);
  }

  [[noreturn]] void RefuseValue(std::string_view what, std::string_view value) const {
    BadInput(x_.location, "{} has the unknown {} '{}'; {}", Name(x_.op), what, value,
             HintAbout(value, {}));
  }

  Dims Dimensions() const { return DimsOf(m_.dimensions()); }

  Window ReadWindow() const {
    Window window;
    for (const schema::Window::Dimension& dim : m_.window().dimensions()) {
      window.push_back({dim.size(), dim.stride(), dim.padding_low(), dim.padding_high(),
                        dim.base_dilation(), dim.window_dilation(), dim.window_reversal()});
    }
    RequireWithinLimits(window, x_.location);
    return window;
  }

  ConvolutionLabels ReadLabels() const {
    if (!m_.has_convolution_dimension_numbers()) return {};
    const schema::ConvolutionDimensions& dims = m_.convolution_dimension_numbers();
    ConvolutionLabels labels{
        Join(Dims{dims.input_batch_dimension(), dims.input_feature_dimension()},
             dims.input_spatial_dimensions()),
        Join(Dims{dims.kernel_output_feature_dimension(), dims.kernel_input_feature_dimension()},
             dims.kernel_spatial_dimensions()),
        Join(Dims{dims.output_batch_dimension(), dims.output_feature_dimension()},
             dims.output_spatial_dimensions())};
    RequireSpellable(labels, x_.location);
    return labels;
  }

  PrecisionConfig ReadPrecision() const {
    for (const auto& [name, sides] : {std::pair("sparsity_config", &m_.sparsity_config()),
                                      {"block_scaling_config", &m_.block_scaling_config()}}) {
      if (sides->has_lhs() || sides->has_rhs())
        Unsupported(x_.location, "{} with {} is not supported", Name(x_.op), name);
    }
    const schema::Precisions& given = m_.precision_config();
    PrecisionConfig precision{.algorithm = Numbered<DotAlgorithm>(given.algorithm(), "algorithm")};
    for (int i = 0; i < std::min(given.operand_precision_size(), 2); ++i)
      precision.operands[i] = Numbered<Precision>(given.operand_precision(i), "operand_precision");
    return precision;
  }

  DotAttrs ReadDot(const schema::DotDimensions& dims) const {
    return {DimsOf(dims.lhs_batch_dimensions()), DimsOf(dims.lhs_contracting_dimensions()),
            DimsOf(dims.rhs_batch_dimensions()), DimsOf(dims.rhs_contracting_dimensions()),
            ReadPrecision()};
  }

  std::vector<Alias> ReadAliases() const {
    std::vector<Alias> aliases;
    for (const schema::OperandAlias& alias : m_.output_operand_aliasing())
      aliases.push_back({DimsOf(alias.output_shape_index()), alias.operand_index(),
                         DimsOf(alias.operand_shape_index())});
    return aliases;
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
  std::visit(AttributeReader(message, x), x.attributes);
}

Dims DeviceIdsOf(const schema::Mesh& mesh, Location where) {
  if (!mesh.has_iota_transform()) return DimsOf(mesh.device_ids());
  const schema::Mesh::Iota& iota = mesh.iota_transform();
  return DeviceIdsOf(DeviceIota{DimsOf(iota.reshape_dims()), DimsOf(iota.transpose_perm())}, where);
}

}  // namespace hlorun::proto
