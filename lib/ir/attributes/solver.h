// Dense linear algebra, in LAPACK's terms.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/attributes/fields.h"

namespace hlorun {

enum class MatrixTranspose : uint8_t { kNone, kTranspose, kAdjoint };
constexpr auto Spellings(MatrixTranspose) {
  return Spelled("NO_TRANSPOSE", "TRANSPOSE", "ADJOINT");
}

enum class Solver : uint8_t {
#define SOLVER(enumerator, ...) enumerator,
#include "ir/solvers.def"
#undef SOLVER
};
constexpr auto Spellings(Solver) {
  return std::to_array<std::string_view>({
#define SOLVER(enumerator, name, ...) name,
#include "ir/solvers.def"
#undef SOLVER
  });
}

// What an array is to its routine, for each m by n matrix. k is the less of those two, and the
// order is m or n, by the side that the matrix is multiplied from.
enum class SolverArray : uint8_t {
  kMatrix,         // the first
  kInfo,           // an s32, which is 0 for success
  kPivots,         // k of them, counted from 1
  kColumnOrder,    // n of them, counted from 1. As an operand: the columns that go first
  kTriangle,       // square, of the order
  kReflectors,     // as many rows as the order
  kTau,            // k factors of reflectors
  kGivenTau,       // up to as many as there are reflectors
  kInnerTau,       // n - 1
  kRealValues,     // k
  kOffDiagonal,    // n - 1 real numbers
  kComplexValues,  // n
  // These four are 0 by 0 unless they are asked for.
  kU,
  kVt,
  kLeftVectors,
  kVectors,
};

enum SolverTrait : uint16_t {
  kPlain = 0,
  kSquare = 1 << 0,
  kEliminates = 1 << 1,  // its errors are relative to each element, and not to the matrix
  kSpectral = 1 << 2,    // it iterates towards values whose vectors have no one sign

  // Its options.
  kReadsTriangle = 1 << 3,   // `lower`
  kSolvesTriangle = 1 << 4,  // `left_side`, `unit_diagonal` and `transpose`
  kAppliesQ = 1 << 5,        // `left_side` and `transpose`
  kTakesRange = 1 << 6,      // `low` and `high`
  kSorts = 1 << 7,           // which we refuse

  // Its first result.
  kKeepsOtherTriangle = 1 << 8,
  kDestroysMatrix = 1 << 9,  // it is scratch, so we give the operand back
  kGivesVectors = 1 << 10,   // or else it is scratch
  kGivesQ = 1 << 11,         // so it is the identity where there are no reflectors

  // JAX's calls. Every routine has those to LAPACK, as lapack_sNAME_ffi and so on.
  kMatrixComesLast = 1 << 12,  // among their operands
  kOnGpus = 1 << 13,           // cusolver_NAME_ffi and hipsolver_NAME_ffi
};

struct SolverInfo {
  std::vector<SolverArray> operands, results;
  int traits;
};
const SolverInfo& Info(Solver routine);

// For the type `s`, `d`, `c` or `z`. Orthogonal becomes unitary, and symmetric Hermitian.
inline std::string LapackName(Solver routine, char type) {
  std::string name(SpellingOf(routine));
  if (type == 'c' || type == 'z') {
    if (name.starts_with("or")) name.replace(0, 2, "un");
    if (name.starts_with("sy")) name.replace(0, 2, "he");
  }
  return type + name;
}

// Of a real matrix, the eigenvectors of a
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

  bool Has(SolverTrait trait) const { return (Info(routine).traits & trait) != 0; }
  bool Gives(SolverArray array) const {
    return std::ranges::count(Info(routine).results, array) > 0;
  }
  bool Omits(SolverArray array) const {
    using enum SolverArray;
    return array == kLeftVectors ? !left_vectors : array >= kU && !vectors;
  }

  // The keys of our own call's backend_config.
  static void Fields(auto& self, auto&& visit) {
    visit("routine", self.routine, kRequired);
    visit("transpose_a", self.transpose);
    visit("lower", self.lower);
    visit("left_side", self.left_side);
    visit("unit_diagonal", self.unit_diagonal);
    visit("vectors", self.vectors);
    visit("left_vectors", self.left_vectors);
    visit("full_matrices", self.full_matrices);
    visit("low", self.low);
    visit("high", self.high);
  }
  bool operator==(const SolverCall&) const = default;
};

}  // namespace hlorun
