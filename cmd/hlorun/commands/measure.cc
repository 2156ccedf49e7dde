#include "commands/measure.h"

#include "harness/reports/page.h"
#include "harness/reports/profile.h"
#include "support/file.h"
#include "support/stopwatch.h"

namespace hlorun {
namespace {

struct Timed {
  // Returns what the run left of `host`.
  HostState RunOnce(HostState host) {
    DeviceBuffers given = arguments;
    side->Loaded().CopyDonated(given);
    const Stopwatch stopwatch;
    const DeviceBuffers results = side->Loaded().Execute(std::move(given), host);
    times.push_back(stopwatch.milliseconds());
    return host;
  }

  CompiledSide* side;
  DeviceBuffers arguments;
  std::vector<double> times;
};

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size()))];
}

// Several executions, unless they are long. None if the backend times no kernels.
std::vector<std::vector<KernelRun>> ProfiledExecutions(CompiledSide& side,
                                                       const Iteration& iteration) {
  constexpr size_t kMostExecutions = 9;
  constexpr double kMostMilliseconds = 1000;
  Timed timed{&side, side.Upload(iteration.arguments)};
  std::vector<std::vector<KernelRun>> executions;
  const Stopwatch stopwatch;
  do {
    HostState host = iteration.experiment.host;
    host.profile.emplace();
    std::vector<KernelRun> kernels = timed.RunOnce(std::move(host)).profile.value().kernels;
    if (kernels.empty()) break;
    executions.push_back(std::move(kernels));
  } while (executions.size() < kMostExecutions && stopwatch.milliseconds() < kMostMilliseconds);
  return executions;
}

}  // namespace

void RecordTime(Job& job, double milliseconds, int64_t runs) {
  job.result().runs = runs;
  if (job.experiment().backend != Backend::kGpuSim) job.result().run_ms = milliseconds;
}

void Benchmark(Job& job, std::span<CompiledSide* const> sides, const Inputs& inputs,
               const MeasureOptions& options) {
  constexpr size_t kFewestRuns = 3;
  if (sides[0]->experiment()->backend == Backend::kGpuSim)
    return job.Warn("nothing was timed, since gpu-sim is not a GPU");
  Arguments arguments = inputs.current().arguments;
  // Where they lie in a file they are slower to read, by less than one copy costs.
  if (!inputs.are_generated())
    std::ranges::transform(arguments, arguments.begin(), &Literal::Clone);
  std::vector<Timed> timed;
  for (CompiledSide* side : sides) {
    if (side->experiment()->backend != Backend::kGpuSim)
      timed.push_back({side, side->Upload(arguments)});
  }
  // In turn, so that both see the machine in the same state.
  for (const Stopwatch total;
       timed[0].times.size() < kFewestRuns || total.milliseconds() < options.least_milliseconds;) {
    for (Timed& each : timed) each.RunOnce(inputs.current().experiment.host);
  }
  RecordTime(job, Quantile(timed[0].times, 0.5), std::ssize(timed[0].times));
  JobResult& result = job.result();
  for (const Timed& each : timed) {
    const bool is_other_module = each.side->module() != sides[0]->module();
    result.output += fmt::format("{}: median {:.4g} ms, fastest {:.4g} ms, {} runs on {}\n",
                                 is_other_module ? each.side->name() : result.file,
                                 Quantile(each.times, 0.5), Quantile(each.times, 0),
                                 each.times.size(), Name(each.side->experiment()->backend));
  }
  if (timed.size() < 2) return;
  std::vector<double> ratios;
  std::ranges::transform(timed[1].times, timed[0].times, std::back_inserter(ratios),
                         std::divides());
  result.output += fmt::format(
      "{}: {} takes {:.3g} times as long; 8 turns in 10 gave {:.3g} to {:.3g}\n", result.file,
      timed[1].side->name(), Quantile(ratios, 0.5), Quantile(ratios, 0.1), Quantile(ratios, 0.9));
}

void WriteProfileAndPage(Job& job, CompiledSide& side, const Iteration& iteration,
                         const MeasureOptions& options,
                         const std::optional<std::pair<Literal, Literal>>& mismatch) {
  const bool wants_profile = options.profiles || !options.trace.empty();
  if (!wants_profile && options.html.empty()) return;
  JobResult& result = job.result();
  const std::vector<std::vector<KernelRun>> profile = ProfiledExecutions(side, iteration);
  if (!options.html.empty())
    WriteFile(options.html,
              PageOf({result.file, result.messages, &side.Compiled(), profile, mismatch}));
  if (wants_profile && profile.empty())
    return job.Warn("nothing was profiled; only kernels on the cpu and gpu backends can be");
  if (options.profiles) result.output += ProfileTable(profile);
  if (!options.trace.empty()) WriteFile(options.trace, TraceOf(profile.back()));
}

}  // namespace hlorun
