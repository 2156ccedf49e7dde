// The matrix products of cuBLAS and cuBLASLt.
#include "calls/backend_config.h"
#include "calls/epilogues.h"
#include "interpreter/ops.h"
#include "passes/legalize/library_calls.h"

namespace hlorun::calls {
namespace {

PrecisionConfig ReadPrecision(BackendConfig& config) {
  const auto of_operand = [&](size_t i) {
    return static_cast<Precision>(config.Choice("operand_precision", Spellings(Precision()), i));
  };
  return {
      {of_operand(0), of_operand(1)},
      static_cast<DotAlgorithm>(config.Choice("algorithm", Spellings(DotAlgorithm()), 0, "ALG_"))};
}

GemmCall ReadGemmCall(const CustomCallAttrs& attrs, BackendConfig& config) {
  // These tune the library.
  config.Ignore(
      {"selected_algorithm", "algorithm_proto", "autotune_workspace_size", "grad_x", "grad_y"});
  // These repeat what the operands say.
  config.Ignore({"lhs_stride", "rhs_stride", "batch_size", "is_fp8", "has_d_scale"});
  static constexpr int64_t kScaleForEachArray = 1;
  if (config.Integer("scale_mode", 0) > kScaleForEachArray) RefuseFeature("scales for blocks");
  const PrecisionConfig &stated = attrs.convolution.precision, configured = ReadPrecision(config);
  static constexpr auto kEpilogues =
      Spelled("DEFAULT", "BIAS", "RELU", "BIAS_RELU", "GELU", "GELU_AUX", "BIAS_GELU",
              "BIAS_GELU_AUX", "SILU", "BIAS_SILU");
  const std::string_view epilogue = kEpilogues[config.Choice("epilogue", kEpilogues)];
  const auto has = [&](std::string_view part) { return epilogue.find(part) != std::string::npos; };
  if (config.IsTrue("damax_output") && !attrs.target.ends_with("$f8"))
    RefuseFeature("damax_output");
  return {
      .dot = {config.Integers("lhs_batch_dimensions"),
              config.Integers("lhs_contracting_dimensions"),
              config.Integers("rhs_batch_dimensions"),
              config.Integers("rhs_contracting_dimensions"),
              stated.AllowsTf32() ? configured : stated},
      .alpha = {config.Number("alpha_real", 1), config.Number("alpha_imag", 0)},
      .beta = config.Number("beta", 0),
      .has_bias = has("BIAS"),
      .has_aux = has("AUX"),
      .has_amax = config.IsTrue("damax_output"),
      .activation = has("RELU")   ? Activation::kRelu
                    : has("GELU") ? Activation::kGelu
                    : has("SILU") ? Activation::kSilu
                                  : Activation::kNone,
  };
}

// The dimensions of the result that a bias of this rank runs along: those that are last in memory.
// It is a scalar where the right factor is a vector.
Dims BiasDimensions(const Shape& result, int64_t rank) {
  const Dims order = result.MajorToMinor();
  Dims last(order.end() - rank, order.end());
  std::ranges::sort(last);
  return last;
}

void CheckBias(const Instruction& x, const Shape& bias) {
  const Shape& result = MainResult(x);
  Require(bias.rank() <= result.rank() &&
              bias.dims == Pick(result.dims, BiasDimensions(result, bias.rank())),
          x, "cannot add the bias {} to {}", bias, result);
}

Value WithBias(Builder& b, Value sums, Value bias, const Shape& result) {
  return b.Add(sums, b.Broadcast(b.Convert(bias, sums->type()), result.dims,
                                 BiasDimensions(result, bias->rank())));
}

void CheckGemm(const Instruction& x) {
  const GemmCall& call = ConfigOf<GemmCall>(x);
  const int64_t count = call.bias_operand() + (call.has_bias ? 1 : 0);
  RequireOperandCount(x, count, count);
  const Shape& result = MainResult(x);
  // Check the dot of the operands after their batch dimensions of size 1 are broadcast.
  Instruction lhs(Op::kParameter, ArrayOperand(x, 0), {}, NoAttrs());
  Instruction rhs(Op::kParameter, ArrayOperand(x, 1), {}, NoAttrs());
  for (auto [side, batch] : {std::pair(&lhs, call.dot.lhs_batch), {&rhs, call.dot.rhs_batch}}) {
    RequireDimsOf(x, "batch dimensions", batch, side->shape);
    for (int64_t i = 0; i < std::min(std::ssize(batch), result.rank()); ++i) {
      if (side->dims()[batch[i]] == 1) side->shape.dims[batch[i]] = result.dims[i];
    }
  }
  Instruction dot(Op::kDot, result, {&lhs, &rhs}, call.dot);
  dot.location = x.location;
  RequireResultDims(x, result, InferDot(dot).dims);
  if (call.beta != 0) RequireOperandShape(x, 2, Shape(ArrayOperand(x, 2).type, result.dims));
  if (call.has_bias) CheckBias(x, ArrayOperand(x, count - 1));
  if (call.has_aux) {
    Require(x.shape.elements.size() >= 2, x, "has an aux result, but is declared as {}", x.shape);
    RequireResultDims(x, x.shape.elements[1], result.dims);
  }
}

Literal EvaluateGemm(const Instruction& x, Values operands) {
  const GemmCall& call = ConfigOf<GemmCall>(x);
  const Shape& result = MainResult(x);
  const auto batched = [&](const Literal& array, const Dims& batch) {
    Dims dims = array.dims();
    Place(dims, batch, result.dims);
    return interpreter::Broadcast(array, dims, Sequence(std::ssize(dims)));
  };
  Sums sums(result.size());
  AddScaled(sums, call.alpha,
            interpreter::Dot(call.dot, batched(operands[0], call.dot.lhs_batch),
                             batched(operands[1], call.dot.rhs_batch), WideType(result)));
  if (call.beta != 0) AddScaled(sums, call.beta, operands[2]);
  if (call.has_bias) {
    AddScaled(sums, 1,
              interpreter::Broadcast(operands.back(), result.dims,
                                     BiasDimensions(result, operands.back().shape().rank())));
  }
  std::vector<Literal> computed = {Finish(result, sums, call.activation, 0)};
  if (call.has_aux) computed.push_back(Finish(x.shape.elements[1], sums, Activation::kNone, 0));
  return WithScratch(x, std::move(computed));
}

// For operands of one byte. In any other, cuBLASLt is ten times slower or has no algorithm.
bool IsFastByteForm(const GemmCall& call, const Shape& lhs, const Shape& result) {
  const Dims last = {result.rank() - 1};
  return call.dot.lhs_contracting == last && call.dot.rhs_contracting == last &&
         lhs.dims.back() % kMatmulAlignmentBytes == 0 &&
         (lhs.type != Type::kS8 || lhs.dims.back() <= kLongestIntegerSum) &&
         result.dims.back() % kMatmulAlignmentBytes == 0 && call.alpha == 1.0 && call.beta == 0;
}

// Matrices, or stacks of them along dimension 0.
bool SuitsCublas(const Instruction& x) {
  const GemmCall& call = ConfigOf<GemmCall>(x);
  const Instruction &a = *x.operand(0), &b = *x.operand(1);
  const Shape& result = MainResult(x);
  const Dims batch = Sequence(result.rank() == 3 ? 1 : 0);
  const bool are_matrices = result.rank() == std::ssize(batch) + 2 && a.rank() == result.rank() &&
                            b.rank() == result.rank() && call.dot.lhs_batch == batch &&
                            call.dot.rhs_batch == batch && call.dot.lhs_contracting.size() == 1;
  const bool has_epilogue = call.has_bias || call.activation != Activation::kNone;
  const bool takes_epilogue = IsFloat(result.type) && result.type != Type::kF64 &&
                              IsIdentity(result.MajorToMinor()) &&
                              (!call.has_bias || x.operands.back()->rank() == 1) &&
                              call.activation != Activation::kSilu && !call.has_aux;
  if (are_matrices && ByteWidth(a.type()) == 1 && !IsFastByteForm(call, a.shape, result))
    return false;
  if (IsFp8MatmulType(a.type(), b.type(), result.type))
    return are_matrices && !has_epilogue && call.dot.precision.AsksForFp8();
  return are_matrices && a.type() == b.type() && IsMatmulType(a.type(), result.type) &&
         (!has_epilogue || takes_epilogue) &&
         std::all_of(x.operands.begin() + 2, x.operands.end(),
                     [&](const Instruction* added) { return added->type() == result.type; });
}

Value ExpandGemm(Builder& b, const Instruction& x) {
  const GemmCall& call = ConfigOf<GemmCall>(x);
  const Shape& result = MainResult(x);
  const Type type = AccumulatorType(result.type);
  const auto batched = [&](Value array, const Dims& batch) {
    Dims dims = array->dims(), kept;
    Place(dims, batch, result.dims);
    for (int64_t d = 0; d < array->rank(); ++d) {
      if (dims[d] == array->dims()[d]) kept.push_back(d);
    }
    return b.Broadcast(b.Reshape(array, Pick(dims, kept)), dims, kept);
  };
  Value d = b.Dot(batched(x.operand(0), call.dot.lhs_batch),
                  batched(x.operand(1), call.dot.rhs_batch), call.dot, type);
  d = Scaled(b, d, call.alpha);
  if (call.beta != 0) d = b.Add(d, Scaled(b, b.Convert(x.operand(2), type), call.beta));
  if (call.has_bias) d = WithBias(b, d, x.operands.back(), result);
  Value activated = Activate(b, d, call.activation, 0);
  return Results(b, x, call.has_aux ? Operands{activated, d} : Operands{activated});
}

// (a, b, c?, a's scale, b's scale, bias?, the result's scale?). Older dumps have the scales of c
// and of the result before the bias.
struct ScaledOperands {
  explicit ScaledOperands(const Instruction& x) {
    const GemmCall& call = ConfigOf<GemmCall>(x);
    for (int64_t i = call.bias_operand(); i < x.operand_count(); ++i)
      (x.operand(i)->rank() == 0 ? scales : biases).push_back(x.operand(i));
    if (call.has_bias && biases.empty() && scales.size() > 2) {  // the bias is a scalar too
      const auto bias = scales.size() > 4 ? scales.end() - 1 : scales.begin() + 2;
      biases.push_back(*bias);
      scales.erase(bias);
    }
  }
  Operands scales, biases;
};

void CheckScaledGemm(const Instruction& x) {
  const GemmCall& call = ConfigOf<GemmCall>(x);
  RequireOperandCount(x, call.bias_operand() + 2, call.bias_operand() + 5);
  for (int64_t i = 0; i < x.operand_count(); ++i) ArrayOperand(x, i);
  if (call.has_aux || x.operand(call.bias_operand())->rank() > 0)
    Unsupported(x.location,
                "an fp8 product with an aux result or with scales for blocks is not supported");
  const ScaledOperands given(x);
  Require(IsFloat(MainResult(x).type) && MainResult(x).rank() > 0 && given.scales.size() >= 2 &&
              given.biases.size() == (call.has_bias ? 1 : 0),
          x, "needs a result of floats, two scales, and a bias only if its epilogue has one");
  if (call.has_bias) CheckBias(x, given.biases[0]->shape);
}

Literal EvaluateScaledGemm(const Instruction& x, Values operands) {
  const GemmCall& call = ConfigOf<GemmCall>(x);
  const Shape& result = MainResult(x);
  const ScaledOperands given(x);
  const auto value_of = [&](const Instruction* operand) -> const Literal& {
    return operands[std::ranges::find(x.operands, operand) - x.operands.begin()];
  };
  std::vector<double> scales;
  for (const Instruction* scale : given.scales)
    scales.push_back(ToDouble(scale->type(), value_of(scale).Get(0)));
  Sums sums(result.size());
  AddScaled(sums, call.alpha * scales[0] * scales[1],
            interpreter::Dot(call.dot, operands[0], operands[1], Type::kF64));
  if (call.beta != 0) AddScaled(sums, call.beta * (scales.size() > 3 ? scales[2] : 1), operands[2]);
  for (const Instruction* bias : given.biases) {
    AddScaled(
        sums, 1,
        interpreter::Broadcast(value_of(bias), result.dims, BiasDimensions(result, bias->rank())));
  }
  const Literal activated = Finish(result.WithType(Type::kF64), sums, call.activation, 0);
  const double most = DecodeFloat(result.type, FormatOf(result.type).max_finite_bits());
  double amax = 0;
  for (int64_t i = 0; i < result.size(); ++i) {
    const double value = ToDouble(Type::kF64, activated.Get(i));
    if (std::isnan(value) || std::abs(value) > amax) amax = std::abs(value);
    sums[i] = ByteWidth(result.type) > 1
                  ? value
                  : std::clamp(value * (scales.size() > 2 ? scales.back() : 1), -most, most);
  }
  std::vector<Literal> computed = {Finish(result, sums, Activation::kNone, 0)};
  if (call.has_amax)
    computed.push_back(Literal::Filled(Shape(Type::kF32), MakeScalar(Type::kF32, amax)));
  return WithScratch(x, std::move(computed));
}

Value ExpandScaledGemm(Builder& b, const Instruction& x) {
  const GemmCall& call = ConfigOf<GemmCall>(x);
  const Shape& result = MainResult(x);
  const auto [scales, biases] = ScaledOperands(x);
  const auto wide = [&](Value array) { return b.Convert(array, Type::kF32); };
  Value d = b.Multiply(b.Dot(x.operand(0), x.operand(1), call.dot, Type::kF32),
                       Scaled(b, b.Multiply(wide(scales[0]), wide(scales[1])), call.alpha));
  if (call.beta != 0) {
    Value c = Scaled(b, wide(x.operand(2)), call.beta);
    d = b.Add(d, scales.size() > 3 ? b.Multiply(c, wide(scales[2])) : c);
  }
  if (call.has_bias) d = WithBias(b, d, biases[0], result);
  d = Activate(b, d, call.activation, 0);
  Value amax = b.Reduce(b.Unary(Op::kAbs, d), b.Zeros(Shape(Type::kF32)), Sequence(d->rank()),
                        b.Combiner(Op::kMaximum, Type::kF32));
  if (ByteWidth(result.type) == 1) {  // which saturates
    const double most = DecodeFloat(result.type, FormatOf(result.type).max_finite_bits());
    if (scales.size() > 2) d = b.Multiply(d, wide(scales.back()));
    d = b.Make(Op::kClamp, {b.Like(d, -most), d, b.Like(d, most)});
  }
  return WithZeros(
      b, x, Join(Operands{b.Convert(d, result.type)}, call.has_amax ? Operands{amax} : Operands()));
}

// jax.nn.scaled_matmul: [batch, rows, terms] on both sides, with a scale for each block of terms.
Value ExpandBlockScaledDot(Builder& b, const Instruction& x) {
  const int64_t last = x.operand(0)->rank() - 1;
  const Dims batch = Sequence(std::max<int64_t>(last - 1, 0));
  return b.Make(Op::kScaledDot, x.operands, DotAttrs{batch, {last}, batch, {last}},
                Shape(DeclaredArray(x).type));
}

}  // namespace

void AddMatmuls(CallRegistry& registry) {
  registry.Add("__cublas$lt$matmul$f8", MeaningItsExpansion({.read_config = Reading(ReadGemmCall),
                                                             .check = CheckScaledGemm,
                                                             .evaluate = EvaluateScaledGemm,
                                                             .expand = ExpandScaledGemm}));
  registry.Add(
      "__op$block_scaled_dot",
      // JAX describes the shapes there, and XLA does not read it.
      MeaningItsExpansion({.read_config = ReadingNothingBut("scaled_dot_backend_config"),
                           .check = [](const Instruction& x) { RequireOperandCount(x, 4, 4); },
                           .expand = ExpandBlockScaledDot}));
  for (const char* target : {"__cublas$gemm", "__cublas$lt$matmul"}) {
    registry.Add(target, {.read_config = Reading(ReadGemmCall),
                          .check = CheckGemm,
                          .evaluate = EvaluateGemm,
                          .library = LibraryRoutine::kCublasMatmul,
                          .suits_library = SuitsCublas,
                          .expand = ExpandGemm});
  }
}

}  // namespace hlorun::calls
