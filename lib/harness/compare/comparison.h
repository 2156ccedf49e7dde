#pragma once

#include <string>

#include "harness/compare/tolerance.h"

namespace hlorun {

struct Comparison {
  std::string mismatch;  // the report, or empty if the values agree
  std::string caveat;    // why the comparison could not have failed, if so
};

Comparison Compare(const Literal& actual, const Literal& expected, const Tolerance& tolerance);

}  // namespace hlorun
