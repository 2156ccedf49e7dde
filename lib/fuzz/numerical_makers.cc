// The errors of these ops scale with a whole line or matrix, not with one element. So each result
// is scaled to about 1 and moved away from zero, where a relative bound can judge it.
#include <cmath>

#include "fuzz/scope.h"

namespace hlorun::fuzz {
namespace {

Value AwayFromZero(Scope& s, Value x, double scale) {
  const std::complex<double> offset = IsComplex(x->type()) ? std::complex(4.0, 4.0) : 128.0;
  return s.b.Add(s.b.Multiply(x, s.b.Like(x, 1 / scale)), s.b.Splat(x->shape, offset));
}

Type NumericalType(Scope& s) {
  return s.dice.Of({Type::kF32, Type::kF64, Type::kC64, Type::kC128});
}

Value Transform(Scope& s) {
  const FftKind kind = s.dice.Of({FftKind::kFft, FftKind::kIfft, FftKind::kRfft, FftKind::kIrfft});
  const Type real = s.dice.Of({Type::kF32, Type::kF64});
  const int64_t rank = s.dice.Of({1, 1, 1, 2, 3});
  Dims lengths(rank);
  for (int64_t& length : lengths)
    length = s.dice.Between(1, rank == 1 ? s.dice.Of({16, 130, 700}) : 12);
  Dims dims = Join(Dims{s.dice.Of({1, 2, 5, 19})}, lengths);
  if (kind == FftKind::kIrfft) dims.back() = dims.back() / 2 + 1;
  Value x = s.Summable(s.Shaped(kind == FftKind::kRfft ? real : ComplexType(real), dims));
  const bool is_inverse = kind == FftKind::kIfft || kind == FftKind::kIrfft;
  return AwayFromZero(s, s.b.Make(Op::kFft, {x}, FftAttrs{kind, lengths}),
                      is_inverse ? 4 : 4 * static_cast<double>(Product(lengths)));
}

// A batch of matrices whose diagonal outweighs the rest, so that they are well conditioned.
Value DominantMatrices(Scope& s, Type type) {
  Builder& b = s.b;
  const int64_t order = s.dice.Between(1, s.dice.Of({5, 20, 70}));
  Value x = s.Summable(s.Shaped(type, {s.dice.Between(1, 3), order, order}));
  const Shape places(Type::kS32, x->dims());
  return b.Select(b.Compare(Direction::kEq, b.Iota(places, 1), b.Iota(places, 2)), b.Like(x, 2),
                  b.Multiply(x, b.Like(x, 0.125 / static_cast<double>(order))));
}

Value Cholesky(Scope& s) {
  Value a = DominantMatrices(s, NumericalType(s));
  return AwayFromZero(s, s.b.Make(Op::kCholesky, {a}, CholeskyAttrs{s.dice.OneIn(2)}), 1);
}

Value TriangularSolve(Scope& s) {
  Value a = DominantMatrices(s, NumericalType(s));
  const TriangularSolveAttrs attrs{s.dice.OneIn(2), s.dice.OneIn(2), s.dice.OneIn(2),
                                   static_cast<MatrixTranspose>(s.dice.Below(3))};
  Dims dims = a->dims();
  dims[attrs.left_side ? 2 : 1] = s.dice.Between(1, 20);
  return AwayFromZero(
      s, s.b.Make(Op::kTriangularSolve, {a, s.Summable(s.Shaped(a->type(), dims))}, attrs), 8);
}

// Only results that have one right value, whatever the algorithm.
Value LapackCall(Scope& s) {
  Value a = DominantMatrices(s, s.dice.Of({Type::kF32, Type::kF64}));
  const auto [results, routine, config, judged] =
      s.dice.Of<std::tuple<std::string_view, std::string_view, std::string_view, int64_t>>(
          {{"{0}[{1},{2},{2}], s32[{1},{2}], s32[{1}]", "getrf", "", 0},
           {"{0}[{1},{2},{2}], {0}[{1},{2}]", "geqrf", "", 0},
           {"{0}[{1},{2},{2}], {0}[{1},{2}], s32[{1}]", "syevd",
            ", backend_config={mode = 86 : ui8, uplo = 76 : ui8}", 1},
           {"{0}[{1},{2},{2}], {0}[{1},{2}], {0}[{1},{2},{2}], {0}[{1},{2},{2}], s32[{1}]", "gesdd",
            ", backend_config={mode = 65 : ui8}", 1}});
  const std::string text =
      fmt::format(R"(r = ({}) custom-call(p0), custom_call_target="lapack_{}{}_ffi"{})",
                  fmt::format(fmt::runtime(results), Name(a->type()), a->dims()[0], a->dims()[1]),
                  a->type() == Type::kF32 ? 's' : 'd', routine, config);
  return AwayFromZero(s, s.b.Element(s.Parsed(text, {a}), judged), 2);
}

}  // namespace

std::span<const Maker> NumericalMakers() {
  static constexpr auto kMakers =
      std::to_array<Maker>({Transform, Transform, Cholesky, TriangularSolve, LapackCall});
  return kMakers;
}

}  // namespace hlorun::fuzz
