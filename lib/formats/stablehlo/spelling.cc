#include "formats/stablehlo/spelling.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <cmath>

#include "formats/reading/text_forms.h"
#include "ir/printing/literal_printer.h"

namespace hlorun::stablehlo {
namespace {

std::string Upper(std::string_view word) { return absl::AsciiStrToUpper(std::string(word)); }

std::string ElementTypeText(Type type) {
  const std::string_view name = Name(type);
  if (type == Type::kPred) return "i1";
  if (IsComplex(type)) return fmt::format("complex<{}>", Name(PartType(type)));
  if (IsInteger(type)) return fmt::format("{}i{}", IsSigned(type) ? "" : "u", BitWidth(type));
  return BitWidth(type) > 8 ? std::string(name) : "f" + Upper(name.substr(1));
}

std::string RowsText(const Literal& array, int64_t d, int64_t& position) {
  if (d == array.shape().rank()) return ElementText(array.type(), array.Get(position++));
  std::string text;
  for (int64_t i = 0; i < array.dims()[d]; ++i)
    text += (i > 0 ? ", " : "") + RowsText(array, d + 1, position);
  return "[" + text + "]";
}

Version FirstWith(Type type) {
  if (type == Type::kS2 || type == Type::kU2) return {1, 2, 0};
  if (type == Type::kF8E4M3 || type == Type::kF8E3M4) return {1, 7, 0};
  return type == Type::kF8E8M0FNU || (IsFloat(type) && BitWidth(type) < 8) ? Version{1, 8, 0}
                                                                           : Version{};
}

template <typename Item>
Dims Each(const std::vector<Item>& items, std::initializer_list<int64_t Item::*> fields) {
  Dims numbers;
  for (const Item& item : items) {
    for (int64_t Item::* field : fields) numbers.push_back(item.*field);
  }
  return numbers;
}

// One overload for each struct of attributes that StableHLO can say.
class Speller {
 public:
  explicit Speller(const Instruction& x) : x_(x) {}

  SpelledOp Run() && {
    static const std::map<Op, std::string_view> others = {
        {Op::kBroadcast, "stablehlo.broadcast_in_dim"},
        {Op::kDot, "stablehlo.dot_general"},
        {Op::kOptBarrier, "stablehlo.optimization_barrier"},
        {Op::kTopK, "chlo.top_k"},
        {Op::kErf, "chlo.erf"},
        {Op::kAsin, "chlo.asin"},
        {Op::kAcos, "chlo.acos"},
        {Op::kSinh, "chlo.sinh"},
        {Op::kCosh, "chlo.cosh"},
        {Op::kAsinh, "chlo.asinh"},
        {Op::kAcosh, "chlo.acosh"},
        {Op::kAtanh, "chlo.atanh"}};
    op_.name = others.contains(x_.op) ? std::string(others.at(x_.op))
                                      : fmt::format("stablehlo.{}", Name(x_.op));
    std::ranges::replace(op_.name, '-', '_');
    if (x_.Is(Op::kTan)) Needs(kVersionWithTan);
    for (const Shape* leaf : x_.shape.Leaves()) Needs(FirstWith(leaf->type));
    std::visit(*this, x_.attributes);
    return op_;
  }

