// Fuzzing another compiler, whose faults are many and not ours to fix. Each is reduced, and is then
// kept out of later samples, so that it neither repeats nor hides the rest.
#pragma once

#include "runtime/device.h"

namespace hlorun::fuzz {

struct Campaign {
  Backend backend = Backend::kCpu;
  std::vector<std::string> plugin_options;
  uint64_t first = 0, count = 0;  // of the seeds
  double seconds = 0;             // after which no more are tried, unless it is 0
  std::string folder;             // for a case of each finding. It may be empty
};

// Prints each finding as it is made, and a list at the end. Returns whether all were only refusals.
bool RunCampaign(const Campaign& campaign);

}  // namespace hlorun::fuzz
