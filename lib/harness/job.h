// One module taken through the pipeline: parse, compile, run, and print or compare.
#pragma once

#include <optional>

#include "harness/backend.h"
#include "harness/compare/tolerance.h"
#include "harness/inputs/given_values.h"
#include "harness/inputs/inputs.h"
#include "harness/job_result.h"

namespace hlorun {

struct JobOptions {
  Backend backend = Backend::kCpu;
  std::optional<std::vector<std::string>> passes;  // in place of the backend's own
  std::vector<std::string> disabled_passes;
  CompileOptions compile;
  std::optional<Stage> emit;

  GivenValues::Texts given;
  uint64_t seed = 0;
  std::optional<InputMode> input_mode;  // if set, even a snapshot's inputs are generated
  int64_t iterations = 1;
  bool keeps_rng_seed = false;  // from one iteration to the next
  bool fills_elided_constants = false, hides_constants = false;

  std::string output, outfeed, record;  // files
  std::optional<Backend> reference;
  bool optimizes_reference = false;
  // For a dump, which has no directives: compare with its recorded result, or else with the
  // interpreter.
  bool checks_dump = false;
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
JobResult RunJob(InputFile file, const JobOptions& options);
JobResult RunFile(const std::string& path, const JobOptions& options);

}  // namespace hlorun
