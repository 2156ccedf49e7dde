// Eigenvalues of Hermitian matrices, and singular values.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "interpreter/matrices/matrix.h"

namespace hlorun::interpreter {
namespace {

// The columns of each of `vectors` go with their values.
void SortBy(auto precedes, Matrix& values, std::initializer_list<Matrix*> vectors) {
  for (int64_t j = 0; j < values.rows; ++j) {
    const std::span<Complex> rest = values.Column(0, j);
    const auto real = [](Complex x) { return x.real(); };
    const int64_t k = j + (std::ranges::min_element(rest, precedes, real) - rest.begin());
    std::swap(values(j), values(k));
    for (Matrix* matrix : vectors) matrix->SwapColumns(j, k);
  }
}

// One QR step with Wilkinson's shift, on rows `low` to `high` of the tridiagonal matrix (d, e).
void ChaseBulge(std::vector<double>& d, std::vector<double>& e, int64_t low, int64_t high,
                Matrix& vectors) {
  const double half = (d[high - 1] - d[high]) / 2, last = e[high - 1];
  const double shift =
      d[high] - last * (last / (half + std::copysign(std::hypot(half, last), half)));
  double kept = d[low] - shift, bulge = e[low];
  for (int64_t k = low; k < high; ++k) {
    const double length = std::hypot(kept, bulge);
    const double c = length > 0 ? kept / length : 1, s = length > 0 ? bulge / length : 0;
    if (k > low) e[k - 1] = length;
    const double gap = d[k + 1] - d[k], moved = s * (s * gap + 2 * c * e[k]);
    d[k] += moved;
    d[k + 1] -= moved;
    kept = e[k] = c * s * gap + (c * c - s * s) * e[k];
    if (k + 1 < high) bulge = s * std::exchange(e[k + 1], c * e[k + 1]);
    vectors.RotateColumns(k, k + 1, c, s);
  }
}

// Jacobi's rotation. Returns false if the two columns are orthogonal already.
bool Orthogonalize(Matrix& a, Matrix& v, int64_t j, int64_t k) {
  constexpr double kNegligibleSquare = DBL_MIN / DBL_EPSILON;
  double first = 0, second = 0;
  Complex inner = 0;
  for (int64_t i = 0; i < a.rows; ++i) {
    first += std::norm(a(i, j));
    second += std::norm(a(i, k));
    inner += std::conj(a(i, k)) * a(i, j);
  }
  const double size = std::abs(inner);
  if (std::min(first, second) < kNegligibleSquare ||
      size <= DBL_EPSILON * std::sqrt(static_cast<double>(a.rows) * first) * std::sqrt(second))
    return false;
  const double ratio = (first - second) / (2 * size);
  const double tangent = std::copysign(1, ratio) / (std::abs(ratio) + std::hypot(1, ratio));
  const double cosine = 1 / std::hypot(1, tangent);
  for (Matrix* matrix : {&a, &v})
    matrix->RotateColumns(j, k, cosine, cosine * tangent * inner / size);
  return true;
}

}  // namespace

Matrices Syevd(const Matrix& a, bool lower) {
  const int64_t n = a.rows;
  Matrix whole = a.Hermitian(lower);
  const double scale = whole.Normalize();
  const Matrices reduced = Sytrd(whole, true);
  Matrix vectors = TimesQ(Matrix::Identity(n, n), reduced[0], reduced[3], true, false, 1);
  std::vector<double> d, e;
  for (const Complex x : reduced[1].values) d.push_back(x.real());
  for (const Complex x : reduced[2].values) e.push_back(x.real());

  const auto couples = [&](int64_t k) {
    return std::abs(e[k]) >
           DBL_EPSILON * std::max(std::abs(d[k]) + std::abs(d[k + 1]), DBL_EPSILON);
  };
  int64_t high = n - 1;
  for (int64_t steps_left = 30 * n; high > 0 && steps_left > 0; --steps_left) {
    int64_t low = high;
    while (low > 0 && couples(low - 1)) --low;
    if (low > 0) e[low - 1] = 0;
    if (low == high) {
      --high;
    } else {
      ChaseBulge(d, e, low, high, vectors);
    }
  }
  Matrix values(n);
  for (int64_t j = 0; j < n; ++j) values(j) = scale * d[j];
  SortBy(std::less(), values, {&vectors});
  return {vectors, values, Matrix::OfNumber(high)};
}

// Rotations make the columns of A V orthogonal. Their QR factorization then gives all of U, even
// where columns are zero.
Matrices Gesvd(Matrix a, bool full_matrices) {
  if (a.rows < a.columns) {
    const Matrices of_adjoint = Gesvd(a.Adjoint(), full_matrices);
    return {a, of_adjoint[1], of_adjoint[3].Adjoint(), of_adjoint[2].Adjoint(), of_adjoint[4]};
  }
  constexpr int kMostSweeps = 100;
  const int64_t n = a.columns;
  const double scale = a.Normalize();
  Matrix v = Matrix::Identity(n, n), values(n);
  bool has_turned = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_turned, false); ++sweep) {
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t k = j + 1; k < n; ++k) has_turned |= Orthogonalize(a, v, j, k);
    }
  }
  for (int64_t j = 0; j < n; ++j) values(j) = scale * Norm(a.Column(j));
  SortBy(std::greater(), values, {&a, &v});

  const Matrices qr = Geqrf(a);
  Matrix signs = Matrix::Identity(a.rows, full_matrices ? a.rows : n);
  for (int64_t j = 0; j < n; ++j) signs(j, j) = qr[0](j, j).real() < 0 ? -1 : 1;
  return {a, values, TimesQ(signs, qr[0], qr[1]), v.Adjoint(),
          Matrix::OfNumber(has_turned ? 1 : 0)};
}

}  // namespace hlorun::interpreter
