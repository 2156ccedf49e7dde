// Dense linear algebra, in LAPACK's terms.
#pragma once

#include <optional>
#include <string>

#include "ir/attributes/fields.h"

namespace hlorun {

enum class MatrixTranspose : uint8_t { kNone, kTranspose, kAdjoint };
constexpr auto Spellings(MatrixTranspose) {
  return Spelled("NO_TRANSPOSE", "TRANSPOSE", "ADJOINT");
}

// Each overwrites its first operand, which is so its first result. Pivots count from 1.
enum class Solver : uint8_t {
  kPotrf,  // Cholesky: (a) -> (factor, info)
  kTrsm,   // triangular solve: (b, a) -> (x)
  kGetrf,  // LU: (a) -> (factors, pivots, info)
  kGeqrf,  // QR: (a) -> (R and reflectors, tau)
  kGeqp3,  // QR with pivoting: (a, columns that go first) -> (R and reflectors, columns, tau)
  kOrgqr,  // (reflectors, tau) -> (Q)
  kOrmqr,  // (c, reflectors, tau) -> (the product of c and Q)
  kSyevd,  // Hermitian eigenvalues: (a) -> (vectors, values, info)
  kGesdd,  // SVD by divide and conquer: (a) -> (scratch, values, U, V', info)
  kGesvd,  // the same by QR iteration
  kGeev,   // eigenvalues: (a) -> (scratch, values, left vectors, right vectors, info)
  kGees,   // Schur: (a) -> (T, vectors, values, info)
  kGehrd,  // Hessenberg: (a) -> (H and reflectors, tau)
  kSytrd,  // Hermitian to tridiagonal: (a) -> (T and reflectors, diagonal, off-diagonal, tau)
};
constexpr auto Spellings(Solver) {
  return Spelled("potrf", "trsm", "getrf", "geqrf", "geqp3", "orgqr", "ormqr", "syevd", "gesdd",
                 "gesvd", "geev", "gees", "gehrd", "sytrd");
}

// For the type `s`, `d`, `c` or `z`. Orthogonal becomes unitary, and symmetric Hermitian.
inline std::string LapackName(Solver routine, char type) {
  std::string name(SpellingOf(routine));
  if (type == 'c' || type == 'z') {
    if (name.starts_with("or")) name.replace(0, 2, "un");
    if (name.starts_with("sy")) name.replace(0, 2, "he");
  }
  return type + name;
}

// Matrices of vectors that are not asked for are 0 by 0. Of a real matrix, the eigenvectors of a
// conjugate pair are two columns: the real and imaginary parts of the first one's.
struct SolverCall {
  Solver routine = Solver::kPotrf;
  bool lower = false;
  bool left_side = false;
  bool unit_diagonal = false;
  MatrixTranspose transpose = MatrixTranspose::kNone;
  bool vectors = false;       // for geev, the right ones
  bool left_vectors = false;  // of geev
  bool full_matrices = false;
  // Of gehrd: the rows and columns to reduce, counted from 1. With no `high`, up to the last.
  int64_t low = 1;
  std::optional<int64_t> high;
  // Of cuSOLVER's gesvd: it is given the transpose, as row-major matrices, and so gives V' before
  // U.
  bool is_transposed = false;

  bool is_svd() const { return routine == Solver::kGesdd || routine == Solver::kGesvd; }
  // Whether it iterates towards values whose vectors have no one sign.
  bool is_spectral() const { return routine >= Solver::kSyevd && routine <= Solver::kGees; }
  bool operator==(const SolverCall&) const = default;
};

}  // namespace hlorun
