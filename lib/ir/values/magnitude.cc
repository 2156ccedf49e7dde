#include "ir/values/magnitude.h"

#include <cmath>

namespace hlorun {

Magnitudes MagnitudesOf(const Literal& array) {
  double sum = 0, largest = 0, count = 0;
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    const double magnitude = std::abs(ToComplex(array.type(), array.Get(i)));
    if (!std::isfinite(magnitude) || magnitude == 0) continue;
    sum += magnitude;
    largest = std::max(largest, magnitude);
    ++count;
  }
  return {count > 0 ? sum / count : 0, largest};
}

}  // namespace hlorun
