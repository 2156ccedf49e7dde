#include "commands/measure.h"

#include "harness/reports/page.h"
#include "harness/reports/profile.h"
#include "support/file.h"
#include "support/stopwatch.h"

namespace hlorun {

void RecordTime(Job& job, double milliseconds, int64_t runs) {
  job.result().runs = runs;
  if (job.experiment().backend != Backend::kGpuSim) job.result().run_ms = milliseconds;
}

void Benchmark(Job& job, CompiledSide& side, const Inputs& inputs, const MeasureOptions& options) {
  constexpr size_t kFewestRuns = 3;
  const Experiment& experiment = inputs.current().experiment;
  if (experiment.backend == Backend::kGpuSim)
    return job.Warn("nothing was timed, since gpu-sim is not a GPU");
  Arguments arguments = inputs.current().arguments;
  // Where they lie in a file they are slower to read, by less than one copy costs.
  if (!inputs.are_generated())
    std::ranges::transform(arguments, arguments.begin(), &Literal::Clone);
  const DeviceBuffers uploaded = side.Upload(arguments);
  Run& run = side.Loaded();
  std::vector<double> times;
  for (const Stopwatch total;
       times.size() < kFewestRuns || total.milliseconds() < options.least_milliseconds;) {
    HostState host = experiment.host;
    DeviceBuffers given = uploaded;
    run.CopyDonated(given);
    const Stopwatch stopwatch;
    const DeviceBuffers results = run.Execute(std::move(given), host);
    times.push_back(stopwatch.milliseconds());
  }
  std::ranges::sort(times);
  const double median = times[times.size() / 2];
  RecordTime(job, median, std::ssize(times));
  job.result().output +=
      fmt::format("{}: median {:.4g} ms, fastest {:.4g} ms, {} runs on {}\n", job.result().file,
                  median, times[0], times.size(), Name(experiment.backend));
}

void WriteProfileAndPage(Job& job, CompiledSide& side, const Iteration& iteration,
                         const MeasureOptions& options,
                         const std::optional<std::pair<Literal, Literal>>& mismatch) {
  const bool wants_profile = options.profiles || !options.trace.empty();
  if (!wants_profile && options.html.empty()) return;
  JobResult& result = job.result();
  DeviceBuffers arguments = side.Upload(iteration.arguments);
  HostState host = iteration.experiment.host;
  const std::vector<KernelRun>& kernels = host.profile.emplace().kernels;
  side.Loaded().Execute(std::move(arguments), host);
  if (!options.html.empty())
    WriteFile(options.html,
              PageOf({result.file, result.messages, &side.Compiled(), kernels, mismatch}));
  if (wants_profile && kernels.empty())
    return job.Warn("nothing was profiled; only kernels on the cpu and gpu backends can be");
  if (options.profiles) result.output += ProfileTable(kernels);
  if (!options.trace.empty()) WriteFile(options.trace, TraceOf(kernels));
}

}  // namespace hlorun
