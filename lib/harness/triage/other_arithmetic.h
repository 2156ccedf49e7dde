// Whether a mismatch would go away if the other side took one of the liberties that XLA takes.
#pragma once

#include "harness/compare/judge.h"

namespace hlorun {

// A line for TF32 if that would explain it, or else for flushed denormals, or else nothing.
std::string HintAtOtherArithmetic(const Tolerance::Request& request, const Experiment& experiment,
                                  const Module& module, const Arguments& arguments,
                                  const Literal& actual, const Literal& expected,
                                  std::span<const WrittenDigits> digits);

}  // namespace hlorun
