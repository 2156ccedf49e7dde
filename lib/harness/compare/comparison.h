// The verdicts on all arrays of a result, and the report that a person reads.
#pragma once

#include <map>
#include <string>

#include "harness/compare/output_verdict.h"
#include "harness/job_result.h"

namespace hlorun {

struct Comparison {
  std::string mismatch;  // the report, or empty if the values agree
  Dims failed;           // by leaf
  // What was left out, and what could hardly have failed. A line each.
  std::vector<std::string> warnings;
  std::string note;  // on how the values were matched
  bool is_identical = false;
  double margin = 0;  // the largest error, as a share of what is allowed
  // Of the output that hides most: the least relative change of it that would have failed.
  std::optional<double> sensitivity;
  std::string tightness;  // for a pass, those two in words
};

// The leaves that have elements, and are not to be ignored.
Dims OutputsToCompare(const Literal& expected, const Tolerance& tolerance);

// From a verdict for each of those.
Comparison Conclude(const Literal& actual, const Literal& expected, const Tolerance& tolerance,
                    const std::map<int64_t, OutputVerdict>& verdicts);

// By the given or the fixed bounds.
Comparison CompareByBounds(const Literal& actual, const Literal& expected,
                           const Tolerance& tolerance);

// Adds a comparison to the result's verdict, margin and sensitivity.
void NoteVerdict(const Comparison& comparison, const Tolerance::Request& tolerance,
                 JobResult& result);

// A warning if much of `value` is NaN, since a NaN matches any other.
std::optional<std::string> WarningOfNans(const Literal& value, const OutputNames& names);

}  // namespace hlorun