  void operator()(const auto&) { Refuse(); }
  void operator()(const NoAttrs&) {
    constexpr std::array kLacking = {Op::kFma, Op::kMulhi, Op::kExp2, Op::kLog2,
                                     Op::kStochasticConvert};
    constexpr std::array kOthers = {Op::kReshape,  Op::kDynamicUpdateSlice,
                                    Op::kAfterAll, Op::kOptBarrier,
                                    Op::kWhile,    Op::kInfeed,
                                    Op::kOutfeed};
    if (x_.Has(kElementwise) ? std::ranges::count(kLacking, x_.op) > 0
                             : std::ranges::count(kOthers, x_.op) == 0)
      Refuse();
  }
  void operator()(const IotaAttrs& a) { Integer("iota_dimension", a.dimension); }
  void operator()(const OptionalDimsAttrs& a) {
    Integers(x_.Is(Op::kMap) ? "dimensions" : "broadcast_dimensions",
             x_.Is(Op::kMap) ? Sequence(x_.rank()) : a.dimensions);
  }
  void operator()(const DimsAttrs& a) {
    if (x_.Is(Op::kTranspose)) return Integers("permutation", a.dimensions);
    if (x_.Is(Op::kReverse) || x_.Is(Op::kReduce)) return Integers("dimensions", a.dimensions);
    Integer("dimension", a.dimensions[0]);
  }
  void operator()(const CompareAttrs& a) {
    Choice("comparison_direction", "comparison_direction", a.direction);
    if (a.ordering == Ordering::kWeak) Refuse();
    if (a.ordering == Ordering::kTotal && IsFloat(x_.operand(0)->type()))
      Choice("compare_type", "comparison_type", a.ordering);
  }
  void operator()(const ReducePrecisionAttrs& a) {
    ReducePrecisionAttrs::Fields(
        a, [&](const char* name, int64_t bits, bool) { Add("{} = {} : i32", name, bits); });
  }
  void operator()(const SliceAttrs& a) {
    Integers("start_indices", Each(a.slice, {&SliceDim::start}));
    Integers("limit_indices", Each(a.slice, {&SliceDim::limit}));
    Integers("strides", Each(a.slice, {&SliceDim::stride}));
  }
  void operator()(const DynamicSliceAttrs& a) { Integers("slice_sizes", a.sizes); }
  void operator()(const PadAttrs& a) {
    Integers("edge_padding_low", Each(a.padding, {&PadDim::low}));
    Integers("edge_padding_high", Each(a.padding, {&PadDim::high}));
    Integers("interior_padding", Each(a.padding, {&PadDim::interior}));
  }
  void operator()(const GatherAttrs& a) { Indexed("dimension_numbers", a); }
  void operator()(const ScatterAttrs& a) { Indexed("scatter_dimension_numbers", a); }
  void operator()(const WindowAttrs& a) {
    Integers("window_dimensions", Each(a.window, {&WindowDim::size}));
    if (x_.Is(Op::kReduceWindow)) return Sliding(a.window, "base_dilations", "window_dilations");
    if (std::ranges::any_of(
            Each(a.window, {&WindowDim::base_dilation, &WindowDim::window_dilation}),
            [](int64_t n) { return n > 1; }))
      Refuse();
    Sliding(a.window, "", "");
  }
  void operator()(const SortAttrs& a) {
    Integer("dimension", a.dimensions[0]);
    Add("is_stable = {}", a.is_stable);
  }
  void operator()(const TopKAttrs& a) {
    if (!a.largest) Refuse();
    Integer("k", a.k);
  }
  void operator()(const BatchNormAttrs& a) {
    Add("epsilon = {} : f32", ElementText(Type::kF32, MakeScalar(Type::kF32, a.epsilon)));
    Integer("feature_index", a.feature_index);
  }
  void operator()(const DotAttrs& a) {
    if (!x_.Is(Op::kDot)) Refuse();
    Add("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [{}], "
        "rhs_batching_dimensions = [{}], "
        "lhs_contracting_dimensions = [{}], rhs_contracting_dimensions = [{}]>",
        fmt::join(a.lhs_batch, ", "), fmt::join(a.rhs_batch, ", "),
        fmt::join(a.lhs_contracting, ", "), fmt::join(a.rhs_contracting, ", "));
    if (a.precision.algorithm != DotAlgorithm::kUnset) return Algorithm(a.precision.algorithm);
    Precisions(a.precision);
  }
  void operator()(const ConvolutionAttrs& a) {
    const auto letters = [](const Dims& labels, std::string_view alphabet) {
      return fmt::to_string(
          fmt::join(InversePermutation(labels) |
                        std::views::transform([&](int64_t i) { return alphabet[i]; }),
                    ", "));
    };
    Add("dimension_numbers = #stablehlo.conv<[{}]x[{}]->[{}]>",
        letters(a.labels.input, kActivationLetters), letters(a.labels.filter, kFilterLetters),
        letters(a.labels.output, kActivationLetters));
    Sliding(a.window, "lhs_dilation", "rhs_dilation");
    const auto is_reversed = [](const WindowDim& dim) { return dim.reversed != 0; };
    if (std::ranges::any_of(a.window, is_reversed))
      Add("window_reversal = array<i1: {}>",
          fmt::join(a.window | std::views::transform(is_reversed), ", "));
    Integer("feature_group_count", a.feature_groups);
    Integer("batch_group_count", a.batch_groups);
    Precisions(a.precision);
  }
  void operator()(const CholeskyAttrs& a) { Add("lower = {}", a.lower); }
  void operator()(const TriangularSolveAttrs& a) {
    Add("left_side = {}, lower = {}, unit_diagonal = {}", a.left_side, a.lower, a.unit_diagonal);
    Choice("transpose_a", "transpose", a.transpose_a);
  }
  void operator()(const FftAttrs& a) {
    Choice("fft_type", "fft_type", a.kind);
    Integers("fft_length", a.lengths);
  }
  void operator()(const RngAttrs& a) {
    Choice("rng_distribution", "rng_distribution", a.distribution);
  }
  void operator()(const RngBitGeneratorAttrs& a) {
    Choice("rng_algorithm", "rng_algorithm", a.algorithm);
  }
  void operator()(const CustomCallAttrs& a) {
    if (!a.convolution.labels.input.empty()) Refuse();
    Add("call_target_name = {}, has_side_effect = {}, api_version = {} : i32",
        StringText(Unescape(a.target)), a.has_side_effect, static_cast<int>(a.api));
    const std::string config = BytesOfAnnotation(x_.annotation("backend_config"));
    if (!config.empty())
      Add("backend_config = {}", a.api == CallApi::kTypedFfi ? config : StringText(config));
    if (a.api == CallApi::kTypedFfi) Needs({1, 3, 0});
    if (const std::string_view sharding = x_.annotation("sharding"); !sharding.empty())
      Add("mhlo.sharding = {}", StringText(sharding));
    const auto has_order = [](const Shape* leaf) { return !IsIdentity(leaf->MajorToMinor()); };
    if (a.operand_layouts.empty() && std::ranges::none_of(x_.shape.Leaves(), has_order)) return;
    Shape operands = Shape::Tuple(a.operand_layouts);
    for (size_t i = operands.elements.size(); i < x_.operands.size(); ++i)
      operands.elements.push_back(x_.operands[i]->shape);
    Layouts("operand_layouts", operands);
    Layouts("result_layouts", x_.shape);
  }
  void operator()(const CollectiveAttrs& a) {
    if (x_.Is(Op::kReplicaId) || x_.Is(Op::kPartitionId)) return;
    if (a.mode != GroupMode::kImplied || a.is_in_place || a.has_dynamic_root) Refuse();
    if (x_.operand_count() > 1) Needs({1, 5, 0});
    if (a.channel)
      Add("channel_handle = #stablehlo.channel_handle<handle = {}, type = 1>", *a.channel);
    if (a.uses_global_ids) Add("use_global_device_ids");
    if (x_.Is(Op::kCollectivePermute))
      return Matrix("source_target_pairs", a.source_target_pairs, 2);
    const std::vector<Dims> groups =
        a.groups->IsEveryone() ? std::vector<Dims>() : a.groups->Listed();
    Matrix("replica_groups", groups, 0);
    if (x_.Is(Op::kAllGather)) return Integer("all_gather_dim", a.dimensions[0]);
    if (x_.Is(Op::kReduceScatter)) return Integer("scatter_dimension", a.dimensions[0]);
    if (x_.Is(Op::kAllReduce) || x_.Is(Op::kCollectiveBroadcast)) return;
    if (!x_.Is(Op::kAllToAll) || a.dimensions.empty() || groups.empty()) Refuse();
    Add("split_dimension = {0} : i64, concat_dimension = {0} : i64, split_count = {1} : i64",
        a.dimensions[0], groups[0].size());
  }

