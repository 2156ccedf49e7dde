// What became of one module, or of one test case.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "support/error.h"

namespace hlorun {

struct JobResult {
  std::string file;
  ExitStatus status = ExitStatus::kOk;
  std::string output;    // for standard output
  std::string messages;  // for standard error
  std::optional<double> parse_ms, compile_ms, run_ms;
  int64_t runs = 0;
  std::string finding;                      // the part of the output that says why the status is 1
  std::vector<std::string_view> schedules;  // see Run::Schedules
  bool is_anothers = false;                 // under mpirun: rank 0 reports it
};

// Turns whatever `work` throws into a status and a message.
void CatchFailures(JobResult& result, const std::function<void()>& work);

}  // namespace hlorun
