#pragma once

#include "ir/values/literal.h"

namespace hlorun {

// A sum that cancels keeps the error of its terms, so an element's error is judged against the
// array's typical magnitude as well as its own. Both are 0 unless an element is finite and not 0.
struct Magnitudes {
  double typical = 0;  // the mean over such elements
  double largest = 0;
};

Magnitudes MagnitudesOf(const Literal& array);

}  // namespace hlorun