 private:
  [[noreturn]] void Refuse() const {
    Unsupported(x_.location, "StableHLO has no op like this {}", Name(x_.op));
  }
  void Needs(const Version& version) { op_.since = std::max(op_.since, version); }

  template <typename... Args>
  void Add(fmt::format_string<Args...> format, Args&&... args) {
    op_.attributes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  void Integer(std::string_view name, int64_t value) { Add("{} = {} : i64", name, value); }
  void Integers(std::string_view name, const Dims& values) {
    if (!name.empty())
      Add("{} = array<i64{}{}>", name, values.empty() ? "" : ": ", fmt::join(values, ", "));
  }
  // Those that HLO starts with "rng_" go without it.
  void Choice(std::string_view name, std::string_view kind, Enum auto value) {
    Add("{} = #stablehlo<{} {}>", name, kind,
        Upper(SpellingOf(value).substr(kind.starts_with("rng_") ? 4 : 0)));
  }
  // -1 pads the short rows.
  void Matrix(std::string_view name, const std::vector<Dims>& rows, int64_t width) {
    for (const Dims& row : rows) width = std::max<int64_t>(width, std::ssize(row));
    Literal matrix = Literal::Filled(Shape(Type::kS64, {std::ssize(rows), width}), {UINT64_MAX});
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      for (int64_t j = 0; j < std::ssize(rows[i]); ++j)
        matrix.Set(i * width + j, {static_cast<uint64_t>(rows[i][j])});
    }
    Add("{} = {}", name, ConstantText({matrix.shape(), matrix}));
  }

