#include "ir/shape_rules/solver.h"

namespace hlorun {
namespace {

// The least that gesdd needs with vectors, in its largest workspace. LAPACK works that out in 32
// bits, and does not notice when it wraps.
int64_t GesddWorkspace(Type type, int64_t m, int64_t n) {
  const int64_t k = std::min(m, n), longest = std::max(m, n);
  if (IsComplex(type)) return k * std::max(5 * k + 7, longest < 2 * k ? 2 * (k + longest) + 1 : 0);
  const bool starts_with_qr = longest >= k * 11 / 6;
  return (starts_with_qr ? 4 : 3) * k * k + 7 * k + longest;
}

}  // namespace

std::vector<Shape> SolverResults(const Instruction& x, const SolverCall& call,
                                 std::span<const Shape> operands) {
  const std::string_view name = SpellingOf(call.routine);
  Require(!operands.empty() && operands[0].rank() >= 2 && IsInexact(operands[0].type) &&
              !IsNarrowFloat(operands[0].type),
          x, "for {} needs matrices of f32, f64, c64 or c128", name);
  const Shape& a = operands[0];
  const Dims batch(a.dims.begin(), a.dims.end() - 2);
  const int64_t m = a.dims[a.rank() - 2], n = a.dims.back(), k = std::min(m, n);
  const bool divides_and_conquers = call.routine == Solver::kGesdd && call.vectors;
  if (a.size() > 0 &&
      (m * n > INT32_MAX || (divides_and_conquers && GesddWorkspace(a.type, m, n) > INT32_MAX)))
    Unsupported(x.location, "{} of {} is not supported: LAPACK counts in 32 bits", name, a);
  Require(!call.Has(kSquare) || m == n, x, "for {} needs square matrices, but has {}", name, a);
  Require(!call.Has(kGivesQ) || m >= n, x, "for {} cannot give more columns than rows, as in {}",
          name, a);
  const int64_t high = call.high.value_or(n);
  Require(!call.Has(kTakesRange) || (call.low >= 1 && call.low <= std::max<int64_t>(high, 1) &&
                                     high >= std::min(call.low, n) && high <= n),
          x, "for {} cannot reduce rows {} to {} of {}", name, call.low, high, a);
  const SolverInfo& info = Info(call.routine);
  Require(operands.size() == info.operands.size(), x, "for {} needs {} operands, but has {}", name,
          info.operands.size(), operands.size());

  const Type real = PartType(a.type);
  const int64_t order = call.left_side ? m : n, inner = std::max<int64_t>(n - 1, 0);
  const auto width = [](const Shape& array) { return array.rank() > 0 ? array.dims.back() : 0; };
  const int64_t columns = call.Has(kAppliesQ) ? width(operands[1]) : n;  // that hold reflectors
  const auto each = [&](Type type, const Dims& dims) { return Shape(type, Join(batch, dims)); };
  const auto shape_of = [&](SolverArray array) {
    using enum SolverArray;
    if (call.Omits(array)) return each(a.type, {0, 0});
    switch (array) {
      case kInfo: return each(Type::kS32, {});
      case kPivots: return each(Type::kS32, {k});
      case kColumnOrder: return each(Type::kS32, {n});
      case kTriangle: return each(a.type, {order, order});
      case kReflectors: return each(a.type, {order, columns});
      case kTau: return each(a.type, {k});
      case kGivenTau: return each(a.type, {std::min({width(operands.back()), order, columns})});
      case kInnerTau: return each(a.type, {inner});
      case kRealValues: return each(real, {k});
      case kOffDiagonal: return each(real, {inner});
      case kComplexValues: return each(ComplexType(real), {n});
      case kU: return each(a.type, {m, call.full_matrices ? m : k});
      case kVt: return each(a.type, {call.full_matrices ? n : k, n});
      default: return each(a.type, {m, n});
    }
  };
  for (size_t i = 1; i < operands.size(); ++i) {
    Require(Compatible(operands[i], shape_of(info.operands[i])), x,
            "for {} of {} needs {}, but has {}", name, a, shape_of(info.operands[i]), operands[i]);
  }
  std::vector<Shape> results;
  std::ranges::transform(info.results, std::back_inserter(results), shape_of);
  return results;
}

}  // namespace hlorun
