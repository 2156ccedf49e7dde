// Under mpirun: rank 0 does what was asked, and the other ranks take a share of the devices.
#pragma once

#include "harness/job.h"
#include "runtime/devices/ranks.h"

namespace hlorun {

class SharedRun {
 public:
  // Joins the other ranks if the module is for several devices. Returns false on all but rank 0,
  // once that has finished.
  bool Leads(Job& job);
  // Null unless it has joined.
  Ranks* ranks() { return ranks_ ? &*ranks_ : nullptr; }
  // Gives every rank the same status, and only one of them anything to say.
  void Finish(JobResult& result);

 private:
  std::optional<Ranks> ranks_;
  std::optional<ExitStatus> leaders_status_;
};

}  // namespace hlorun
