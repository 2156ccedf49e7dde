#include "harness/compare/tolerance.h"

#include <cmath>

#include "ir/values/magnitude.h"

namespace hlorun {
namespace {

// The absolute bound is a share of the array's typical magnitude. In a narrow float, one rounding
// that goes the other way is a whole step.
Bounds BoundsForPrecision(int mantissa_bits) {
  if (mantissa_bits > 23) return {1e-10, 1e-9};
  if (mantissa_bits == 23) return {2e-4, 1e-3};
  return {std::ldexp(8, -mantissa_bits), std::ldexp(2, -mantissa_bits)};
}

}  // namespace

Tolerance::Tolerance(const Request& request, const Module& module) : request_(request) {
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      is_approximate_ = is_approximate_ || x->Has(kApproximate) || x->Is(Op::kCustomCall) ||
                        x->Is(Op::kRng) || IsComplex(x->type());
      if (IsInexact(x->type()) && !x->operands.empty() && !x->Has(kView)) {
        fewest_mantissa_bits_ =
            std::min(fewest_mantissa_bits_, FormatOf(PartType(x->type())).mantissa_bits);
      }
    }
  }
}

Bounds Tolerance::For(const Literal& expected) const {
  const Type type = expected.type();
  if (request_.absolute || request_.relative)
    return {request_.absolute.value_or(0), request_.relative.value_or(0)};
  if (request_.is_exact || !IsInexact(type)) return {};

  const auto [typical, largest] = MagnitudesOf(expected);
  const int own_bits = FormatOf(PartType(type)).mantissa_bits;
  Bounds bounds =
      BoundsForPrecision(is_approximate_ ? std::min(own_bits, fewest_mantissa_bits_) : own_bits);
  bounds.absolute *= is_approximate_ ? typical : 0;
  // Whatever happened on the way, a result of full precision that is 1% off fails.
  constexpr double kUnderOnePercent = 0.009;
  const double limit = IsNarrowFloat(PartType(type)) ? 0.25 : kUnderOnePercent;
  return {std::min(bounds.absolute, limit * largest), std::min(bounds.relative, limit)};
}

}  // namespace hlorun
