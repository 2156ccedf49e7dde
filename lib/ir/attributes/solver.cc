#include "ir/attributes/solver.h"

namespace hlorun {

const SolverInfo& Info(Solver routine) {
  using enum SolverArray;
#define AFTER_MATRIX(...) {kMatrix, __VA_ARGS__}
#define SOLVER(enumerator, name, operands, results, traits) \
  SolverInfo{AFTER_MATRIX operands, AFTER_MATRIX results, traits},
  static const std::array kSolvers = {
#include "ir/solvers.def"
  };
#undef SOLVER
#undef AFTER_MATRIX
  return kSolvers[static_cast<size_t>(routine)];
}

}  // namespace hlorun
