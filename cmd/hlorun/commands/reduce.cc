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
  Tolerance::Request tolerance = compare.tolerance;
  tolerance.ignored_outputs.clear();  // a candidate has other outputs
  if (!compare.reference_module.empty())
    BadInput({}, "--reduce shrinks one module, so it cannot be used with --reference-module");
  job.Say(Reduce({options.path, options.interesting, experiment, experiment.AsReference(reference),
                  tolerance, flags, timeout_seconds},
                 job.module(), job.arguments()));
}

}  // namespace hlorun
