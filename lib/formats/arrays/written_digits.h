#pragma once

#include <string_view>

namespace hlorun {

// The most digits with which any number of one array was written. A number such as 0.5 among longer
// ones has only left its zeros out.
struct WrittenDigits {
  int significant = 0;     // 0 for an array that was not text
  int decimals = -100000;  // negative for such as 12e3

  // `number` is as it stands in the text.
  void Add(std::string_view number);
  // What the last of those digits is worth, in a number of this size.
  double UnitAt(double value) const;
};

}  // namespace hlorun
