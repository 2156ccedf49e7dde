// The rules of dots, convolutions and the rest of linear algebra.
#include "formats/reading/checks.h"
#include "formats/stablehlo/rules.h"

namespace hlorun::stablehlo {
namespace {

// StableHLO spells out what HLO has a name for.
DotAlgorithm AlgorithmOf(const Dictionary& fields, Location where) {
  const std::string_view lhs = fields.Need({"lhs_precision_type"}).Keyword();
  if (lhs.starts_with("f8"))
    return fields.Bool({"allow_imprecise_accumulation"}) ? DotAlgorithm::kF8FastAccumulation
                                                         : DotAlgorithm::kF8;
  const int64_t products = fields.Integer({"num_primitive_operations"});
  const std::string name =
      fmt::format("dot_{}_{}_{}{}", lhs, fields.Need({"rhs_precision_type"}).Keyword(),
                  fields.Need({"accumulation_type"}).Keyword(),
                  products > 1 ? fmt::format("_x{}", products) : "");
  const std::optional<DotAlgorithm> algorithm = SpelledAs<DotAlgorithm>(name);
  if (!algorithm) Unsupported(where, "the algorithm {} is not supported", name);
  return *algorithm;
}

PrecisionConfig PrecisionOf(const Site& s) {
  PrecisionConfig precision;
  if (const auto list = s.attributes.Find({"precision_config", "precision"})) {
    const std::vector<Attribute> items = list->Items();
    for (size_t i = 0; i < std::min(items.size(), precision.operands.size()); ++i)
      precision.operands[i] = s.Choice<Precision>(items[i]);
  }
  if (const auto algorithm = s.attributes.Find({"algorithm", "lhs_precision_type"}))
    precision.algorithm = AlgorithmOf(s.attributes.Group({"algorithm"}), algorithm->location());
  return precision;
}

DotAttrs GenericDot(const Site& s, const Dictionary& dims) {
  return {dims.Integers({"lhs_batching_dimensions"}), dims.Integers({"lhs_contracting_dimensions"}),
          dims.Integers({"rhs_batching_dimensions"}), dims.Integers({"rhs_contracting_dimensions"}),
          PrecisionOf(s)};
}

Operands DotGeneral(Site& s) {
  if (s.attributes.Find({"dot_dimension_numbers", "lhs_contracting_dimensions"}))
    return s.Make(Op::kDot, GenericDot(s, s.attributes.Group({"dot_dimension_numbers"})));
  DotAttrs dot{.precision = PrecisionOf(s)};
  if (const auto batch = s.attributes.Find({"batching_dims"}))
    std::tie(dot.lhs_batch, dot.rhs_batch) = batch->IntegersOfBothSides();
  std::tie(dot.lhs_contracting, dot.rhs_contracting) =
      s.attributes.Need({"contracting_dims"}).IntegersOfBothSides();
  return s.Make(Op::kDot, dot);
}

Operands Dot(Site& s) {
  return s.Make(Op::kDot, DotAttrs{{}, {s.Array(0)->rank() - 1}, {}, {0}, PrecisionOf(s)});
}

Operands RaggedDot(Site& s) {
  const Dictionary dims = s.attributes.Need({"ragged_dot_dimension_numbers"}).Fields();
  const Dictionary inner = dims.Group({"dot_dimension_numbers"});  // as MHLO has them
  return s.Make(Op::kRaggedDot,
                RaggedDotAttrs{GenericDot(s, inner), dims.Integers({"lhs_ragged_dimensions"}),
                               dims.Integers({"rhs_group_dimensions"})});
}

Operands Convolution(Site& s) {
  const ConvolutionLabels labels =
      s.op.dialect == "vhlo" ? s.attributes.Labels()
                             : s.attributes.Need({"dimension_numbers", "dim_numbers"}).Labels();
  const Shape& filter = s.Array(1)->shape;
  if (std::ssize(labels.filter) != filter.rank())
    BadInput(s.op.location, "convolution labels {} dimensions of the filter {}",
             labels.filter.size(), ToString(filter));
  const Dims taps = Pick(filter.dims, {labels.filter.begin() + 2, labels.filter.end()});
  Window window = WindowOf(s.attributes.Group({"window"}), taps, s.op.location);
  if (s.name == "dynamic_conv") {
    const Dims padding = s.ConstantOperand(2);
    if (padding.size() != 2 * window.size())
      BadInput(s.op.location, "dynamic_conv needs two paddings for each dimension of its window");
    for (size_t d = 0; d < window.size(); ++d)
      std::tie(window[d].pad_low, window[d].pad_high) =
          std::pair(padding[2 * d], padding[2 * d + 1]);
    RequireWithinLimits(window, s.op.location);
    s.KeepingOperands(2);
  }
  return s.Make(
      Op::kConvolution,
      ConvolutionAttrs{window, labels, s.attributes.Need({"feature_group_count"}).Integer(),
                       s.attributes.Need({"batch_group_count"}).Integer(), PrecisionOf(s)});
}

Operands TriangularSolve(Site& s) {
  return s.Make(
      Op::kTriangularSolve,
      TriangularSolveAttrs{s.attributes.Bool({"left_side"}), s.attributes.Bool({"lower"}),
                           s.attributes.Bool({"unit_diagonal"}),
                           s.Choice<MatrixTranspose>(s.attributes.Need({"transpose_a"}))});
}

Operands Fft(Site& s) {
  return s.Make(Op::kFft, FftAttrs{s.Choice<FftKind>(s.attributes.Need({"fft_type", "type"})),
                                   s.attributes.Need({"fft_length", "length"}).Integers()});
}

}  // namespace

Window WindowOf(const Dictionary& attributes, const Dims& sizes, Location where) {
  Window window;
  for (const int64_t size : sizes) window.push_back({size});
  const auto read = [&](Dictionary::Names names,
                        std::initializer_list<int64_t WindowDim::*> fields) {
    const Dims numbers = attributes.Integers(names);
    if (numbers.empty()) return;
    if (numbers.size() != window.size() * fields.size())
      BadInput(attributes.Need(names).location(), "the window has {} dimensions, but this is {}",
               window.size(), ToString(numbers));
    for (size_t i = 0; i < numbers.size(); ++i)
      window[i / fields.size()].*fields.begin()[i % fields.size()] = numbers[i];
  };
  read({"window_strides", "stride"}, {&WindowDim::stride});
  read({"padding", "pad"}, {&WindowDim::pad_low, &WindowDim::pad_high});
  read({"base_dilations", "lhs_dilation", "lhs_dilate"}, {&WindowDim::base_dilation});
  read({"window_dilations", "rhs_dilation", "rhs_dilate"}, {&WindowDim::window_dilation});
  read({"window_reversal", "reverse"}, {&WindowDim::reversed});
  RequireWithinLimits(window, where);
  return window;
}

std::span<const NamedRule> ProductRules() {
  static constexpr auto kRules = std::to_array<NamedRule>({
      {"dot", Dot},
      {"dot_general", DotGeneral},
      {"ragged_dot", RaggedDot},
      {"convolution", Convolution},
      {"dynamic_conv", Convolution},
      {"cholesky",
       [](Site& s) { return s.Make(Op::kCholesky, CholeskyAttrs{s.attributes.Bool({"lower"})}); }},
      {"triangular_solve", TriangularSolve},
      {"fft", Fft},
  });
  return kRules;
}

}  // namespace hlorun::stablehlo