  void Sliding(const Window& window, std::string_view base_dilations,
               std::string_view window_dilations) {
    std::vector<Dims> padding;
    for (const WindowDim& dim : window) padding.push_back({dim.pad_low, dim.pad_high});
    Matrix("padding", padding, 2);
    Integers("window_strides", Each(window, {&WindowDim::stride}));
    Integers(base_dilations, Each(window, {&WindowDim::base_dilation}));
    Integers(window_dilations, Each(window, {&WindowDim::window_dilation}));
  }

  // Gather and scatter have HLO's names for all their fields.
  template <typename Attrs>
  void Indexed(std::string_view numbers_name, const Attrs& a) {
    std::vector<std::string> numbers;
    Attrs::Fields(a, [&]<typename T>(std::string_view name, const T& value, bool = false) {
      if constexpr (std::same_as<T, bool>) {
        Add("{} = {}", name, value);
      } else if constexpr (std::same_as<T, int64_t>) {
        numbers.push_back(fmt::format("{} = {}", name, value));
      } else if (name == "slice_sizes") {
        Integers(name, value);
      } else if (!value.empty()) {
        numbers.push_back(fmt::format("{} = [{}]", name, fmt::join(value, ", ")));
      }
    });
    Add("{} = #stablehlo.{}<{}>", numbers_name, Name(x_.op), fmt::join(numbers, ", "));
    if (!a.dims.operand_batching_dims.empty()) Needs({1, 1, 0});
  }

  void Precisions(const PrecisionConfig& config) {
    if (config.operands == PrecisionConfig().operands) return;
    Add("precision_config = [#stablehlo<precision {}>, #stablehlo<precision {}>]",
        Upper(SpellingOf(config.operands[0])), Upper(SpellingOf(config.operands[1])));
  }

