#include "harness/subject.h"

#include "ir/verifier.h"
#include "sharding/spread.h"

namespace hlorun {

void FillElidedConstants(const Job& job, Module& module, const InputOptions& options) {
  if (!options.fills_elided_constants) return;
  job.RequireRoom(Footprint::OfElidedConstants(module));
  FillElidedConstants(module, options.seed);
}

Subject::Subject(Job& job, LoadedModule loaded, const InputOptions& options)
    : as_written_(std::move(loaded.module)), recording_(std::move(loaded.recording)) {
  RequireUnderstood(*as_written_);
  FillElidedConstants(job, *as_written_, options);
  SettleDeviceCount(*as_written_, options.device_count);
  if (!UsesSeveralDevices(*as_written_)) return;
  spread_ = as_written_->Clone();
  Spread(*spread_, job.experiment().options);
}

}  // namespace hlorun
