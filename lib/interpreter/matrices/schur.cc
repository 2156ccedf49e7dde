// Eigenvalues of general matrices, by the shifted QR algorithm.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "interpreter/matrices/matrix.h"

namespace hlorun::interpreter {
namespace {

// A = Z T Z'. A real T keeps a 2 by 2 block for each conjugate pair.
struct SchurForm {
  // By the rotation of rows k and k + 1 whose first column lies along (x, y).
  void Rotate(int64_t k, Complex x, Complex y) {
    const double length = std::hypot(std::abs(x), std::abs(y));
    const Complex c = x / length, s = y / length;
    for (int64_t j = k; j < t.columns; ++j) {
      const Complex upper = t(k, j), lower = t(k + 1, j);
      t(k, j) = std::conj(c) * upper + std::conj(s) * lower;
      t(k + 1, j) = c * lower - s * upper;
    }
    t.RotateColumns(k, k + 1, c, s);
    z.RotateColumns(k, k + 1, c, s);
  }

  // The eigenvalues of the block at k, less its last element: the further one first.
  std::pair<Complex, Complex> Offsets(int64_t k) const {
    const Complex half = (t(k, k) - t(k + 1, k + 1)) / 2.0, product = t(k, k + 1) * t(k + 1, k);
    const Complex root = std::sqrt(half * half + product);
    const Complex far = std::abs(half + root) >= std::abs(half - root) ? half + root : half - root;
    return {far, far == 0.0 ? 0 : -product / far};
  }

  void Split(int64_t k, Complex offset) {
    if (t(k + 1, k) != 0.0) Rotate(k, offset, t(k + 1, k));
    t(k + 1, k) = 0;
  }

  // Of a real block: equal diagonal elements if it holds a pair, and else a triangle.
  void Standardize(int64_t k) {
    if (Offsets(k).first.imag() != 0 && t(k, k) != t(k + 1, k + 1)) {
      const double angle =
          std::atan((t(k + 1, k + 1) - t(k, k)).real() / (t(k, k + 1) + t(k + 1, k)).real()) / 2;
      Rotate(k, std::cos(angle), std::sin(angle));
      t(k, k) = t(k + 1, k + 1) = (t(k, k) + t(k + 1, k + 1)) / 2.0;
    }
    if (Offsets(k).first.imag() == 0) Split(k, Offsets(k).first);
  }

  // A real matrix takes two shifts at once, and so stays real.
  void Step(int64_t low, int64_t high, bool is_real, bool is_stuck) {
    auto [far, near] = Offsets(high - 1);
    if (is_stuck) {
      near = Complex(0.75, 0.66) * std::abs(t(high, high - 1));
      far = std::conj(near);
    }
    const Complex first = t(low, low) - t(high, high) - near, below = t(low + 1, low);
    std::vector<Complex> bulge = {first, below};
    if (is_real) {
      const Complex second = t(high, high) + far;
      bulge = {(first * (t(low, low) - second) + t(low, low + 1) * below).real(),
               (below * (first + t(low + 1, low + 1) - second)).real(),
               below * t(low + 2, low + 1)};
    }
    for (int64_t k = low; k < high; ++k) {
      const int64_t size = std::min(std::ssize(bulge), high - k + 1);
      const std::span<Complex> column = k == low ? bulge : t.Column(k - 1, k).first(size);
      const Reflector reflector = Reflector::Annihilating(column, k);
      std::ranges::fill(column.subspan(1), 0);
      reflector.Adjoint().ApplyFromLeft(t, k);
      reflector.ApplyFromRight(t, std::min(k + size, high) + 1);
      reflector.ApplyFromRight(z, z.rows);
    }
  }

  // Returns how many eigenvalues it did not find.
  int64_t Iterate(bool is_real) {
    constexpr int kMostSteps = 300, kStepsBeforeAnotherShift = 10;
    const auto couples = [&](int64_t k) {
      const double beside = std::abs(t(k, k)) + std::abs(t(k - 1, k - 1));
      return std::abs(t(k, k - 1)) > DBL_EPSILON * std::max(beside, DBL_EPSILON);
    };
    for (int64_t high = t.rows - 1, steps = 0; high > 0;) {
      int64_t low = high;
      while (low > 0 && couples(low)) --low;
      if (low > 0) t(low, low - 1) = 0;
      if (low == high || (is_real && low == high - 1)) {
        if (low < high) Standardize(low);
        high = low - 1;
        steps = 0;
      } else if (++steps > kMostSteps) {
        return high + 1;
      } else {
        Step(low, high, is_real, steps % kStepsBeforeAnotherShift == 0);
      }
    }
    return 0;
  }

