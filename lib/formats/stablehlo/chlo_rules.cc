// The rules of CHLO's ops, but for those that are plain HLO ops under the same name.
#include <cmath>

#include "formats/stablehlo/rules.h"
#include "ir/special_functions.h"

namespace hlorun::stablehlo {
namespace {

using Value = Instruction*;

// Each of the `count` operands is of one shape, and of floats.
void RequireFloats(const Site& s, size_t count) {
  const auto is_alike = [&](const Instruction* x) {
    return IsFloat(x->type()) && Compatible(x->shape, s.operands[0]->shape);
  };
  if (s.operands.size() != count || !std::ranges::all_of(s.operands, is_alike))
    BadInput(s.op.location, "{} takes {} tensors of floats, of one shape", s.op.name, count);
}

template <Value (*kFunction)(Builder&, Value)>
Operands OfOneFloat(Site& s) {
  RequireFloats(s, 1);
  return {kFunction(s.b, s.operands[0])};
}

template <Value (*kFunction)(Builder&, Value, Value)>
Operands OfTwoFloats(Site& s) {
  RequireFloats(s, 2);
  return {kFunction(s.b, s.operands[0], s.operands[1])};
}

// In f32 if it is narrower, since not every narrow float has an infinity to compare with.
Value Equals(Builder& b, Value x, double infinity) {
  Value wide = b.Convert(x, WorkingType(x->type()));
  return b.Compare(Direction::kEq, wide, b.Like(wide, infinity));
}
Value IsPositiveInfinity(Builder& b, Value x) { return Equals(b, x, INFINITY); }
Value IsNegativeInfinity(Builder& b, Value x) { return Equals(b, x, -INFINITY); }
Value IsInfinity(Builder& b, Value x) { return Equals(b, b.Unary(Op::kAbs, x), INFINITY); }

// atan(z) is -i atanh(i z).
Operands Atan(Site& s) {
  Builder& b = s.b;
  Value z = s.Array(0);
  if (!IsComplex(z->type())) return {b.Binary(Op::kAtan2, z, b.Like(z, 1))};
  Value turned =
      b.Binary(Op::kComplex, b.Unary(Op::kNegate, b.Unary(Op::kImag, z)), b.Unary(Op::kReal, z));
  Value w = b.Unary(Op::kAtanh, turned);
  return {
      b.Binary(Op::kComplex, b.Unary(Op::kImag, w), b.Unary(Op::kNegate, b.Unary(Op::kReal, w)))};
}

// Of x + i y, the real part is (x - y) (x + y), which neither cancels nor overflows early.
Operands Square(Site& s) {
  Builder& b = s.b;
  Value z = s.Array(0);
  if (!IsComplex(z->type())) return {b.Multiply(z, z)};
  Value x = b.Unary(Op::kReal, z), y = b.Unary(Op::kImag, z), product = b.Multiply(x, y);
  Value is_diagonal =
      b.Binary(Op::kAnd, b.Unary(Op::kIsFinite, x),
               b.Compare(Direction::kEq, b.Unary(Op::kAbs, x), b.Unary(Op::kAbs, y)));
  Value real = b.Select(is_diagonal, b.Like(x, 0), b.Multiply(b.Subtract(x, y), b.Add(x, y)));
  return {b.Binary(Op::kComplex, real, b.Add(product, product))};
}

Operands ConstantLike(Site& s) {
  Scanner scanner = s.attributes.Need({"value"}).Open();
  return {
      s.b.Splat(Shape(s.ResultType(), s.Array(0)->dims()), ParseElement(scanner, s.ResultType()))};
}

Operands TopK(Site& s) {
  return s.Make(Op::kTopK,
                TopKAttrs{s.attributes.Need({"k"}).Integer(),
                          !s.attributes.Find({"largest"}) || s.attributes.Bool({"largest"})});
}

// chlo.broadcast_add and the like: the op of that name, after NumPy's broadcasting.
Operands Broadcasting(Site& s) {
  Dims sizes;
  for (size_t i = 0; i < s.operands.size(); ++i)
    sizes = BroadcastTogether(sizes, s.Array(i)->dims());
  if (s.attributes.Find({"broadcast_dimensions"}) &&
      !Shape::Tuple(s.result_shapes).HasUnboundedDims())
    sizes = s.Result().dims;
  for (size_t i = 0; i < s.operands.size(); ++i) {
    Value x = s.Array(i);
    Dims targets = s.attributes.Integers({"broadcast_dimensions"}), kept;
    if (std::ssize(targets) != x->rank() || x->rank() == std::ssize(sizes))
      targets = Sequence(x->rank(), std::ssize(sizes) - x->rank());
    for (int64_t d = 0; d < x->rank(); ++d) {
      if (x->dims()[d] != 1) kept.push_back(d);
    }
    s.operands[i] =
        s.b.Broadcast(s.b.Reshape(x, Pick(x->dims(), kept)), sizes, Pick(targets, kept));
  }
  s.name.remove_prefix(s.name.find('_') + 1);
  return RuleFor("stablehlo", s.name, s.op.location)(s);
}

}  // namespace

std::span<const NamedRule> ChloRules() {
  static constexpr auto kRules = std::to_array<NamedRule>({
      {"atan", Atan},
      {"square", Square},
      {"conj", [](Site& s) { return Operands{s.b.Conjugate(s.Array(0))}; }},
      {"is_inf", OfOneFloat<IsInfinity>},
      {"is_pos_inf", OfOneFloat<IsPositiveInfinity>},
      {"is_neg_inf", OfOneFloat<IsNegativeInfinity>},
      {"erfc", OfOneFloat<special::Erfc>},
      {"erf_inv", OfOneFloat<special::ErfInverse>},
      {"lgamma", OfOneFloat<special::LogGamma>},
      {"digamma", OfOneFloat<special::Digamma>},
      {"bessel_i1e", OfOneFloat<special::ScaledBesselI1>},
      {"polygamma", OfTwoFloats<special::Polygamma>},
      {"zeta", OfTwoFloats<special::HurwitzZeta>},
      {"next_after", OfTwoFloats<special::NextAfter>},
      {"constant_like", ConstantLike},
      {"top_k", TopK},
      {"topk", TopK},
      {"chlo.broadcast_", Broadcasting},
  });
  return kRules;
}

}  // namespace hlorun::stablehlo
