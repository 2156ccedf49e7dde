#include "support/stopwatch.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace hlorun {
namespace {

// It has no sink until one is asked for.
spdlog::logger& Log() {
  static spdlog::logger log("hlorun");
  return log;
}

}  // namespace

double Stopwatch::Lap(std::string_view phase) {
  const double elapsed = milliseconds();
  Log().info("{:10.3f} ms  {}", elapsed, phase);
  start_ = Clock::now();
  return elapsed;
}

void Stopwatch::StartLogging() {
  Log().sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  Log().set_pattern("%v");
}

}  // namespace hlorun
