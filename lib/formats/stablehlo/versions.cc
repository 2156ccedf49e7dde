#include "formats/stablehlo/versions.h"

#include "formats/reading/text_forms.h"
#include "formats/stablehlo/rules.h"
#include "formats/stablehlo/tokens.h"

namespace hlorun::stablehlo {
namespace {

constexpr std::string_view kNewestRead = "1.27.4";

// Each row has some ops, and what it adds to the attributes of each. An op that is in no row has
// none, and only a first version.
constexpr auto kRows = std::to_array<std::pair<std::string_view, std::string_view>>({
    // clang-format off
    {"all_gather_v1 all_gather_v2", "all_gather_dim"},
    {"all_gather_v1 all_gather_v2 all_reduce_v1 all_reduce_v2 collective_reduce_v1 reduce_scatter_v1",
     "channel_id replica_groups use_global_device_ids"},
    {"all_to_all_v1 all_to_all_v2", "channel_id concat_dimension replica_groups split_count split_dimension"},
    {"batch_norm_grad_v1 batch_norm_inference_v1 batch_norm_training_v1", "epsilon feature_index"},
    {"broadcast_v1", "broadcast_sizes"},
    {"broadcast_in_dim_v1 dynamic_broadcast_in_dim_v1", "broadcast_dimensions"},
    {"call_v1", "callee"},
    {"cbrt_v2 cosine_v2 exp2_v1 exponential_v2 exponential_minus_one_v2 log_v2 log2_v1 log_plus_one_v2 "
     "logistic_v2 rsqrt_v2 sine_v2 sqrt_v2 tan_v2 tanh_v2", "result_accuracy"},
    {"cholesky_v1", "lower"},
    {"collective_broadcast_v1 collective_broadcast_v2", "channel_id replica_groups"},
    {"collective_broadcast_v2 collective_reduce_v1", "has_dynamic_root"},
    {"collective_permute_v1", "channel_id source_target_pairs"},
    {"compare_v1", "compare_type comparison_direction"},
    {"composite_v1 composite_v2", "composite_attributes decomposition name version"},
    {"concatenate_v1 get_dimension_size_v1 set_dimension_size_v1", "dimension"},
    {"constant_v1 sdy.constant", "value"},
    {"convolution_v1 dynamic_conv_v1 dynamic_conv_v2",
     "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "
     "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension "
     "kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension "
     "output_spatial_dimensions precision_config rhs_dilation window_reversal window_strides"},
    {"convolution_v1 dynamic_conv_v1", "padding"},
    {"custom_call_v1 custom_call_v2", "api_version backend_config call_target_name called_computations "
     "has_side_effect operand_layouts output_operand_aliases result_layouts"},
    {"custom_call_v2", "result_tilings"},
    {"dot_v1", "precision_config"},
    {"dot_general_v1 dot_general_v2 dot_general_v3", "lhs_batching_dimensions lhs_contracting_dimensions "
     "precision_config rhs_batching_dimensions rhs_contracting_dimensions"},
    {"dot_general_v2 dot_general_v3", "accumulation_type allow_imprecise_accumulation lhs_component_count "
     "lhs_precision_type num_primitive_operations rhs_component_count rhs_precision_type"},
    {"dot_general_v3", "block_scaling_config sparsity_config"},
    {"dynamic_broadcast_in_dim_v1", "known_expanding_dimensions known_nonexpanding_dimensions"},
    {"dynamic_iota_v1 iota_v1", "iota_dimension"},
    {"dynamic_slice_v1 gather_v1 gather_v2", "slice_sizes"},
    {"einsum_v1 unary_einsum_v1", "einsum_config"},
    {"fft_v1", "fft_length fft_type"},
    {"func_v1", "arg_attrs function_type res_attrs sym_name sym_visibility"},
    {"gather_v1 gather_v2 dynamic_gather_v1 dynamic_gather_v2",
     "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims start_index_map"},
    {"gather_v2 dynamic_gather_v2", "operand_batching_dims start_indices_batching_dims"},
    {"get_tuple_element_v1", "index"},
    {"infeed_v1", "infeed_config layout"},
    {"map_v1 reduce_v1 reverse_v1", "dimensions"},
    {"outfeed_v1", "outfeed_config"},
    {"pad_v1", "edge_padding_high edge_padding_low interior_padding"},
    {"recv_v1 recv_v2 send_v1 send_v2", "channel_id channel_type is_host_transfer"},
    {"recv_v2 send_v2", "source_target_pairs"},
    {"reduce_precision_v1", "exponent_bits mantissa_bits"},
    {"reduce_scatter_v1", "scatter_dimension"},
    {"reduce_window_v1", "base_dilations window_dilations"},
    {"reduce_window_v1 select_and_scatter_v1", "padding window_dimensions window_strides"},
    {"rng_v1", "rng_distribution"},
    {"rng_bit_generator_v1", "rng_algorithm"},
    {"scatter_v1 scatter_v2", "index_vector_dim indices_are_sorted inserted_window_dims "
     "scatter_dims_to_operand_dims unique_indices update_window_dims"},
    {"scatter_v2", "input_batching_dims scatter_indices_batching_dims"},
    {"slice_v1", "limit_indices start_indices strides"},
    {"sort_v1", "dimension is_stable"},
    {"torch_index_select_v1", "batch_dims dim"},
    {"transpose_v1", "permutation"},
    {"triangular_solve_v1", "left_side lower transpose_a unit_diagonal"},
    // Of other dialects' ops, only these have attributes that matter.
    {"builtin.module", "sym_name? sym_visibility?"},
    {"sdy.manual_computation", "in_shardings manual_axes out_shardings"},
    {"sdy.mesh", "mesh sym_name"},
    // clang-format on
});

const auto& Table() {
  static const auto table = [] {
    const auto words = [](std::string_view text) {
      return text | std::views::split(' ') | std::views::transform([](auto word) {
               return std::string_view(word.begin(), word.end());
             });
    };
    absl::flat_hash_map<std::string_view, std::vector<std::string_view>,
                        std::hash<std::string_view>>
        by_op;
    for (const auto& [ops, attributes] : kRows) {
      for (const std::string_view op : words(ops)) {
        std::ranges::copy(words(attributes), std::back_inserter(by_op[op]));
        std::ranges::sort(by_op[op]);  // which is their order in bytecode
      }
    }
    return by_op;
  }();
  return table;
}

[[noreturn]] void RefuseAsNew(const Operation& op, const File& file) {
  Unsupported(op.location, "vhlo.{} is not supported{}", Escape(op.name), BothVersions(file));
}

void DropVersion(Operation& op, const File& file) {
  const std::string_view bare = op.name.substr(0, op.name.rfind("_v"));
  if (!Table().contains(op.name) &&
      !(op.name.ends_with("_v1") && (bare == "return" || IsKnownOp(bare))))
    RefuseAsNew(op, file);
  op.name = bare;
  if (bare != "dot_general") return;
  op.attributes.EraseIf([](const Attribute& value) { return value.Open().TryWord("none"); });
  if (op.attributes.Find({"block_scaling_config", "sparsity_config"}))
    Unsupported(op.location, "a dot_general that is sparse or scaled by blocks is not supported");
}

// What stands for `#vhlo.NAME_v1` or `!vhlo.NAME_v1`. Nothing if it stays.
std::optional<std::string_view> Replacement(bool is_type, std::string_view name) {
  static constexpr auto kWrappers =
      Spelled("array", "bool", "dict", "float", "integer", "string", "tensor", "type");
  if (!is_type) return std::ranges::count(kWrappers, name) > 0 ? std::optional("") : std::nullopt;
  if (name == "func" || name == "future" || name == "buffer" || name.starts_with("quant"))
    return std::nullopt;
  return name == "bool" ? "i1" : name == "tf31" ? "tf32" : name == "token" ? "!mhlo.token" : name;
}

}  // namespace

Source WithoutVhloWrappers(Source source) {
  constexpr std::string_view kPrefix = "vhlo.", kSuffix = "_v1";
  std::string& text = source.text;
  std::vector<bool> is_wrapper;  // for each '<' that is open
  for (Scanner scanner(source); scanner.TakeWhile([](char c) {
         return std::string_view("#!<>\"/").find(c) == std::string_view::npos;
       }),
                                scanner.Peek() != 0;) {
    const size_t at = scanner.location().offset;
    const char c = text[at];
    if (c == '"') {
      scanner.Quoted();
      continue;
    }
    scanner.Expect(c);
    if (c == '<') is_wrapper.push_back(false);
    if (c == '>' && !is_wrapper.empty() && text[at - 1] != '-') {
      if (is_wrapper.back()) text[at] = ' ';
      is_wrapper.pop_back();
    }
    if ((c != '#' && c != '!') || text.compare(at + 1, kPrefix.size(), kPrefix) != 0) continue;
    const std::string_view word = Identifier(scanner);
    if (!word.ends_with(kSuffix)) continue;
    const std::string name(
        word.substr(kPrefix.size(), word.size() - kPrefix.size() - kSuffix.size()));
    const std::optional<std::string_view> plain = Replacement(c == '!', name);
    if (!plain) continue;
    std::ranges::copy(fmt::format("{:>{}}", *plain, word.size() + 1), &text[at]);
    if (plain->empty() && scanner.PeekAdjacent() == '<') {
      text[at + word.size() + 1] = ' ';
      is_wrapper.push_back(true);
    }
  }
  return source;
}

std::span<const std::string_view> PropertiesOf(const Operation& op, const File& file) {
  const bool is_vhlo = op.dialect == "vhlo";
  const auto found =
      is_vhlo ? Table().find(op.name) : Table().find(fmt::format("{}.{}", op.dialect, op.name));
  if (found != Table().end()) return found->second;
  if (is_vhlo) RefuseAsNew(op, file);
  return {};
}

void Settle(Operation& op, const File& file) {
  if (op.dialect == "vhlo") DropVersion(op, file);
  if (op.name != "func" || op.regions.size() != 1) return;
  std::vector<Argument>& arguments = op.regions[0].arguments;
  const std::vector<Attribute> of_arguments = op.attributes.Items({"arg_attrs"}),
                               of_results = op.attributes.Items({"res_attrs"});
  for (size_t i = 0; i < std::min(arguments.size(), of_arguments.size()); ++i)
    arguments[i].attributes = of_arguments[i];
  if (!of_results.empty()) op.result_attributes = {of_results.begin(), of_results.end()};
  op.result_attributes.resize(op.regions[0].results.size());
}

std::string BothVersions(const File& file) {
  return fmt::format(
      "; {}hlorun reads StableHLO up to {}",
      file.version.empty() ? "" : fmt::format("the file is of version {}, and ", file.version),
      kNewestRead);
}

}  // namespace hlorun::stablehlo
