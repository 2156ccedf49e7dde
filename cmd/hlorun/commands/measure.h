// --benchmark, --profile, --trace and --html: execute again, to tell where the time goes.
#pragma once

#include "harness/sides.h"

namespace hlorun {

struct MeasureOptions {
  bool benchmarks = false, profiles = false;
  double least_milliseconds = 1000;  // of all a benchmark's runs
  std::string trace, html;           // files

  bool times_code() const { return benchmarks || profiles || !trace.empty() || !html.empty(); }
};

// For the report. The simulator's time says nothing of a GPU's, and is left out.
void RecordTime(Job& job, double milliseconds, int64_t runs);

// These take a side that has executed already, which was its warm-up.
// The job's own is the first of `sides`.
void Benchmark(Job& job, std::span<CompiledSide* const> sides, const Inputs& inputs,
               const MeasureOptions& options);
void WriteProfileAndPage(Job& job, CompiledSide& side, const Iteration& iteration,
                         const MeasureOptions& options,
                         const std::optional<std::pair<Literal, Literal>>& mismatch);

}  // namespace hlorun
