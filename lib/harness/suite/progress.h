#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <string_view>

namespace hlorun {

// One line at the foot of a terminal, on standard error. Elsewhere it shows nothing.
class Progress {
 public:
  // A line that wrapped could not be erased.
  void Show(std::string_view text) const {
    if (is_terminal_) fmt::print(stderr, "\r\33[K{:.79}", text);
  }
  // Before anything else is printed.
  void Clear() const {
    if (is_terminal_) std::fputs("\r\33[K", stderr);
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace hlorun
