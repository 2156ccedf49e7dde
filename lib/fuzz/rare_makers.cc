#include "fuzz/scope.h"
#include "ir/patterns.h"

namespace hlorun::fuzz {
namespace {

Value SmallNumbers(Scope& s, Type type, const Dims& dims) {
  return s.Summable(s.Shaped(type, dims));
}

Value CublasProduct(Scope& s) {
  const Type type = s.dice.Of({Type::kF32, Type::kF64});
  const int64_t m = s.dice.Between(1, 40), n = s.dice.Between(1, 40), k = s.dice.Between(1, 40),
                side = s.dice.Below(2);
  const int64_t alpha = s.dice.Between(-2, 2), beta = s.dice.Between(1, 2);
  Value product = s.Parsed(
      fmt::format(R"(r = {}[{},{}] custom-call(p0, p1, p2), custom_call_target="__cublas$gemm",
          backend_config={{"gemm_backend_config":{{"alpha_real":{},"beta":{},"dot_dimension_numbers":
          {{"lhs_contracting_dimensions":["1"],"rhs_contracting_dimensions":["{}"]}}}}}})",
                  Name(type), m, n, alpha, beta, side),
      {SmallNumbers(s, type, {m, k}), SmallNumbers(s, type, side == 0 ? Dims{k, n} : Dims{n, k}),
       SmallNumbers(s, type, {m, n})});
  return s.b.Add(product, s.b.Like(product, 0));  // a library may give -0
}

Value CudnnConvolution(Scope& s) {
  const int64_t batch = s.dice.Between(1, 3), inputs = s.dice.Between(1, 9),
                outputs = s.dice.Between(1, 9), size = s.dice.Between(3, 20),
                taps = s.dice.Between(1, 3), stride = s.dice.Between(1, 2),
                pad = s.dice.Below(taps);
  const std::array<Dims, 3> dims = {{{batch, inputs, size},
                                     {outputs, inputs, taps},
                                     {batch, outputs, (size + 2 * pad - taps) / stride + 1}}};
  struct Call {
    std::string_view name;
    size_t first, second, result;
  };
  const Call call = s.dice.Of<Call>(
      {{"Forward", 0, 1, 2}, {"BackwardInput", 2, 1, 0}, {"BackwardFilter", 0, 2, 1}});
  const Dims& result = dims[call.result];
  return s.b.Element(
      s.Parsed(fmt::format(R"(r = (f32[{0},{1},{2}], u8[0]) custom-call(p0, p1),
          custom_call_target="__cudnn$conv{3}", window={{size={4} stride={5} pad={6}_{6}}},
          dim_labels=bf0_oi0->bf0, backend_config="{{conv_result_scale:1}}")",
                           result[0], result[1], result[2], call.name, taps, stride, pad),
               {SmallNumbers(s, Type::kF32, dims[call.first]),
                SmallNumbers(s, Type::kF32, dims[call.second])}),
      0);
}

// The results are static, so that the padding cannot show.
Value DynamicShape(Scope& s) {
  Builder& b = s.b;
  const Type type = s.dice.Of({Type::kF32, Type::kS32, Type::kF64});
  const Dims dims = {s.dice.Between(1, 20), s.dice.Between(1, 20)};
  const int64_t d = s.dice.Below(2);
  Value size = s.Shaped(Type::kS32);
  size = b.Make(Op::kClamp, {b.Like(size, 0), size, b.Like(size, static_cast<double>(dims[d]))});
  Value x = b.Make(Op::kSetDimensionSize, {SmallNumbers(s, type, dims), size}, DimsAttrs{{d}});
  if (s.dice.OneIn(2)) x = b.Multiply(x, x);
  if (s.dice.OneIn(3)) x = b.Concatenate({x, SmallNumbers(s, type, dims)}, d);
  if (s.dice.OneIn(3)) x = b.Reverse(x, {d});
  Value total = s.dice.OneIn(3)
                    ? b.Dot(x, x, {{}, {d}, {}, {d}}, type)
                    : b.Reduce(x, SmallNumbers(s, type, {}), {d}, MakeCombiner(s, type, true));
  return b.Tuple({total, b.Make(Op::kGetDimensionSize, {x}, DimsAttrs{{d}})});
}

// Groups may be empty, and may stop short of the end or run past it.
Value RaggedDot(Scope& s) {
  const Type type = s.dice.Of({Type::kF32, Type::kBF16, Type::kS32});
  const int64_t batch = s.dice.Between(1, 2), groups = s.dice.Between(1, 6),
                length = s.dice.Between(1, 100), m = s.dice.Between(1, 20),
                n = s.dice.Between(1, 20);
  Literal sizes(Shape(Type::kS32, s.dice.OneIn(2) ? Dims{groups} : Dims{batch, groups}));
  for (int64_t i = 0; i < sizes.size(); ++i)
    sizes.Set(i,
              {static_cast<uint64_t>(s.dice.OneIn(4) ? 0 : s.dice.Below(3 * length / groups + 1))});
  const bool contracts = s.dice.OneIn(2);
  const RaggedDotAttrs attrs = contracts ? RaggedDotAttrs{{{0}, {1}, {0}, {1}}, {1}, {}}
                                         : RaggedDotAttrs{{{0}, {2}, {1}, {2}}, {1}, {0}};
  return s.b.Make(
      Op::kRaggedDot,
      {SmallNumbers(s, type, {batch, length, m}),
       SmallNumbers(s, type, contracts ? Dims{batch, length, n} : Dims{groups, batch, m, n}),
       s.b.Constant(std::move(sizes))},
      attrs, Shape(type));
}

