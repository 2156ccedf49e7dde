#include "commands/reduce.h"

#include "harness/triage/reducer.h"

namespace hlorun {

void Reduce(Job& job, const ReduceOptions& options, const CompareOptions& compare,
            double timeout_seconds) {
  const Experiment& experiment = job.experiment();
  const Backend reference = compare.reference.value_or(Backend::kInterpreter);
  std::string flags =
      fmt::format("--backend={} --reference={}", Name(experiment.backend), Name(reference));
  for (const std::string& flag : options.kept_flags) flags += " " + flag;
  job.Say(Reduce({options.path, options.interesting, experiment, experiment.AsReference(reference),
                  compare.tolerance, flags, timeout_seconds},
                 job.module(), job.arguments()));
}

}  // namespace hlorun
