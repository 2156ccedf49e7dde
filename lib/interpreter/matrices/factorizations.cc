// Those that end after a fixed number of steps. They choose pivots and signs as LAPACK does.
#include <algorithm>
#include <cmath>

#include "interpreter/matrices/matrix.h"

namespace hlorun::interpreter {
namespace {

// Returns its tau.
Complex ReflectColumn(Matrix& a, int64_t j) {
  const Reflector reflector = Reflector::Annihilating(a.Column(j, j), j);
  reflector.Adjoint().ApplyFromLeft(a, j + 1);
  return reflector.tau;
}

Matrix Reversed(Matrix a) {
  std::ranges::reverse(a.values);
  return a;
}

}  // namespace

Matrices Potrf(Matrix a, bool lower) {
  if (!lower) a = a.Adjoint();
  int64_t j = 0;
  for (; j < a.columns && a(j, j).real() > 0; ++j) {
    const double root = std::sqrt(a(j, j).real());
    for (Complex& x : a.Column(j, j)) x /= root;
    a(j, j) = root;
    for (int64_t k = j + 1; k < a.columns; ++k) {
      const Complex factor = std::conj(a(k, j));
      for (int64_t i = k; i < a.rows; ++i) a(i, k) -= a(i, j) * factor;
    }
  }
  return {lower ? a : a.Adjoint(), Matrix::OfNumber(j < a.columns ? j + 1 : 0)};
}

Matrices Getrf(Matrix a) {
  Matrix pivots(std::min(a.rows, a.columns));
  int64_t info = 0;
  for (int64_t j = 0; j < pivots.rows; ++j) {
    const std::span<Complex> column = a.Column(j, j);
    const int64_t pivot = j + (std::ranges::max_element(column, {}, PivotSize) - column.begin());
    pivots(j) = static_cast<double>(pivot + 1);
    a.SwapRows(j, pivot);
    if (a(j, j) == 0.0) {
      if (info == 0) info = j + 1;
      continue;
    }
    for (Complex& x : a.Column(j, j + 1)) x /= a(j, j);
    for (int64_t k = j + 1; k < a.columns; ++k) {
      const Complex factor = a(j, k);
      for (int64_t i = j + 1; i < a.rows; ++i) a(i, k) -= a(i, j) * factor;
    }
  }
  return {a, pivots, Matrix::OfNumber(info)};
}

Matrices Geqrf(Matrix a) {
  Matrix tau(std::min(a.rows, a.columns));
  for (int64_t j = 0; j < tau.rows; ++j) tau(j) = ReflectColumn(a, j);
  return {a, tau};
}

Matrices Geqp3(Matrix a, const Matrix& goes_first) {
  Matrix order(a.columns), tau(std::min(a.rows, a.columns));
  const auto swap = [&](int64_t j, int64_t k) {
    a.SwapColumns(j, k);
    std::swap(order(j), order(k));
  };
  int64_t fixed = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    order(j) = static_cast<double>(j + 1);
    if (goes_first(j) != 0.0) swap(j, fixed++);
  }
  for (int64_t j = 0; j < tau.rows; ++j) {
    std::vector<double> norms;
    for (int64_t k = j; k < (j < fixed ? j + 1 : a.columns); ++k)
      norms.push_back(Norm(a.Column(k, j)));
    swap(j, j + (std::ranges::max_element(norms) - norms.begin()));
    tau(j) = ReflectColumn(a, j);
  }
  return {a, order, tau};
}

Matrix TimesQ(Matrix c, const Matrix& reflectors, const Matrix& tau, bool left_side,
              bool is_adjoint, int64_t offset) {
  for (int64_t step = 0; step < tau.rows; ++step) {
    const int64_t j = left_side == is_adjoint ? step : tau.rows - 1 - step;
    const Reflector reflector =
        Reflector::Stored(reflectors, j, j + offset, is_adjoint ? std::conj(tau(j)) : tau(j));
    if (left_side) {
      reflector.ApplyFromLeft(c);
    } else {
      reflector.ApplyFromRight(c, c.rows);
    }
  }
  return c;
}

Matrices Gehrd(Matrix a, int64_t first, int64_t end) {
  Matrix tau(a.rows - 1);
  for (int64_t j = first; j + 1 < end; ++j) {
    const Reflector reflector =
        Reflector::Annihilating(a.Column(j, j + 1).first(end - j - 1), j + 1);
    reflector.ApplyFromRight(a, end);
    reflector.Adjoint().ApplyFromLeft(a, j + 1);
    tau(j) = reflector.tau;
  }
  return {a, tau};
}

// For the upper triangle, LAPACK works from the last column back.
Matrices Sytrd(const Matrix& a, bool lower) {
  const Matrix given = lower ? a : Reversed(a);
  const Matrices reduced = Gehrd(given.Hermitian(true), 0, a.rows);
  Matrices results = {reduced[0], Matrix(a.rows), Matrix(a.rows - 1), reduced[1]};
  for (int64_t j = 0; j < a.rows; ++j) {
    results[1](j) = results[0](j, j) = reduced[0](j, j).real();
    if (j > 0) results[2](j - 1) = reduced[0](j, j - 1);
    for (int64_t i = 0; i < j; ++i) results[0](i, j) = given(i, j);
  }
  if (!lower) std::ranges::transform(results, results.begin(), Reversed);
  return results;
}

}  // namespace hlorun::interpreter
