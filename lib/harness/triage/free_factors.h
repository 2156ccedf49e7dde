// Eigenvectors and singular vectors have no one sign, and general eigenvalues no one order.
#pragma once

#include "harness/compare/judge.h"

namespace hlorun {

struct FreeFactors {
  std::string calls;  // a line for each that has such factors
  // Whether the two results are alike but for signs and order, in every output that differs.
  bool are_all_that_differs = false;
};

// Nothing unless each output in which the two results differ depends on that freedom.
std::optional<FreeFactors> FreeFactorsBehind(const Experiment& experiment, const Module& module,
                                             const Arguments& arguments, Judge& judge,
                                             const Literal& actual, const Literal& reference);

// Whether `x` is a call to a solver that might rightly have given something other than `value`.
bool HasOtherAnswers(const Instruction& x, const Literal& value);

}  // namespace hlorun
