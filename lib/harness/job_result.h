// What became of one module, or of one test case.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ir/attributes/fields.h"
#include "support/error.h"

namespace hlorun {

// Of several comparisons, the last of these that any came to.
enum class Verdict : uint8_t { kNotCompared, kIdentical, kRounding, kWithinBounds, kDifferent };
constexpr auto Spellings(Verdict) {
  return Spelled("not-compared", "identical", "rounding", "within-bounds", "different");
}

struct JobResult {
  std::string file;
  ExitStatus status = ExitStatus::kOk;
  std::string output;    // for standard output
  std::string messages;  // for standard error
  std::optional<double> parse_ms, compile_ms, run_ms;
  int64_t runs = 0;
  std::string finding;  // the part of the output that says why the status is 1
  Verdict verdict = Verdict::kNotCompared;
  std::optional<double> margin, sensitivity;  // the largest of any comparison: see Comparison
  std::vector<std::string> warnings;          // which are among the messages too
  std::string coverage;                       // of a dumped function: what it was checked against
  std::string result_shape;                   // of the run
  bool is_skipped = false;                    // a dumped function that left no module
  // These do not leave a child process.
  int64_t iteration = 0;                    // the last that ran
  std::vector<std::string_view> schedules;  // see Run::Schedules
  std::vector<JobResult> parts;             // that reports have in its place
  bool is_anothers = false;                 // under mpirun: rank 0 reports it

  // Each is said once.
  void Say(std::string_view message);
  void Warn(const std::string& warning);
};

// Turns whatever `work` throws into a status and a message.
void CatchFailures(JobResult& result, const std::function<void()>& work);

}  // namespace hlorun
