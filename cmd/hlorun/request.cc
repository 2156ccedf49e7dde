#include "request.h"

#include "commands/bisect.h"
#include "commands/emit.h"
#include "commands/isolate.h"
#include "commands/share.h"
#include "ir/patterns.h"

namespace hlorun {
namespace {

Experiment ExperimentOf(const Request& request) {
  DeviceOptions device = request.device;
  device.threads = ThreadCount();
  device.card = request.may_join_ranks ? MpiWorld::LocalRank() : 0;
  device.simulator.architecture = request.compile.code.gpu_arch.value_or(kUsualGpuArchitecture);
  Experiment experiment{request.backend, request.compile, {}, std::make_shared<Devices>(device)};
  // An open device does not survive a fork.
  if ((IsCostlyToOpen(request.backend) || request.plugin()) && !request.forks()) {
    std::shared_ptr<Devices>& kept = *request.kept_devices;
    if (kept == nullptr || kept->options() != device) kept = experiment.devices;
    experiment.devices = kept;
  }
  if (request.may_join_ranks && MpiWorld::GlobalRank() > 0) experiment.options.dump = {};
  if (request.measure.times_code() || request.emit)
    experiment.options.code.executions = CodeOptions::kForEver;
  Pipeline& passes = experiment.options.passes;
  passes = request.passes ? PassesNamed(*request.passes) : DefaultPasses(request.backend);
  if (!request.passes && request.emit && IsInterchange(*request.emit)) passes.clear();
  Disable(passes, request.disabled_passes);
  return experiment;
}

void ChooseExpectationOfDump(const Job& job, const Recording& recording, Request& request) {
  std::vector<std::string>& expected = request.inputs.given.expected;
  if (expected.empty() && HasRecordedResult(recording, request.inputs))
    expected = {std::string(kRecorded)};
  if (request.compares()) return;
  request.compare.reference = Backend::kInterpreter;
  job.Warn("no result is recorded for these inputs, so the interpreter is the reference");
}

// Looking inside takes the place of a run, unless something else needs that.
bool NeedsRun(const Request& request) {
  const RunOptions& run = request.run;
  return !request.inspect.is_asked() || request.compares() || request.checks_schedules ||
         run.prints_literals || request.measure.times_code() ||
         !(run.output + run.outfeed + run.record + request.compile.dump.folder).empty();
}

void Dispatch(Job& job, LoadedModule loaded, Request request, SharedRun& shared) {
  if (request.emit) return Emit(job, *loaded.module, request);
  if (request.may_join_ranks) shared.JoinFor(*loaded.module, request.inputs);
  if (!request.inputs.calls.empty()) loaded.recording = ReadCall(job, request.inputs.calls[0]);
  if (request.checks_dump) ChooseExpectationOfDump(job, loaded.recording, request);
  const bool has_check_ops = AnyInstruction(*loaded.module, [](const Instruction& x) {
    return DefinitionOf(x) != nullptr && DefinitionOf(x)->is_comparison;
  });
  if (request.needs_check_ops && !has_check_ops)
    BadInput({}, "this case checks nothing: its entry reaches none of its checks");
  const Subject subject(job, std::move(loaded), request.inputs);
  const auto line_up = [&] {
    return Lineup(job, subject, request, shared.DevicesFor(job.experiment().devices));
  };
  if (shared.follows()) return shared.Follow(line_up().own());
  if (!request.bisected.empty()) return Bisect(job, subject, request);
  if (request.isolates) return Isolate(job, subject, request);

  ExitStatus found = ExitStatus::kOk;
  if (request.inspect.is_asked()) {
    Inspect(job, {job, subject, request.inputs}, request.inspect, request.run.abridges);
    found = std::exchange(job.result().status, ExitStatus::kOk);
  }
  if (request.reduce.is_asked()) {
    Reduce(job, subject, request);
  } else if (NeedsRun(request)) {
    Lineup sides = line_up();
    CompileAndRun(job, sides, request);
    if (has_check_ops)
      job.result().verdict = std::max(job.result().verdict, Verdict::kWithinBounds);
  }
  job.result().status = std::max(job.result().status, found);
}

}  // namespace

JobResult Serve(const Request& request, InputFile file) {
  JobResult result{.file = file.name()};
  SharedRun shared;
  CatchFailures(result, [&] {
    const std::shared_ptr<const CallRegistry> calls = RegistryWith(request.calls);
    Experiment experiment = ExperimentOf(request);
    experiment.options.calls = calls.get();
    result = RunJob(
        std::move(file), experiment,
        [&](Job& job, LoadedModule loaded) { Dispatch(job, std::move(loaded), request, shared); },
        {request.reading, request.inputs.given});
  });
  shared.Finish(result);
  // A fault on a GPU spoils its context for good.
  if (result.status >= ExitStatus::kMachine) request.kept_devices->reset();
  if (result.status > ExitStatus::kMismatch && !request.run.prints_literals && result.parts.empty())
    result.output.clear();
  return result;
}

JobResult Serve(const Request& request, const std::string& path) {
  JobResult result{.file = path};
  CatchFailures(result, [&] { result = Serve(request, InputFile(path)); });
  return result;
}

void RequireNoFileOfOneModule(const Request& request) {
  const RunOptions& run = request.run;
  if (!(run.output + run.outfeed + run.record + request.measure.html + request.measure.trace +
        request.reduce.path)
           .empty())
    BadInput({},
             "--output, --outfeed, --record, --html, --trace and --reduce are for just one module");
}

}  // namespace hlorun
