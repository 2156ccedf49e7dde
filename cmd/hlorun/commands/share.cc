#include "commands/share.h"

#include "ir/printing/module_printer.h"
#include "runtime/devices/team.h"
#include "sharding/spread.h"

namespace hlorun {

void SharedRun::JoinFor(const Module& module, const InputOptions& inputs) {
  if (module.config.replica_count == 1 && module.config.partition_count == 1 &&
      !inputs.device_count && !UsesSeveralDevices(module))
    return;
  world_ = std::make_shared<MpiWorld>();
  const auto hash = static_cast<int64_t>(std::hash<std::string>()(ToString(module)) >> 1);
  Dims range = {hash, -hash};
  world_->AllReduceMax(range);
  if (range[0] != -range[1]) BadInput({}, "the ranks were given different modules");
}

std::shared_ptr<Devices> SharedRun::DevicesFor(const std::shared_ptr<Devices>& own) const {
  if (!world_) return own;
  DeviceOptions options = own->options();
  options.processes = world_;
  return std::make_shared<Devices>(options);
}

void SharedRun::Follow(CompiledSide& side) {
  leaders_status_ = Team::Follow(&side.Compiled(), &side.device(), *world_);
}

void SharedRun::Finish(JobResult& result) {
  if (!world_) return;
  // A failure before the first call is most likely rank 0's too.
  if (follows() && !leaders_status_ && !world_->is_awaited())
    leaders_status_ = Team::Follow(nullptr, nullptr, *world_);
  if (world_->is_awaited()) {
    fmt::print(stderr, "rank {}: {}", world_->rank(), result.messages);
    MpiWorld::Abort(result.status);
  }
  if (follows()) {
    result = {.file = result.file, .status = leaders_status_.value(), .is_anothers = true};
  } else {
    Team::Shutdown(result.status, *world_);
  }
  world_.reset();
}

}  // namespace hlorun
