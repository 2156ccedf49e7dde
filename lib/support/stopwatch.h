#pragma once

#include <chrono>
#include <string_view>

namespace hlorun {

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }
  // Logs the time that `phase` took, for -v, and starts over. Returns that time.
  double Lap(std::string_view phase);

  static void StartLogging();

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace hlorun
