// Where each attribute lies in XLA's message for an instruction. The reader and the writer both
// walk these, as the parser and the printer walk Fields(). A path leads through messages by their
// names.
#pragma once

#include "formats/proto/module.pb.h"
#include "ir/attributes.h"

namespace hlorun::proto {

// The field at the end of `path`, and the message that has it. Only a writer makes those on the
// way.
std::pair<const google::protobuf::Message*, const google::protobuf::FieldDescriptor*> FieldAt(
    const google::protobuf::Message& root, std::string_view path);
std::pair<google::protobuf::Message*, const google::protobuf::FieldDescriptor*> MutableFieldAt(
    google::protobuf::Message& root, std::string_view path);

// An enum is its spelling in a field of bytes. In any other it is its number, which for the first
// of our enumerators is the third argument of `at`, or else 0.

void Map(NoAttrs&, auto&) {}
void Map(ConstantAttrs&, auto&) {}   // its literal is too large to go this way
void Map(OnDevicesAttrs&, auto&) {}  // XLA has no such op
void Map(ParameterAttrs& a, auto& at) { at("parameter_number", a.number); }
void Map(IndexAttrs& a, auto& at) { at("tuple_index", a.index); }
void Map(IotaAttrs& a, auto& at) { at("dimensions", a.dimension); }
void Map(DimsAttrs& a, auto& at) { at("dimensions", a.dimensions); }
void Map(OptionalDimsAttrs& a, auto& at) { at("dimensions", a.dimensions); }
void Map(SliceAttrs& a, auto& at) { at("slice_dimensions", a.slice); }
void Map(DynamicSliceAttrs& a, auto& at) { at("dynamic_slice_sizes", a.sizes); }
void Map(PadAttrs& a, auto& at) { at("padding_config.dimensions", a.padding); }
void Map(WindowAttrs& a, auto& at) { at("window.dimensions", a.window); }
void Map(CholeskyAttrs& a, auto& at) { at("cholesky_options.lower", a.lower); }
void Map(RngAttrs& a, auto& at) { at("distribution", a.distribution, schema::RNG_UNIFORM); }
void Map(RngBitGeneratorAttrs& a, auto& at) { at("rng_algorithm", a.algorithm); }
void Map(RngStateAttrs& a, auto& at) { at("delta", a.delta); }
// Its ordering is in one of two fields.
void Map(CompareAttrs& a, auto& at) { at("comparison_direction", a.direction); }

void Map(SliceDim& d, auto& at) {
  at("start", d.start);
  at("limit", d.limit);
  at("stride", d.stride);
}

void Map(PadDim& d, auto& at) {
  at("edge_padding_low", d.low);
  at("edge_padding_high", d.high);
  at("interior_padding", d.interior);
}

void Map(WindowDim& d, auto& at) {
  at("size", d.size);
  at("stride", d.stride);
  at("padding_low", d.pad_low);
  at("padding_high", d.pad_high);
  at("base_dilation", d.base_dilation);
  at("window_dilation", d.window_dilation);
  at("window_reversal", d.reversed);
}

void Map(Alias& a, auto& at) {
  at("output_shape_index", a.output_index);
  at("operand_index", a.input);
  at("operand_shape_index", a.input_index);
}

void Map(FusionAttrs& a, auto& at) {
  at("fusion_kind", a.kind);
  at("output_operand_aliasing", a.aliases);
}

void Map(ReducePrecisionAttrs& a, auto& at) {
  at("exponent_bits", a.exponent_bits);
  at("mantissa_bits", a.mantissa_bits);
}

void Map(GatherAttrs& a, auto& at) {
  at("gather_dimension_numbers.offset_dims", a.dims.window_dims);
  at("gather_dimension_numbers.collapsed_slice_dims", a.dims.collapsed_dims);
  at("gather_dimension_numbers.start_index_map", a.dims.start_index_map);
  at("gather_dimension_numbers.operand_batching_dims", a.dims.operand_batching_dims);
  at("gather_dimension_numbers.start_indices_batching_dims", a.dims.indices_batching_dims);
  at("gather_dimension_numbers.index_vector_dim", a.dims.index_vector_dim);
  at("gather_slice_sizes", a.slice_sizes);
  at("indices_are_sorted", a.indices_are_sorted);
}

void Map(ScatterAttrs& a, auto& at) {
  at("scatter_dimension_numbers.update_window_dims", a.dims.window_dims);
  at("scatter_dimension_numbers.inserted_window_dims", a.dims.collapsed_dims);
  at("scatter_dimension_numbers.scatter_dims_to_operand_dims", a.dims.start_index_map);
  at("scatter_dimension_numbers.input_batching_dims", a.dims.operand_batching_dims);
  at("scatter_dimension_numbers.scatter_indices_batching_dims", a.dims.indices_batching_dims);
  at("scatter_dimension_numbers.index_vector_dim", a.dims.index_vector_dim);
  at("indices_are_sorted", a.indices_are_sorted);
  at("unique_indices", a.unique_indices);
}

void Map(ScanAttrs& a, auto& at) {
  at("dimensions", a.dimensions);
  at("num_carries", a.carry_count);
  at("is_reverse", a.is_reverse);
}

void Map(SortAttrs& a, auto& at) {
  at("dimensions", a.dimensions);
  at("is_stable", a.is_stable);
}

void Map(TopKAttrs& a, auto& at) {
  at("k", a.k);
  at("largest", a.largest);
}

void Map(BatchNormAttrs& a, auto& at) {
  at("epsilon", a.epsilon);
  at("feature_index", a.feature_index);
}

void Map(PrecisionConfig& a, auto& at) {
  at("precision_config.operand_precision", a.operands);
  at("precision_config.algorithm", a.algorithm);
}

void Map(DotAttrs& a, auto& at, const std::string& numbers = "dot_dimension_numbers.") {
  at(numbers + "lhs_batch_dimensions", a.lhs_batch);
  at(numbers + "lhs_contracting_dimensions", a.lhs_contracting);
  at(numbers + "rhs_batch_dimensions", a.rhs_batch);
  at(numbers + "rhs_contracting_dimensions", a.rhs_contracting);
  Map(a.precision, at);
}

void Map(RaggedDotAttrs& a, auto& at) {
  Map(a.dot, at, "ragged_dot_dimension_numbers.dot_dimension_numbers.");
  at("ragged_dot_dimension_numbers.lhs_ragged_dimensions", a.lhs_ragged);
  at("ragged_dot_dimension_numbers.rhs_group_dimensions", a.rhs_group);
}

// One list of ours is three fields of XLA's.
using LabelPaths = std::array<std::string_view, 3>;

void Map(ConvolutionAttrs& a, auto& at) {
  at("window.dimensions", a.window);
  at.Labels({"input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"},
            a.labels.input);
  at.Labels({"kernel_output_feature_dimension", "kernel_input_feature_dimension",
             "kernel_spatial_dimensions"},
            a.labels.filter);
  at.Labels({"output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"},
            a.labels.output);
  at("feature_group_count", a.feature_groups);
  at("batch_group_count", a.batch_groups);
  Map(a.precision, at);
}

// Its target is escaped, and its operands' layouts are shapes.
void Map(CustomCallAttrs& a, auto& at) {
  Map(a.convolution, at);
  at("custom_call_has_side_effect", a.has_side_effect);
  at("custom_call_api_version", a.api);
  at("output_operand_aliasing", a.aliases);
}

void Map(TriangularSolveAttrs& a, auto& at) {
  at("triangular_solve_options.left_side", a.left_side);
  at("triangular_solve_options.lower", a.lower);
  at("triangular_solve_options.unit_diagonal", a.unit_diagonal);
  at("triangular_solve_options.transpose_a", a.transpose_a, schema::TriangularSolve::NO_TRANSPOSE);
}

void Map(FftAttrs& a, auto& at) {
  at("fft_type", a.kind);
  at("fft_length", a.lengths);
}

// Its channel, groups and pairs each have several forms.
void Map(CollectiveAttrs& a, auto& at) {
  at("dimensions", a.dimensions);
  at("use_global_device_ids", a.uses_global_ids);
  at("has_dynamic_root", a.has_dynamic_root);
  at("is_host_transfer", a.is_host_transfer);
}

}  // namespace hlorun::proto
