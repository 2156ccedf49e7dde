// One module taken through the pipeline: parse, compile, run, and print or compare.
#pragma once

#include <optional>

#include "harness/backend.h"
#include "harness/inputs.h"
#include "harness/job_result.h"
#include "harness/tolerance.h"

namespace hlorun {

struct JobOptions {
  Backend backend = Backend::kCpu;
  std::optional<std::vector<std::string>> passes;  // in place of the backend's own
  std::vector<std::string> disabled_passes;
  CompileOptions compile;
  std::optional<Stage> emit;

  std::vector<std::string> inputs, infeed;  // literals or @FILE
  uint64_t seed = 0;
  InputMode input_mode = InputMode::kNormal;
  int64_t iterations = 1;
  bool fills_elided_constants = false, hides_constants = false;

  std::string output, outfeed;  // files
  std::vector<std::string> expected;
  std::optional<Backend> reference;
  Tolerance::Request tolerance;
  bool benchmarks = false, profiles = false;
  std::string trace, html;  // files
  bool prints_literals = false;
  // Gets the result, which is then not printed or written.
  std::function<void(const std::vector<Literal>& arguments, const Literal& result)> take_result;

  bool explains = false, finds_nan = false;
  std::optional<std::string> print_values;
  std::string reduce_to, interesting;
  double timeout_seconds = 0;  // of one module, or of one of the reducer's candidates
  bool abridges = false;       // a large result that is printed
};

// Neither throws: a failure is a status and a message.
JobResult RunJob(Source source, const JobOptions& options);
JobResult RunFile(const std::string& path, const JobOptions& options);

}  // namespace hlorun
