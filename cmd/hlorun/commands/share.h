// Under mpirun: rank 0 does what was asked, and the other ranks take a share of the devices.
#pragma once

#include "harness/sides.h"
#include "runtime/devices/mpi.h"

namespace hlorun {

class SharedRun {
 public:
  // Joins the other ranks if the module is for several devices.
  void JoinFor(const Module& module, const InputOptions& inputs);
  // The devices of the one side that the ranks share: `own`, if it has not joined.
  std::shared_ptr<Devices> DevicesFor(const std::shared_ptr<Devices>& own) const;
  bool follows() const { return world_ && world_->rank() > 0; }
  // Takes part in that side's runs, until rank 0 has finished.
  void Follow(CompiledSide& side);
  // Gives every rank the same status, and only one of them anything to say.
  void Finish(JobResult& result);

 private:
  std::shared_ptr<MpiWorld> world_;
  std::optional<ExitStatus> leaders_status_;
};

}  // namespace hlorun
