#include "calls/epilogues.h"

#include <cmath>
#include <numbers>

#include "interpreter/arrays.h"
#include "interpreter/ops.h"

namespace hlorun::calls {
namespace {

using interpreter::Complex;

double Activated(Activation activation, double v, double leaky_slope) {
  const double relu = v > 0 || std::isnan(v) ? v : 0;
  switch (activation) {
    case Activation::kSigmoid: return 1 / (1 + std::exp(-v));
    case Activation::kRelu: return relu;
    case Activation::kRelu6: return std::min(relu, 6.0);
    case Activation::kTanh: return std::tanh(v);
    case Activation::kElu: return v > 0 ? v : std::expm1(v);
    case Activation::kLeakyRelu: return v > 0 ? v : leaky_slope * v;
    case Activation::kGelu:
      return v / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v)));
    case Activation::kSilu: return v / (1 + std::exp(-v));
    default: return v;
  }
}

}  // namespace

Type WideType(const Shape& result) { return IsComplex(result.type) ? Type::kC128 : Type::kF64; }

// Multiplying by a real factor as if it were complex would turn an infinity into NaNs.
void AddScaled(Sums& sums, Complex scale, const Literal& terms) {
  const Sums values = interpreter::ToNumbers<Complex>(terms);
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] += scale.imag() == 0 ? scale.real() * values[i] : scale * values[i];
  }
}

Literal Finish(const Shape& shape, Sums values, Activation activation, double leaky_slope) {
  for (Complex& value : values) {
    value.real(Activated(activation, value.real(), leaky_slope));
    if (!IsInexact(shape.type)) value.real(std::rint(value.real()));
  }
  return interpreter::Converted(
      interpreter::FromNumbers(Shape(WideType(shape), shape.dims), values), shape.type);
}

Literal WithScratch(const Instruction& x, std::vector<Literal> computed) {
  if (!x.shape.is_tuple()) return computed[0];
  while (computed.size() < x.shape.elements.size()) {
    computed.push_back(Literal::Filled(x.shape.elements[computed.size()], {}));
  }
  return Literal::Tuple(std::move(computed));
}

Type AccumulatorType(Type result) { return IsInteger(result) ? Type::kF64 : WorkingType(result); }

Value Scaled(Builder& b, Value x, std::complex<double> scale) {
  return scale == 1.0 ? x : b.Multiply(x, b.Splat(x->shape, scale));
}

Value Activate(Builder& b, Value v, Activation activation, double leaky_slope) {
  const auto positive = [&] { return b.Compare(Direction::kGt, v, b.Like(v, 0)); };
  switch (activation) {
    case Activation::kSigmoid: return b.Unary(Op::kLogistic, v);
    case Activation::kRelu: return b.Binary(Op::kMaximum, v, b.Like(v, 0));
    case Activation::kRelu6: return b.Make(Op::kClamp, {b.Like(v, 0), v, b.Like(v, 6)});
    case Activation::kTanh: return b.Unary(Op::kTanh, v);
    case Activation::kElu: return b.Select(positive(), v, b.Unary(Op::kExponentialMinusOne, v));
    case Activation::kLeakyRelu: return b.Select(positive(), v, Scaled(b, v, leaky_slope));
    case Activation::kGelu: {  // (1 + tanh(u)) / 2 is logistic(2 u)
      Value cubic = b.Add(v, Scaled(b, b.Multiply(v, b.Multiply(v, v)), 0.044715));
      return b.Multiply(v,
                        b.Unary(Op::kLogistic, Scaled(b, cubic, std::sqrt(8 / std::numbers::pi))));
    }
    case Activation::kSilu: return b.Multiply(v, b.Unary(Op::kLogistic, v));
    default: return v;
  }
}

Value Results(Builder& b, const Instruction& x, const Operands& computed) {
  Operands results = computed;
  for (size_t i = 0; i < computed.size(); ++i) {
    const Type type = x.shape.Leaves()[i]->type;
    results[i] = b.Convert(
        IsInteger(type) ? b.Unary(Op::kRoundNearestEven, computed[i]) : computed[i], type);
  }
  return WithZeros(b, x, results);
}

}  // namespace hlorun::calls
