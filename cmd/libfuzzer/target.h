// What the libFuzzer targets share. scripts/fuzz.py builds, seeds and runs them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>

#include "harness/job_result.h"

namespace hlorun::fuzz {

// Any refusal is a fine answer to arbitrary bytes, but an internal error is not.
inline void MustNotBeBug(const JobResult& result) {
  if (result.status != ExitStatus::kBug) return;
  std::fputs(result.messages.c_str(), stderr);
  std::abort();
}

inline void MustNotBreak(const std::function<void()>& work) {
  JobResult result;
  CatchFailures(result, work);
  MustNotBeBug(result);
}

// For a step that may not even refuse.
inline bool Succeeds(const std::function<bool()>& step) {
  JobResult result;
  bool holds = false;
  CatchFailures(result, [&] { holds = step(); });
  std::fputs(result.messages.c_str(), stderr);
  return holds;
}

inline std::string TextOf(const uint8_t* data, size_t size) { return {data, data + size}; }

}  // namespace hlorun::fuzz
