#include "formats/arrays/written_digits.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace hlorun {

void WrittenDigits::Add(std::string_view number) {
  if (number.empty() || number.find_first_of("nN") != std::string_view::npos) return;  // nan, inf
  const size_t end = std::min(number.find_first_of("eE"), number.size());
  int16_t exponent = 0;
  if (end + 1 < number.size())
    std::from_chars(&number[end + (number[end + 1] == '+' ? 2 : 1)], number.end(), exponent);
  const size_t point = std::min(number.find('.'), end);
  const size_t first = std::min(number.find_first_of("123456789"), end);
  const int count = static_cast<int>(end - first) - (first < point && point < end ? 1 : 0);
  significant = std::max({significant, count, 1});
  decimals = std::max(decimals, static_cast<int>(end - std::min(point + 1, end)) - exponent);
}

// People give either so many decimals or so many digits, and the larger unit is the one in use.
double WrittenDigits::UnitAt(double value) const {
  const double by_digits = std::floor(std::log10(std::abs(value))) + 1 - significant;
  return std::pow(10, std::max<double>(by_digits, -decimals));
}

}  // namespace hlorun
