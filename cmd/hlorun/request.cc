#include "request.h"

#include "commands/bisect.h"
#include "commands/check_partitioner.h"
#include "commands/emit.h"
#include "commands/share.h"
#include "harness/overwriting.h"

namespace hlorun {
namespace {

Experiment ExperimentOf(const Request& request) {
  DeviceOptions device = request.device;
  device.threads = ThreadCount();
  device.card = request.may_join_ranks ? Ranks::LocalRank() : 0;
  device.architecture = request.compile.code.gpu_arch.value_or(kUsualGpuArchitecture);
  Experiment experiment{request.backend, request.compile, {}, std::make_shared<Devices>(device)};
  // The reducer forks, and an open device does not survive that.
  if (IsGpu(request.backend) && !request.reduce.is_asked()) {
    std::shared_ptr<Devices>& kept = *request.kept_devices;
    if (kept == nullptr || kept->options() != device) kept = experiment.devices;
    experiment.devices = kept;
  }
  Pipeline& passes = experiment.options.passes;
  passes = request.passes ? PassesNamed(*request.passes) : DefaultPasses(request.backend);
  Disable(passes, request.disabled_passes);
  return experiment;
}

// Returns any warnings.
std::string ProtectFiles(const Request& request, const std::string& module_path) {
  const RunOptions& run = request.run;
  if (request.emit != Stage::kHlo) RequireNotAModule("--output", run.output);
  RequireNotAModule("--outfeed", run.outfeed);
  RequireNotAModule("--record", run.record);
  RequireNotAModule("--html", request.measure.html);
  RequireNotAModule("--trace", request.measure.trace);
  if (IsSameFile(request.reduce.path, module_path))
    RequireNotAModule("--reduce", request.reduce.path);
  std::string warnings;
  for (const std::string& path : {run.output, run.outfeed, run.record}) {
    if (!IsAmong(path, request.inputs.given.expected)) continue;
    warnings += fmt::format(
        "{}: warning: this run overwrites its own golden, {}, so the next one cannot fail\n",
        module_path, path);
  }
  return warnings;
}

void ChooseExpectationOfDump(Job& job, CompareOptions& compare) {
  if (!job.options().given.expected.empty()) return;
  if (job.has_recorded_result()) return job.ExpectRecordedResult();
  if (compare.has_reference()) return;
  compare.reference = Backend::kInterpreter;
  job.Say("warning: no result is recorded for these inputs, so the interpreter is the reference");
}

// These take the place of a run, and start from the interpreter's values.
void Investigate(Job& job, const Request& request) {
  job.PrepareModule();
  job.RequireRoom(Footprint::OfInterpreting(job.module()));
  job.LoadInputs(0);
  job.SayRemarksOnInputs();
  Inspect(job, request.inspect, request.run.abridges);
  if (request.reduce.is_asked()) {
    Reduce(job, request.reduce, request.compare, request.timeout_seconds);
  } else if (request.compares() || request.checks_dump) {
    job.Say("warning: nothing was compared, since only the interpreter ran");
  }
  job.RequireFilesUnchanged();
}

void Dispatch(Job& job, Request request, SharedRun& shared) {
  if (request.may_join_ranks && !request.emit && !shared.Leads(job)) return;
  request.run.ranks = shared.ranks();
  if (request.checks_dump) ChooseExpectationOfDump(job, request.compare);
  if (request.emit) {
    Emit(job, *request.emit, request.run.output);
    if (request.compares())
      job.Say("warning: nothing was compared, since --emit stops before the run");
  } else if (!request.bisected.empty()) {
    Bisect(job, request.bisected, request.compare, request.reduce.path);
  } else if (request.inspect.is_asked() || request.reduce.is_asked()) {
    Investigate(job, request);
  } else if (!CheckPartitioner(job, request.run, request.compare)) {
    CompileAndRun(job, request.run, request.compare, request.measure);
  }
}

}  // namespace

JobResult Serve(const Request& request, InputFile file) {
  JobResult result{.file = file.name()};
  SharedRun shared;
  CatchFailures(result, [&] {
    const std::shared_ptr<const CallRegistry> calls = RegistryWith(request.calls);
    Experiment experiment = ExperimentOf(request);
    experiment.options.calls = calls.get();
    const std::string warnings = ProtectFiles(request, file.name());
    result = RunJob(std::move(file), request.inputs, experiment,
                    [&](Job& job) { Dispatch(job, request, shared); });
    result.messages.insert(0, warnings);
  });
  shared.Finish(result);
  // A fault on a GPU spoils its context for good.
  if (result.status >= ExitStatus::kMachine) request.kept_devices->reset();
  if (result.status > ExitStatus::kMismatch && !request.run.prints_literals) result.output.clear();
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
