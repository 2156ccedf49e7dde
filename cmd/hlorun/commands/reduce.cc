#include "commands/reduce.h"

#include "case_flags.h"
#include "harness/triage/reducer.h"

namespace hlorun {

void Reduce(Job& job, const Subject& subject, const Request& request) {
  job.RequireRoom(Footprint::OfInterpreting(subject.module()));
  const ReduceOptions& options = request.reduce;
  const Backend reference = request.compare.reference.value_or(Backend::kInterpreter);
  const std::vector<std::string> sides = {fmt::format("--backend={}", Name(request.backend)),
                                          fmt::format("--reference={}", Name(reference))};
  Inputs inputs(job, subject, request.inputs);
  inputs.ForEachIteration(/*compares=*/false, [&](const Iteration& iteration) {
    job.Say(Reduce(
        {{options.path, job.result().file},
         options.interesting,
         iteration.experiment,
         iteration.experiment.AsReference(reference),
         request.compare.tolerance,
         Join(sides, options.kept_flags, FlagsToKeep(request, {}, iteration.infeed, options.path)),
         request.timeout_seconds},
        subject.module(), iteration.arguments));
  });
}

}  // namespace hlorun