  // From a name such as dot_bf16_bf16_f32_x3.
  void Algorithm(DotAlgorithm algorithm) {
    std::vector<std::string> parts = absl::StrSplit(std::string(SpellingOf(algorithm)), '_');
    if (parts[1] == "any") parts = {"dot", "f8E4M3FN", "f8E4M3FN", "f32"};
    if (parts[3].starts_with("fp8")) Refuse();
    Needs({1, 6, 0});
    Add("algorithm = #stablehlo.dot_algorithm<lhs_precision_type = {}, rhs_precision_type = {}, "
        "accumulation_type = {}, "
        "lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = {}, "
        "allow_imprecise_accumulation = {}>",
        parts[1], parts[2], parts[3], parts.size() > 4 ? parts[4].substr(1) : "1",
        algorithm == DotAlgorithm::kF8FastAccumulation);
  }

  void Layouts(std::string_view name, const Shape& shape) {
    std::vector<std::string> layouts;
    for (const Shape* leaf : shape.Leaves()) {
      const Dims order = leaf->MajorToMinor();
      layouts.push_back(order.empty() ? "dense<> : tensor<0xindex>"
                                      : fmt::format("dense<[{}]> : tensor<{}xindex>",
                                                    fmt::join(order.rbegin(), order.rend(), ", "),
                                                    order.size()));
    }
    Add("{} = [{}]", name, fmt::join(layouts, ", "));
  }

  const Instruction& x_;
  SpelledOp op_;
};

}  // namespace

std::string ElementText(Type type, Scalar value) {
  if (IsComplex(type))
    return fmt::format("({}, {})", ElementText(PartType(type), {value.bits}),
                       ElementText(PartType(type), {value.imag_bits}));
  std::string text = ToString(type, value);
  if (!IsFloat(type)) return text;
  if (!std::isfinite(ToDouble(type, value))) return fmt::format("0x{:X}", value.bits);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

// MLIR knows no escapes but two digits of hexadecimal.
std::string StringText(std::string_view bytes) {
  std::string text;
  for (const unsigned char c : bytes)
    text += absl::ascii_isprint(c) && c != '"' && c != '\\' ? std::string(1, static_cast<char>(c))
                                                            : fmt::format("\\{:02X}", c);
  return '"' + text + '"';
}

std::string SymbolText(std::string_view name) {
  return "@" + (AsName(name) == name ? std::string(name) : StringText(name));
}

std::string TypeText(const Shape& shape) {
  if (shape.is_token()) return "!stablehlo.token";
  if (shape.is_tuple())
    return fmt::format("tuple<{}>",
                       fmt::join(shape.elements | std::views::transform(TypeText), ", "));
  if (!shape.is_array()) Unsupported({}, "StableHLO has no type like {}", ToString(shape));
  std::string sizes;
  std::vector<std::string> bounds;
  for (int64_t d = 0; d < shape.rank(); ++d) {
    sizes += shape.IsBounded(d) || shape.dims[d] < 0 ? "?x" : fmt::format("{}x", shape.dims[d]);
    bounds.push_back(shape.IsBounded(d) ? fmt::to_string(shape.dims[d]) : "?");
  }
  return fmt::format("tensor<{}{}{}>", sizes, ElementTypeText(shape.type),
                     shape.bounded_dims != 0
                         ? fmt::format(", #stablehlo.bounds<{}>", fmt::join(bounds, ", "))
                         : "");
}

std::string ConstantText(const Elements& elements) {
  const Literal& array = elements.values.value();
  constexpr int64_t kMostListed = 100;
  std::string values;
  if (array.size() > 0 && array.IsSplat()) {
    values = ElementText(array.type(), array.Get(0));
  } else if (array.size() > kMostListed && BitWidth(array.type()) >= 8 &&
             array.type() != Type::kPred) {
    const absl::string_view bytes(reinterpret_cast<const char*>(array.data()),
                                  array.shape().bytes());
    values = fmt::format("\"0x{}\"", absl::BytesToHexString(bytes));
  } else if (int64_t position = 0; array.size() > 0) {
    values = RowsText(array, 0, position);
  }
  return fmt::format("dense<{}> : {}", values, TypeText(elements.shape));
}

SpelledOp Spell(const Instruction& x) { return Speller(x).Run(); }

}  // namespace hlorun::stablehlo
