// What the command line asks of one module, or a test case's own flags do.
#pragma once

#include "commands/compare.h"
#include "commands/inspect.h"
#include "commands/measure.h"
#include "commands/reduce.h"
#include "commands/run.h"
#include "harness/given_calls.h"

namespace hlorun {

struct Request {
  std::set<std::string, std::less<>> given_flags;
  Backend backend = Backend::kCpu;
  std::optional<std::vector<std::string>> passes;  // in place of the backend's own
  std::vector<std::string> disabled_passes;
  CompileOptions compile;
  ReadOptions reading;
  GivenCalls calls;
  DeviceOptions device;
  // Opening a GPU takes a quarter of a second, so all copies of a request share the last devices.
  std::shared_ptr<std::shared_ptr<Devices>> kept_devices =
      std::make_shared<std::shared_ptr<Devices>>();
  InputOptions inputs;
  double timeout_seconds = 0;  // of one module, or of one of the reducer's candidates

  // Of each command.
  std::optional<Stage> emit;
  std::string bisected;  // a folder with a dump of each of XLA's passes
  bool isolates = false;
  InspectOptions inspect;
  ReduceOptions reduce;
  RunOptions run;
  CompareOptions compare;
  MeasureOptions measure;

  // For a dump, which has no directives: compare with its recorded result, or else with the
  // interpreter.
  bool checks_dump = false;
  bool checks_schedules = false;
  bool needs_check_ops = false;  // since nothing else would judge the run
  bool may_join_ranks = false;   // a process can do that only once

  bool has_flag(std::string_view name) const { return given_flags.contains(name); }
  // For which parts of the module run in processes of their own, each with the time limit.
  bool forks() const { return reduce.is_asked() || isolates; }
  // The backend, or else the reference, if that is a plug-in.
  std::optional<Backend> plugin() const {
    if (backend.is_plugin()) return backend;
    return compare.reference && compare.reference->is_plugin() ? compare.reference : std::nullopt;
  }
  bool compares() const { return !inputs.given.expected.empty() || compare.has_reference(); }
};

// Gives the module to the command that is asked for. Neither throws: a failure is a status and a
// message.
JobResult Serve(const Request& request, InputFile file);
JobResult Serve(const Request& request, const std::string& path);

// For a command line that has turned out to name several modules. Fails with status 2.
void RequireNoFileOfOneModule(const Request& request);

}  // namespace hlorun
