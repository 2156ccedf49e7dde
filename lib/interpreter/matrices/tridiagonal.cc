// Elimination with row swaps, on three diagonals and the one more that the swaps fill in.
#include <algorithm>
#include <cmath>
#include <functional>

#include "interpreter/matrices/matrix.h"

namespace hlorun::interpreter {
namespace {

// Real numbers get real arithmetic, which keeps the sign of a zero. That of a pivot decides which
// way it is perturbed.
Complex Combine(auto operation, Complex a, Complex b) {
  return a.imag() == 0 && b.imag() == 0 ? operation(a.real(), b.real()) : operation(a, b);
}

// The upper triangular factor, by its diagonals.
struct Triangle {
  Matrix diagonal, above, fill;

  double RowSum(int64_t i) const { return std::abs(diagonal(i)) + std::abs(above(i)); }
  double RowMax(int64_t i) const {
    return std::max({std::abs(diagonal(i)), std::abs(above(i)), std::abs(fill(i))});
  }
};

// With `is_scaled`, each candidate for a pivot is measured against the size of its row.
void Eliminate(const Matrix& below, Triangle& u, Matrix& b, bool is_scaled) {
  double scale = u.RowSum(0);
  for (int64_t i = 0; i + 1 < b.rows; ++i) {
    Complex eliminated = below(i + 1);
    const double next_scale = std::abs(eliminated) + u.RowSum(i + 1);
    const double own = u.diagonal(i) == 0.0 ? 0 : std::abs(u.diagonal(i)) / scale;
    const bool swaps = is_scaled ? own < std::abs(eliminated) / next_scale
                                 : PivotSize(u.diagonal(i)) < PivotSize(eliminated);
    if (swaps) {
      std::swap(u.diagonal(i), eliminated);
      std::swap(u.above(i), u.diagonal(i + 1));
      std::swap(u.fill(i), u.above(i + 1));
      b.SwapRows(i, i + 1);
    }
    const Complex factor =
        eliminated == 0.0 && !swaps ? 0 : Combine(std::divides(), eliminated, u.diagonal(i));
    u.diagonal(i + 1) -= Combine(std::multiplies(), factor, u.above(i));
    u.above(i + 1) -= Combine(std::multiplies(), factor, u.fill(i));
    for (int64_t j = 0; j < b.columns; ++j) b(i + 1, j) -= factor * b(i, j);
    scale = swaps ? u.RowSum(i + 1) : next_scale;
  }
}

Complex Perturbed(Complex pivot, double largest_dividend, double step, double smallest_normal) {
  const double least = std::min(1.0, largest_dividend * smallest_normal);
  for (step = std::copysign(step, pivot.real()); pivot == 0.0 || std::abs(pivot) < least; step *= 2)
    pivot += step;
  return pivot;
}

}  // namespace

Matrices Gtsv(const Matrix& below, Matrix diagonal, Matrix above, Matrix b,
              const std::optional<FloatLimits>& perturbing) {
  const int64_t n = b.rows;
  Triangle u{std::move(diagonal), std::move(above), Matrix(n)};
  u.above(n - 1) = 0;
  std::ranges::fill(u.fill.values, -0.0);  // so that what is subtracted from it is just negated
  double largest = u.RowMax(0);
  Eliminate(below, u, b, perturbing.has_value());
  for (int64_t i = 0; i < n; ++i) {
    if (i != n - 2) largest = std::max(largest, u.RowMax(i));  // JAX leaves that row out
  }
  int64_t info = 0;
  for (int64_t i = n - 1; i >= 0; --i) {
    Complex pivot = u.diagonal(i);
    if (pivot == 0.0) info = i + 1;
    double largest_dividend = 0;
    for (int64_t j = 0; j < b.columns; ++j) {
      if (i + 1 < n) b(i, j) -= u.above(i) * b(i + 1, j);
      if (i + 2 < n) b(i, j) -= u.fill(i) * b(i + 2, j);
      largest_dividend = std::max(largest_dividend, std::abs(b(i, j)));
    }
    if (perturbing) {
      const auto [epsilon, smallest_normal] = *perturbing;
      pivot = Perturbed(pivot, largest_dividend, std::max(smallest_normal, epsilon * largest),
                        smallest_normal);
    }
    for (int64_t j = 0; j < b.columns; ++j) b(i, j) /= pivot;
  }
  return {b, Matrix::OfNumber(info)};
}

}  // namespace hlorun::interpreter
