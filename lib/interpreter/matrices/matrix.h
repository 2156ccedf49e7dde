// One matrix in f64, and the two orthogonal steps that every factorization here is made of. A real
// matrix is a complex one whose imaginary parts stay zero.
#pragma once

#include <complex>
#include <optional>
#include <span>
#include <vector>

namespace hlorun::interpreter {

using Complex = std::complex<double>;

// Column by column. A vector is one column.
struct Matrix {
  Matrix() = default;
  explicit Matrix(int64_t rows, int64_t columns = 1)
      : rows(rows), columns(columns), values(rows * columns) {}
  static Matrix Identity(int64_t rows, int64_t columns);
  static Matrix OfNumber(int64_t number);

  Complex& operator()(int64_t i, int64_t j = 0) { return values[j * rows + i]; }
  Complex operator()(int64_t i, int64_t j = 0) const { return values[j * rows + i]; }
  std::span<Complex> Column(int64_t j, int64_t first_row = 0) {
    return std::span(values).subspan(j * rows + first_row, rows - first_row);
  }
  void SwapRows(int64_t i, int64_t k);
  void SwapColumns(int64_t j, int64_t k);
  // Columns j and k become c j + s k and c' k - s' j, where |c|^2 + |s|^2 = 1.
  void RotateColumns(int64_t j, int64_t k, Complex c, Complex s);
  Matrix Adjoint() const;
  // From one of its triangles.
  Matrix Hermitian(bool lower) const;
  // Divides it by a power of two, which it returns, so that no square of an element overflows.
  double Normalize();

  int64_t rows = 0, columns = 0;
  std::vector<Complex> values;
};

using Matrices = std::vector<Matrix>;

double Norm(std::span<const Complex> vector);
// What LAPACK compares to choose a pivot.
inline double PivotSize(Complex x) { return std::abs(x.real()) + std::abs(x.imag()); }

// Householder's H = I - tau v v', where v[0] = 1, on the rows or columns from `first` on.
struct Reflector {
  // The one whose adjoint leaves `x` with a real first element and zeros, with LAPACK's sign. `x`
  // gets that element, and then the rest of v.
  static Reflector Annihilating(std::span<Complex> x, int64_t first);
  // As the above left it in column `j`.
  static Reflector Stored(const Matrix& a, int64_t j, int64_t first, Complex tau);

  Reflector Adjoint() const { return {v, std::conj(tau), first}; }
  void ApplyFromLeft(Matrix& a, int64_t first_column = 0) const;
  void ApplyFromRight(Matrix& a, int64_t row_limit) const;

  std::vector<Complex> v;
  Complex tau;
  int64_t first;
};

// Each gives the results that ir/solvers.def lists.

// factorizations.cc
Matrices Potrf(Matrix a, bool lower);
Matrices Getrf(Matrix a);
Matrices Geqrf(Matrix a);
Matrices Geqp3(Matrix a, const Matrix& goes_first);
// Q c or c Q, or with Q'. The reflector in column j starts at row j + `offset`.
Matrix TimesQ(Matrix c, const Matrix& reflectors, const Matrix& tau, bool left_side = true,
              bool is_adjoint = false, int64_t offset = 0);
// Of the rows and columns [first, end), outside which `a` is taken to be triangular already.
Matrices Gehrd(Matrix a, int64_t first, int64_t end);
Matrices Sytrd(const Matrix& a, bool lower);

// tridiagonal.cc
// Those of the type that a system is given in.
struct FloatLimits {
  double epsilon, smallest_normal;
};
// (x, info). The first of `below` and the last of `above` are not read. With `perturbing`, it goes
// by LAPACK's lagtf and lagts, which move any pivot that would make the solution overflow.
Matrices Gtsv(const Matrix& below, Matrix diagonal, Matrix above, Matrix b,
              const std::optional<FloatLimits>& perturbing);

// hermitian_spectra.cc
Matrices Syevd(const Matrix& a, bool lower);
Matrices Gesvd(Matrix a, bool full_matrices);

// schur.cc
Matrices Gees(Matrix a, bool is_real);
Matrices Geev(Matrix a, bool is_real, bool has_vectors);

}  // namespace hlorun::interpreter
