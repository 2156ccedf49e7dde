#include "ir/stopwatch.h"

#include <spdlog/spdlog.h>

namespace hlorun {

double Stopwatch::Lap(std::string_view phase) {
  const double elapsed = milliseconds();
  spdlog::info("{:10.3f} ms  {}", elapsed, phase);
  start_ = Clock::now();
  return elapsed;
}

}  // namespace hlorun
