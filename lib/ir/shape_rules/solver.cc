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
  const Type real = PartType(a.type), complex = ComplexType(real);
  const auto each = [&](Type type, const Dims& dims) { return Shape(type, Join(batch, dims)); };
  const auto vectors = [&](bool is_wanted, int64_t rows, int64_t columns) {
    return each(a.type, is_wanted ? Dims{rows, columns} : Dims{0, 0});
  };
  const Shape same = each(a.type, {m, n}), info = each(Type::kS32, {});
  const int64_t order = call.left_side ? m : n, inner = std::max<int64_t>(n - 1, 0);
  const auto last_size = [&](size_t i, int64_t most) {
    return i < operands.size() && operands[i].rank() > 0 ? std::min(operands[i].dims.back(), most)
                                                         : most;
  };

  std::vector<Shape> others, results;
  bool is_square = false;
  switch (call.routine) {
    case Solver::kTrsm: others = {each(a.type, {order, order})}; break;
    case Solver::kGetrf: results = {each(Type::kS32, {k}), info}; break;
    case Solver::kGeqrf: results = {each(a.type, {k})}; break;
    case Solver::kGeqp3:
      others = {each(Type::kS32, {n})};
      results = {others[0], each(a.type, {k})};
      break;
    case Solver::kOrgqr:
      Require(m >= n, x, "for {} cannot give more columns than rows, as in {}", name, a);
      others = {each(a.type, {last_size(1, n)})};
      break;
    case Solver::kOrmqr:
      others = {each(a.type, {order, last_size(1, INT32_MAX)})};
      others.push_back(each(a.type, {last_size(2, std::min(order, others[0].dims.back()))}));
      break;
    case Solver::kGesdd:
    case Solver::kGesvd:
      results = {each(real, {k}), vectors(call.vectors, m, call.full_matrices ? m : k),
                 vectors(call.vectors, call.full_matrices ? n : k, n), info};
      break;
    default: is_square = true;
  }
  Require(!is_square || m == n, x, "for {} needs square matrices, but has {}", name, a);
  switch (call.routine) {
    case Solver::kPotrf: results = {info}; break;
    case Solver::kSyevd: results = {each(real, {n}), info}; break;
    case Solver::kGeev:
      results = {each(complex, {n}), vectors(call.left_vectors, n, n), vectors(call.vectors, n, n),
                 info};
      break;
    case Solver::kGees: results = {vectors(call.vectors, n, n), each(complex, {n}), info}; break;
    case Solver::kGehrd: {
      const int64_t high = call.high.value_or(n);
      Require(call.low >= 1 && call.low <= std::max<int64_t>(high, 1) &&
                  high >= std::min(call.low, n) && high <= n,
              x, "for {} cannot reduce rows {} to {} of {}", name, call.low, high, a);
      results = {each(a.type, {inner})};
      break;
    }
    case Solver::kSytrd:
      results = {each(real, {n}), each(real, {inner}), each(a.type, {inner})};
      break;
    default: break;
  }

  Require(operands.size() == others.size() + 1, x, "for {} needs {} operands, but has {}", name,
          others.size() + 1, operands.size());
  for (size_t i = 0; i < others.size(); ++i) {
    Require(Compatible(operands[i + 1], others[i]), x, "for {} of {} needs {}, but has {}", name, a,
            others[i], operands[i + 1]);
  }
  return Join(std::vector{same}, results);
}

}  // namespace hlorun
