#include "interpreter/matrices/matrix.h"

#include <algorithm>
#include <cmath>

namespace hlorun::interpreter {

Matrix Matrix::Identity(int64_t rows, int64_t columns) {
  Matrix identity(rows, columns);
  for (int64_t i = 0; i < std::min(rows, columns); ++i) identity(i, i) = 1;
  return identity;
}

Matrix Matrix::OfNumber(int64_t number) {
  Matrix scalar(1);
  scalar(0) = static_cast<double>(number);
  return scalar;
}

void Matrix::SwapRows(int64_t i, int64_t k) {
  for (int64_t j = 0; j < columns; ++j) std::swap((*this)(i, j), (*this)(k, j));
}

void Matrix::SwapColumns(int64_t j, int64_t k) {
  for (int64_t i = 0; i < rows; ++i) std::swap((*this)(i, j), (*this)(i, k));
}

void Matrix::RotateColumns(int64_t j, int64_t k, Complex c, Complex s) {
  for (int64_t i = 0; i < rows; ++i) {
    const Complex x = (*this)(i, j), y = (*this)(i, k);
    (*this)(i, j) = c * x + s * y;
    (*this)(i, k) = std::conj(c) * y - std::conj(s) * x;
  }
}

Matrix Matrix::Adjoint() const {
  Matrix adjoint(columns, rows);  // NOLINT(readability-suspicious-call-argument)
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t i = 0; i < rows; ++i) adjoint(j, i) = std::conj((*this)(i, j));
  }
  return adjoint;
}

Matrix Matrix::Hermitian(bool lower) const {
  Matrix whole = lower ? *this : Adjoint();
  for (int64_t j = 0; j < columns; ++j) {
    whole(j, j).imag(0);
    for (int64_t i = 0; i < j; ++i) whole(i, j) = std::conj(whole(j, i));
  }
  return whole;
}

double Matrix::Normalize() {
  double largest = 0;
  for (const Complex x : values)
    largest = std::max({largest, std::abs(x.real()), std::abs(x.imag())});
  const double scale = largest > 0 ? std::ldexp(1, std::ilogb(largest)) : 1;
  for (Complex& x : values) x /= scale;
  return scale;
}

double Norm(std::span<const Complex> vector) {
  double norm = 0;
  for (const Complex x : vector) norm = std::hypot(norm, std::abs(x));
  return norm;
}

Reflector Reflector::Annihilating(std::span<Complex> x, int64_t first) {
  const Complex alpha = x[0];
  Complex tau = 0;
  if (Norm(x.subspan(1)) != 0 || alpha.imag() != 0) {
    const double beta = -std::copysign(Norm(x), alpha.real());
    tau = (beta - alpha) / beta;
    for (Complex& element : x) element /= alpha - beta;
    x[0] = beta;
  }
  Reflector reflector{{x.begin(), x.end()}, tau, first};
  reflector.v[0] = 1;
  return reflector;
}

Reflector Reflector::Stored(const Matrix& a, int64_t j, int64_t first, Complex tau) {
  Reflector reflector{{1}, tau, first};
  for (int64_t i = first + 1; i < a.rows; ++i) reflector.v.push_back(a(i, j));
  return reflector;
}

void Reflector::ApplyFromLeft(Matrix& a, int64_t first_column) const {
  for (int64_t j = first_column; j < a.columns && tau != 0.0; ++j) {
    const std::span<Complex> column = a.Column(j, first);
    Complex along = 0;
    for (size_t i = 0; i < v.size(); ++i) along += std::conj(v[i]) * column[i];
    along *= tau;
    for (size_t i = 0; i < v.size(); ++i) column[i] -= along * v[i];
  }
}

void Reflector::ApplyFromRight(Matrix& a, int64_t row_limit) const {
  if (tau == 0.0) return;
  std::vector<Complex> along(row_limit);
  for (int64_t j = 0; j < std::ssize(v); ++j) {
    for (int64_t i = 0; i < row_limit; ++i) along[i] += a(i, first + j) * v[j];
  }
  for (int64_t j = 0; j < std::ssize(v); ++j) {
    const Complex factor = tau * std::conj(v[j]);
    for (int64_t i = 0; i < row_limit; ++i) a(i, first + j) -= along[i] * factor;
  }
}

}  // namespace hlorun::interpreter