  // Of a triangular T, by substitution from eigenvalue j.
  Matrix Eigenvector(int64_t j, bool is_left) const {
    constexpr double kTooLarge = 1e100;
    const int64_t direction = is_left ? 1 : -1;
    const double smallest = DBL_EPSILON * std::max(std::abs(t(j, j)), DBL_EPSILON);
    Matrix x(t.rows), vector(t.rows);
    x(j) = 1;
    for (int64_t i = j + direction; i >= 0 && i < t.rows; i += direction) {
      for (int64_t k = j; k != i; k += direction) x(i) += (is_left ? t(k, i) : t(i, k)) * x(k);
      const Complex gap = t(j, j) - t(i, i);
      x(i) /= std::abs(gap) < smallest ? smallest : gap;
      if (std::abs(x(i)) > kTooLarge) x.Normalize();
    }
    for (int64_t k = 0; k < t.rows; ++k) {
      for (int64_t i = 0; i < t.rows; ++i)
        vector(i) += z(i, k) * (is_left ? std::conj(x(k)) : x(k));
    }
    return vector;
  }

  Matrix t, z;
};

// Scales rows and columns by powers of two until their norms are alike, and returns those powers.
std::vector<double> Balance(Matrix& a) {
  constexpr int kMostSweeps = 100;
  std::vector<double> scales(a.rows, 1);
  bool has_changed = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_changed, false); ++sweep) {
    for (int64_t k = 0; k < a.rows; ++k) {
      double column = 0, row = 0;
      for (int64_t i = 0; i < a.rows; ++i) {
        column += std::abs(a(i, k));
        row += std::abs(a(k, i));
      }
      if (column == 0 || row == 0) continue;
      const double scale = std::ldexp(1, (std::ilogb(row) - std::ilogb(column)) / 2);
      if (column * scale + row / scale >= 0.95 * (column + row)) continue;
      has_changed = true;
      scales[k] *= scale;
      for (int64_t i = 0; i < a.rows; ++i) {
        a(i, k) *= scale;
        a(k, i) /= scale;
      }
    }
  }
  return scales;
}

// As LAPACK gives it: of length 1, and with its largest element real.
void MakeUnit(Matrix& vector) {
  const Complex largest =
      std::ranges::max(vector.values, {}, [](Complex x) { return std::abs(x); });
  const Complex divisor = Norm(vector.values) * (largest / std::abs(largest));
  for (Complex& x : vector.values) x /= divisor;
}

}  // namespace

Matrices Gees(Matrix a, bool is_real) {
  const int64_t n = a.rows;
  const double scale = a.Normalize();
  const Matrices reduced = Gehrd(a, 0, a.rows);
  SchurForm form{reduced[0],
                 TimesQ(Matrix::Identity(n, n), reduced[0], reduced[1], true, false, 1)};
  for (int64_t j = 0; j + 2 < n; ++j) std::ranges::fill(form.t.Column(j, j + 2), 0);
  const int64_t info = form.Iterate(is_real);

  Matrix values(n);
  for (int64_t j = 0; j < n; ++j) {
    values(j) = form.t(j, j);
    if (j == 0 || form.t(j, j - 1) == 0.0) continue;
    values(j - 1).imag(std::sqrt(std::abs(form.t(j, j - 1) * form.t(j - 1, j))));
    values(j) = std::conj(values(j - 1));
  }
  for (Matrix* scaled : {&form.t, &values}) {
    for (Complex& x : scaled->values) x *= scale;
  }
  return {form.t, form.z, values, Matrix::OfNumber(info)};
}

Matrices Geev(Matrix a, bool is_real, bool has_vectors) {
  const int64_t n = a.rows;
  const double scale = a.Normalize();
  const std::vector<double> scales = Balance(a);
  const Matrices schur = Gees(a, is_real);
  SchurForm form{schur[0], schur[1]};
  Matrices results = {a, schur[2], Matrix(n, n), Matrix(n, n), schur[3]};
  Matrix& values = results[1];
  for (int64_t j = 0; j + 1 < n; ++j) form.Split(j, values(j) - form.t(j + 1, j + 1));

  for (int64_t j = 0; j < n && has_vectors; ++j) {
    if (is_real && values(j).imag() < 0) continue;
    for (const bool is_left : {true, false}) {
      Matrix vector = form.Eigenvector(j, is_left), &packed = results[is_left ? 2 : 3];
      for (int64_t i = 0; i < n; ++i) vector(i) *= is_left ? 1 / scales[i] : scales[i];
      MakeUnit(vector);
      for (int64_t i = 0; i < n; ++i) {
        packed(i, j) = vector(i);
        if (is_real && values(j).imag() > 0 && j + 1 < n) packed(i, j + 1) = vector(i).imag();
      }
    }
  }
  for (Complex& value : values.values) value *= scale;
  return results;
}

}  // namespace hlorun::interpreter
