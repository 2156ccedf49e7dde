#include "commands/check.h"

#include "case_flags.h"
#include "commands/dumped_function.h"
#include "flag_rules.h"
#include "formats/dump_folder.h"
#include "formats/module_file.h"
#include "harness/suite/expectations.h"
#include "support/file.h"
#include "used_files.h"

namespace hlorun {
namespace {

// A case's output is for its directives to look at, unless the command line asks to see some.
bool ShowsOutput(const Request& command) {
  return command.run.prints_literals || command.inspect.names || command.measure.benchmarks ||
         command.measure.profiles;
}

}  // namespace

std::pair<Suite, FileLedger> CollectSuite(const Flags& flags) {
  std::vector<ModulePath> modules = ModulesToCheck(flags.files);
  Suite suite = Suite::Collect(modules);
  std::erase_if(modules,
                [](const ModulePath& module) { return module.kind != ModulePath::Kind::kUsers; });
  FileLedger ledger = LedgerOf(flags, modules);
  for (const Case& test : suite.cases) {
    JobResult said_when_it_runs;
    CatchFailures(said_when_it_runs,
                  [&] { AddFilesOf(RequestOf(test, {}), test.place(), ledger); });
  }
  ledger.RequireNothingLost();

  // What a case names is checked as part of that case.
  std::erase_if(suite.dumps, [&](const Dump& dump) {
    return !dump.file && !dump.function && ledger.ReadCount(dump.path) > 0;
  });
  for (const std::string& path : suite.strays) {
    if (ledger.ReadCount(path) > 0) continue;
    fmt::print(stderr,
               "warning: {} is not checked: in a folder, cases are .hlo files, and .mlir files "
               "with directives\n",
               path);
  }
  return {std::move(suite), std::move(ledger)};
}

bool JudgesValues(const Request& request) {
  return !request.emit && (request.compares() || request.inspect.finds_nan);
}

JobResult CheckCase(const Case& test, const Flags& flags) {
  Request request = RequestOf(test, flags.request);
  const bool is_left_to_module =
      !JudgesValues(request) && !test.checks_outcome() && test.schedules.empty();
  request.needs_check_ops = is_left_to_module && !request.emit && test.has_check_ops();
  const bool checks_nothing = is_left_to_module && !request.needs_check_ops;
  request.checks_dump = !request.emit && !test.has_directives() && IsDumpedModule(test.file);
  if (checks_nothing && (request.emit || !IsDumpedModule(test.file))) {
    // The reader knows better, if the file is of another kind.
    FileWatch unused;
    ReadModule(InputFile(Source{test.file, test.Text()}), unused, request.reading);
    BadInput({}, "this case checks nothing");
  }
  request.checks_dump = request.checks_dump || checks_nothing;
  const bool expects_failure = !test.errors.empty() || !test.statuses.empty();
  RequireFlagsFit(RequestOf(test, {}), request, expects_failure || request.checks_dump);
  JobResult result = Serve(request, InputFile(Source{test.file, test.Text()}));
  CheckExpectations(test, flags.ignores_schedules ? std::nullopt : std::optional(request.backend),
                    result);
  if (!ShowsOutput(flags.request)) result.output.clear();
  return result;
}

JobResult CheckDump(const Dump& dump, Request request) {
  if (request.emit) BadInput({}, "this case checks nothing");
  request.checks_dump = true;
  // A new case is made of one file.
  const bool is_whole_function =
      dump.function && (!request.run.take_runs || dump.function->file.empty());
  JobResult result = is_whole_function ? CheckFunction(request, *dump.function)
                     : dump.file       ? Serve(request, *dump.file)
                                       : Serve(request, dump.path);
  if (!ShowsOutput(request) && !request.run.take_runs) result.output.clear();
  return result;
}

std::vector<JobResult> CheckSuite(const Flags& flags) {
  SuiteOptions options = flags.suite;
  options.keeps_processes = IsCostlyToOpen(flags.request.backend) || flags.request.plugin();
  options.is_quiet = flags.request.plugin() && !flags.is_verbose;
  std::map<size_t, JobResult> results = RunSuite(
      CollectSuite(flags).first, options, [&](const Case& test) { return CheckCase(test, flags); },
      [&](const Dump& dump) { return CheckDump(dump, flags.request); });
  for (const auto& [number, result] : results) {
    if (!result.output.empty()) WriteFile("-", fmt::format("{}:\n{}", result.file, result.output));
  }
  return Summarize(std::move(results));
}

}  // namespace hlorun