// Windows that reach one end of a long line, or nearly all do.
Value RunningTotals(Scope& s) {
  const int64_t length = s.dice.Between(60, 200), d = s.dice.Below(2),
                more = s.dice.Of({0, 0, 1, 5});
  Dims dims(2, s.dice.Between(1, 9));
  dims[d] = length;
  const Type type = s.dice.AnyType();
  Window window(2);
  window[d] = {.size = length + more, .stride = s.dice.Of({1, 1, 1, 3})};
  const int64_t start = window[d].size - 1 + s.dice.Of({0, 0, 1, 3, -2}),
                end = s.dice.Of({0, 0, 0, 1, 4, -2});
  std::tie(window[d].pad_low, window[d].pad_high) =
      s.dice.OneIn(2) ? std::pair(start, end) : std::pair(end, start);
  Computation* combiner = MakeCombiner(s, type, true);
  return s.b.Make(Op::kReduceWindow, {SmallNumbers(s, type, dims), SmallNumbers(s, type, {})},
                  WindowAttrs{window}, {}, {combiner});
}

Value GuardedUpdates(Scope& s) {
  Builder& b = s.b;
  const Type type = s.dice.AnyType();
  const int64_t rows = s.dice.Between(1, 9), columns = s.dice.Between(2, 20);
  const auto updated = [&](Value x) {
    for (int64_t count = s.dice.Below(3); count > 0; --count) {
      const Type index = s.dice.IndexType();
      if (s.dice.OneIn(2)) {
        Value update = s.Shaped(type, {rows, s.dice.Between(1, columns)});
        x = b.DynamicUpdateSlice(x, update, 1, s.Shaped(index));
        continue;
      }
      const ScatterAttrs one_a_row{{{}, {1}, {1}, {0}, {0}, 1}};
      Computation* replace = b.Subcomputation("replace", {Shape(type), Shape(type)},
                                              [](Builder&, const Operands& p) { return p[1]; });
      x = b.Make(Op::kScatter, {x, s.Shaped(index, {rows}), s.Shaped(type, {rows})}, one_a_row, {},
                 {replace});
    }
    return x;
  };
  Value array = s.Shaped(type, {rows, columns});
  const Dims varying = s.dice.Subset(2);
  Value mask =
      b.Broadcast(s.Shaped(Type::kPred, Pick(array->dims(), varying)), array->dims(), varying);
  Value if_true = updated(array);
  return b.Select(mask, if_true, updated(array));
}

Value ComplexProduct(Scope& s) {
  const Type type = s.dice.Of({Type::kC64, Type::kC128});
  const int64_t m = s.dice.Between(6, 20), n = s.dice.Between(6, 20), k = s.dice.Between(6, 20);
  return s.b.Dot(SmallNumbers(s, type, {m, k}), SmallNumbers(s, type, {n, k}), {{}, {1}, {}, {1}},
                 type);
}

// What another compiler leaves in its dumps.
Value MixedPrecision(Scope& s) {
  const int64_t size = s.dice.Between(1, 40);
  return s.Parsed(fmt::format("r = f32[{}] add(p0, p1)", size),
                  {s.Shaped(Type::kBF16, {size}), s.Shaped(Type::kF32, {size})});
}

Value FusedBitcast(Scope& s) {
  Value x =
      s.Shaped(Type::kS32, {s.dice.Between(2, 9), s.dice.Between(2, 9), s.dice.Between(2, 9)});
  Shape result(Type::kS32, {x->dims()[0] * x->dims()[1], x->dims()[2]});
  result.minor_to_major = {0, 1};
  Computation* fused = s.b.Subcomputation(
      "fused", {Shape(Type::kS32, x->dims())}, [&](Builder& b, const Operands& p) {
        return b.Unary(Op::kNegate, b.Make(Op::kBitcast, p, NoAttrs(), result));
      });
  return s.b.Make(Op::kFusion, {x}, FusionAttrs{}, {}, {fused});
}

Value OneDevice(Scope& s) { return s.Parsed("r = u32[] replica-id()", {}); }

}  // namespace

std::span<const Maker> RareMakers() {
  static constexpr auto kMakers =
      std::to_array<Maker>({CublasProduct, CudnnConvolution, DynamicShape, DynamicShape, RaggedDot,
                            RunningTotals, RunningTotals, GuardedUpdates, GuardedUpdates,
                            ComplexProduct, MixedPrecision, FusedBitcast, OneDevice});
  return kMakers;
}

}  // namespace hlorun::fuzz
