#include "commands/share.h"

#include "ir/printing/module_printer.h"
#include "runtime/devices/team.h"
#include "sharding/spread.h"

namespace hlorun {

bool SharedRun::Leads(Job& job) {
  const ModuleConfig& config = job.module().config;
  if (config.replica_count == 1 && config.partition_count == 1 && !job.options().device_count &&
      !UsesSeveralDevices(job.module()))
    return true;
  Ranks& ranks = ranks_.emplace();
  const auto hash = static_cast<int64_t>(std::hash<std::string>()(ToString(job.module())) >> 1);
  Dims range = {hash, -hash};
  ranks.TakeLargest(range);
  if (range[0] != -range[1]) BadInput({}, "the ranks were given different modules");
  if (ranks.own() == 0) return true;

  job.PrepareModule();
  const Experiment& experiment = job.experiment();
  CompileOptions options = experiment.options;
  options.ranks = &ranks;
  options.dump = {};
  const auto program = Compile(job.module().Clone(), experiment.device(), options);
  leaders_status_ = Team::Follow(program.get(), &experiment.device(), ranks);
  return false;
}

void SharedRun::Finish(JobResult& result) {
  if (!ranks_) return;
  const bool leads = ranks_->own() == 0;
  // A failure before the first call is most likely rank 0's too.
  if (!leads && !leaders_status_ && !ranks_->is_awaited)
    leaders_status_ = Team::Follow(nullptr, nullptr, *ranks_);
  if (ranks_->is_awaited) {
    fmt::print(stderr, "rank {}: {}", ranks_->own(), result.messages);
    ranks_->Abort(result.status);
  }
  if (leads) {
    Team::Dismiss(result.status, *ranks_);
  } else {
    result = {.file = result.file, .status = leaders_status_.value(), .is_anothers = true};
  }
  ranks_.reset();
}

}  // namespace hlorun
