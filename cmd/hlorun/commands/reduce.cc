#include "commands/reduce.h"

#include "case_flags.h"
#include "harness/triage/reducer.h"

namespace hlorun {

void Reduce(Job& job, const Request& request) {
  job.PrepareModule();
  job.RequireRoom(Footprint::OfInterpreting(job.module()));
  job.LoadInputs(0);
  job.SayRemarksOnInputs();
  const ReduceOptions& options = request.reduce;
  const Experiment& experiment = job.experiment();
  const Backend reference = request.compare.reference.value_or(Backend::kInterpreter);
  const std::vector<std::string> sides = {fmt::format("--backend={}", Name(experiment.backend)),
                                          fmt::format("--reference={}", Name(reference))};
  job.Say(Reduce({{options.path, job.result().file},
                  options.interesting,
                  experiment,
                  experiment.AsReference(reference),
                  request.compare.tolerance,
                  Join(sides, options.kept_flags, FlagsToKeep(request, {}, job, options.path)),
                  request.timeout_seconds},
                 job.module(), job.arguments()));
  job.RequireFilesUnchanged();
}

}  // namespace hlorun
