#include "interpreter/associativity.h"

#include <cmath>
#include <random>

#include "interpreter/scalar.h"
#include "ir/patterns.h"

namespace hlorun {
namespace {

Scalar SmallValue(Type type, std::minstd_rand& random) {
  const auto draw = [&] { return static_cast<int64_t>(random() % 17) - 8; };
  if (type == Type::kPred) return {random() % 2};
  if (IsInteger(type)) return interpreter::IntegerScalar(type, draw());
  const double real = static_cast<double>(draw()) / 4;
  return MakeScalar(type, {real, IsComplex(type) ? static_cast<double>(draw()) / 4 : 0});
}

bool AreClose(Type type, Scalar a, Scalar b) {
  if (a == b || !IsInexact(type)) return a == b;
  const std::complex<double> x = ToComplex(type, a), y = ToComplex(type, b);
  const double step = std::ldexp(1, -FormatOf(PartType(type)).mantissa_bits);
  return std::abs(x - y) <= std::min(8 * step, 0.25) * (1 + std::abs(x));
}

}  // namespace

bool SeemsAssociative(const Computation& combiner) {
  constexpr int kSamples = 64;
  using Scalars = std::vector<Scalar>;
  const std::vector<const Shape*> shapes = combiner.root->shape.Leaves();
  interpreter::ScalarFunction function(combiner);
  const auto combine = [&](const Scalars& a, const Scalars& b) {
    const std::span<const Scalar> results = function(Join(a, b));
    return Scalars(results.begin(), results.end());
  };
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the sample is to be fixed
  for (int sample = 0; sample < kSamples; ++sample) {
    std::array<Scalars, 3> terms;
    for (Scalars& term : terms) {
      for (const Shape* shape : shapes) term.push_back(SmallValue(shape->type, random));
    }
    const Scalars left = combine(combine(terms[0], terms[1]), terms[2]),
                  right = combine(terms[0], combine(terms[1], terms[2]));
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (!AreClose(shapes[i]->type, left[i], right[i])) return false;
    }
  }
  return true;
}

}  // namespace hlorun
