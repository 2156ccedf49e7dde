// The rules of ops that have attributes and no region: constants, data movement, and a few more.
#include "formats/reading/checks.h"
#include "formats/stablehlo/rules.h"

namespace hlorun::stablehlo {
namespace {

void RequireOnePerDimension(const Site& s, std::initializer_list<const Dims*> lists) {
  for (const Dims* list : lists) {
    if (std::ssize(*list) != s.Array(0)->rank())
      BadInput(s.op.location, "{} has the list {} for {}", s.op.name, ToString(*list),
               ToString(s.Array(0)->shape));
  }
}

Operands Constant(Site& s) {
  Scanner scanner = s.attributes.Need({"value"}).Open();
  const Elements elements = ParseElements(scanner, s.translator.resources());
  if (!elements.values)
    return {s.b.Make(Op::kConstant, {}, ConstantAttrs{.elided = true}, elements.shape)};
  Instruction* constant = s.b.Constant(*elements.values);
  return {elements.is_splat() ? s.b.Broadcast(constant, elements.shape.dims) : constant};
}

// StableHLO drops an imaginary part whatever it converts to. HLO's convert to pred tests both
// parts.
Operands Convert(Site& s) {
  if (IsComplex(s.Array(0)->type()) && s.ResultType() == Type::kPred)
    s.operands[0] = s.b.Unary(Op::kReal, s.Array(0));
  return s.Make(Op::kConvert);
}

Operands Iota(Site& s) {
  return s.KeepingOperands(0).Make(
      Op::kIota, IotaAttrs{s.attributes.Need({"iota_dimension", "dim"}).Integer()});
}

// Unlike HLO's, this broadcast may stretch dimensions of size 1, and reorder them.
Operands BroadcastInDim(Site& s) {
  const Dims targets = s.attributes.Integers({"broadcast_dimensions", "dims"}),
             &sizes = s.Result().dims;
  RequireOnePerDimension(s, {&targets});
  Instruction* x = s.Array(0);
  Dims kept;
  for (int64_t d = 0; d < x->rank(); ++d) {
    if (targets[d] < 0 || targets[d] >= std::ssize(sizes))
      BadInput(s.op.location, "{} has no dimension {}", ToString(s.Result()), targets[d]);
    if (x->dims()[d] != 1 || sizes[targets[d]] == 1) kept.push_back(d);
  }
  Dims dimensions = Pick(targets, kept), order = Sequence(std::ssize(kept));
  std::ranges::sort(order, {}, [&](int64_t i) { return dimensions[i]; });
  x = s.b.Transpose(s.b.Reshape(x, Pick(x->dims(), kept)), order);
  return {s.b.Broadcast(x, sizes, Pick(dimensions, order))};
}

Operands Broadcast(Site& s) {
  const int64_t added = std::ssize(s.attributes.Integers({"broadcast_sizes", "sizes"}));
  return s.Make(Op::kBroadcast, OptionalDimsAttrs{Sequence(s.Array(0)->rank(), added)});
}

Operands SliceOf(Site& s, const Dims& starts, const Dims& limits, const Dims& strides) {
  RequireOnePerDimension(s, {&starts, &limits, &strides});
  SliceAttrs attrs;
  for (size_t d = 0; d < starts.size(); ++d)
    attrs.slice.push_back({starts[d], limits[d], strides[d]});
  return s.KeepingOperands(1).Make(Op::kSlice, attrs);
}

Operands Slice(Site& s) {
  const std::optional<Attribute> ranges = s.attributes.Find({"value"});
  if (!ranges) {
    return SliceOf(s, s.attributes.Integers({"start_indices"}),
                   s.attributes.Integers({"limit_indices"}), s.attributes.Integers({"strides"}));
  }
  SliceAttrs attrs;
  Scanner scanner = ranges->Open();  // `[0:4, 1:9:2]`
  scanner.Expect('[');
  scanner.List(']', [&] {
    SliceDim& range = attrs.slice.emplace_back(SliceDim{scanner.Integer()});
    scanner.Expect(':');
    range.limit = scanner.Integer();
    if (scanner.Try(':')) range.stride = scanner.Integer();
  });
  return s.Make(Op::kSlice, attrs);
}

Operands PadOf(Site& s, const Dims& low, const Dims& high, const Dims& interior) {
  RequireOnePerDimension(s, {&low, &high, &interior});
  PadAttrs attrs;
  for (size_t d = 0; d < low.size(); ++d) attrs.padding.push_back({low[d], high[d], interior[d]});
  RequireWithinLimits(attrs.padding, s.op.location);
  return s.KeepingOperands(2).Make(Op::kPad, attrs);
}

// It may start where the data says, if its sizes are known all the same.
Operands RealDynamicSlice(Site& s) {
  Instruction *start = s.Array(1), *limit = s.Array(2);
  const Dims strides = s.ConstantOperand(3);
  if (s.translator.Known(*start) || std::ranges::count(strides, 1) != std::ssize(strides))
    return SliceOf(s, s.ConstantOperand(1), s.ConstantOperand(2), strides);
  if (limit->Is(Op::kAdd) && std::ranges::count(limit->operands, start) > 0)
    s.operands[2] = limit->operand(limit->operand(0) == start ? 1 : 0);
  s.Sizing(2).KeepingOperands(1);
  for (int64_t d = 0; d < s.Array(0)->rank(); ++d)
    s.operands.push_back(s.b.Reshape(s.b.Slice(start, 0, d, d + 1), {}));
  return s.Make(Op::kDynamicSlice, DynamicSliceAttrs{s.Result().dims});
}

Operands Pad(Site& s) {
  return PadOf(s, s.attributes.Integers({"edge_padding_low", "low"}),
               s.attributes.Integers({"edge_padding_high", "high"}),
               s.attributes.Integers({"interior_padding", "interior"}));
}

Operands Gather(Site& s) {
  const Dictionary dims = s.attributes.Group({"dimension_numbers"});
  const Dims sizes =
      s.name == "gather" ? s.attributes.Need({"slice_sizes"}).Integers() : s.ConstantOperand(2);
  return s.KeepingOperands(s.name == "gather" ? SIZE_MAX : 2)
      .Make(
          Op::kGather,
          GatherAttrs{
              {dims.Integers({"offset_dims"}), dims.Integers({"collapsed_slice_dims"}),
               dims.Integers({"start_index_map"}), dims.Integers({"operand_batching_dims"}),
               dims.Integers({"start_indices_batching_dims"}), dims.Integer({"index_vector_dim"})},
              sizes,
              s.attributes.Bool({"indices_are_sorted"})});
}

Operands ReducePrecision(Site& s) {
  const std::optional<Attribute> format = s.attributes.Find({"format"});
  if (!format) {
    return s.Make(Op::kReducePrecision,
                  ReducePrecisionAttrs{s.attributes.Need({"exponent_bits"}).Integer(),
                                       s.attributes.Need({"mantissa_bits"}).Integer()});
  }
  Scanner scanner = format->Open();  // `e5m10`
  scanner.Expect('e');
  ReducePrecisionAttrs attrs{scanner.Integer()};
  scanner.Expect('m');
  attrs.mantissa_bits = scanner.Integer();
  return s.Make(Op::kReducePrecision, attrs);
}

template <Op kOp>
Operands BatchNorm(Site& s) {
  return s.Make(kOp, BatchNormAttrs{s.attributes.Need({"epsilon"}).Float(),
                                    s.attributes.Need({"feature_index"}).Integer()});
}

template <Op kOp>
Operands AlongDimensions(Site& s) {
  return s.Make(
      kOp,
      DimsAttrs{
          s.attributes.Need({"dimensions", "dimension", "permutation", "dims", "dim"}).Integers()});
}

Operands TupleElement(Site& s) {
  const Dims index = s.attributes.Need({"index", "value"}).Integers();
  if (index.size() != 1) BadInput(s.op.location, "get_tuple_element takes one index");
  return s.Make(Op::kGetTupleElement, IndexAttrs{index[0]});
}

Operands Barrier(Site& s) {
  return s.ResultsOf(s.b.Unary(Op::kOptBarrier, s.b.TupleUnlessSingle(s.operands)));
}

// HLO text spells these choices with "rng_" before them.
template <Enum E>
E RandomChoice(const Site& s, Dictionary::Names names) {
  const Attribute attribute = s.attributes.Need(names);
  const std::optional<E> value = SpelledAs<E>(fmt::format("rng_{}", attribute.Keyword()));
  if (!value) s.RefuseKeyword(attribute);
  return *value;
}

Operands Rng(Site& s) {
  return s.Sizing(2).KeepingOperands(2).Make(
      Op::kRng, RngAttrs{RandomChoice<Distribution>(s, {"rng_distribution", "distribution"})});
}

}  // namespace

RngBitGeneratorAttrs GeneratorOf(const Site& s) {
  return {RandomChoice<RngAlgorithm>(s, {"rng_algorithm", "algorithm"})};
}

CompareAttrs ComparisonOf(const Site& s) {
  const auto named_or_bare = [&](std::string_view name, size_t position) {
    return position < s.op.keywords.size() ? s.op.keywords[position] : s.attributes.Find({name});
  };
  const std::optional<Attribute> direction = named_or_bare("comparison_direction", 0),
                                 type = named_or_bare("compare_type", 1);
  CompareAttrs attrs{
      s.Choice<Direction>(direction ? *direction : s.attributes.Need({"comparison_direction"}))};
  if (!type || type->Keyword() == "NOTYPE") return attrs;
  const Ordering ordering =
      type->Keyword() == "WEAKORDER" ? Ordering::kWeak : s.Choice<Ordering>(*type);
  // The others only repeat what the operands' type says.
  if (ordering == Ordering::kWeak || ordering == Ordering::kTotal) attrs.ordering = ordering;
  return attrs;
}

std::span<const NamedRule> ArrayRules() {
  static constexpr auto kRules = std::to_array<NamedRule>({
      {"constant", Constant},
      {"convert", Convert},
      {"iota", Iota},
      {"dynamic_iota", [](Site& s) { return Iota(s.Sizing(0)); }},
      {"create_token", [](Site& s) { return s.Make(Op::kAfterAll); }},
      {"get_tuple_element", TupleElement},
      {"optimization_barrier", Barrier},
      {"compare", [](Site& s) { return s.Make(Op::kCompare, ComparisonOf(s)); }},
      {"reduce_precision", ReducePrecision},
      {"broadcast", Broadcast},
      {"broadcast_in_dim", BroadcastInDim},
      {"dynamic_broadcast_in_dim", [](Site& s) { return BroadcastInDim(s.Sizing(1)); }},
      {"dynamic_reshape",
       [](Site& s) { return s.Sizing(1).KeepingOperands(1).Make(Op::kReshape); }},
      {"transpose", AlongDimensions<Op::kTranspose>},
      {"reverse", AlongDimensions<Op::kReverse>},
      {"concatenate", AlongDimensions<Op::kConcatenate>},
      {"set_dimension_size", AlongDimensions<Op::kSetDimensionSize>},
      {"slice", Slice},
      {"real_dynamic_slice", RealDynamicSlice},
      {"dynamic_slice",
       [](Site& s) {
         return s.Make(Op::kDynamicSlice,
                       DynamicSliceAttrs{s.attributes.Integers({"slice_sizes", "sizes"})});
       }},
      {"pad", Pad},
      {"dynamic_pad",
       [](Site& s) {
         return PadOf(s, s.ConstantOperand(2), s.ConstantOperand(3), s.ConstantOperand(4));
       }},
      {"gather", Gather},
      {"dynamic_gather", Gather},
      {"batch_norm_inference", BatchNorm<Op::kBatchNormInference>},
      {"batch_norm_training", BatchNorm<Op::kBatchNormTraining>},
      {"batch_norm_grad", BatchNorm<Op::kBatchNormGrad>},
      {"rng", Rng},
      {"rng_bit_generator", [](Site& s) { return s.Make(Op::kRngBitGenerator, GeneratorOf(s)); }},
      {"uniform_quantize", Unchanged},
      {"uniform_dequantize", Unchanged},
  });
  return kRules;
}

}  // namespace hlorun::stablehlo
