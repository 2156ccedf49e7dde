#include "commands/check.h"

#include <filesystem>

#include "formats/dump_folder.h"
#include "formats/module_file.h"
#include "harness/suite/expectations.h"

namespace hlorun {

Request RequestOf(const Case& test, const Flags& flags) {
  Request request = WithFlags(flags.request, test.flags);
  GivenValues::Texts& given = request.inputs.given;
  given.inputs = Join(given.inputs, test.inputs);
  given.expected = Join(given.expected, test.expected);
  // Files that a case names are beside it.
  const std::filesystem::path folder = std::filesystem::path(test.file).parent_path();
  if (std::string& twin = request.compare.reference_module;
      twin != flags.request.compare.reference_module)
    twin = folder / twin;
  for (std::string& setting :
       std::span(given.settings).subspan(flags.request.inputs.given.settings.size())) {
    if (const size_t at = setting.find('@'); at != std::string::npos)
      setting = setting.substr(0, at + 1) + (folder / setting.substr(at + 1)).string();
  }
  for (std::string& stub :
       std::span(request.calls.stubs).subspan(flags.request.calls.stubs.size())) {
    if (const size_t at = stub.find('='); at != std::string::npos)
      stub = stub.substr(0, at + 1) + (folder / stub.substr(at + 1)).string();
  }
  request.run.abridges = false;
  return request;
}

bool JudgesValues(const Request& request) {
  return !request.emit && (request.compares() || request.inspect.finds_nan);
}

JobResult CheckCase(const Case& test, const Flags& flags) {
  Request request = RequestOf(test, flags);
  if (!JudgesValues(request) && !test.checks_outcome() && test.schedules.empty()) {
    request.checks_dump = !request.emit && IsDumpedModule(test.file);
    if (!request.checks_dump) {
      // The reader knows better, if the file is of another kind.
      FileWatch unused;
      ReadModule(InputFile(Source{test.file, test.Text()}), unused);
      BadInput({}, "this case checks nothing");
    }
  }
  JobResult result = Serve(request, InputFile(Source{test.file, test.Text()}));
  CheckExpectations(test, flags.ignores_schedules ? std::nullopt : std::optional(request.backend),
                    result);
  result.output.clear();
  return result;
}

JobResult CheckDump(const Dump& dump, const Flags& flags) {
  Request request = flags.request;
  if (request.emit) BadInput({}, "this case checks nothing");
  request.checks_dump = true;
  JobResult result = dump.file ? Serve(request, *dump.file) : Serve(request, dump.path);
  result.output.clear();
  return result;
}

std::vector<JobResult> CheckSuite(const Flags& flags) {
  SuiteOptions options = flags.suite;
  options.keeps_processes = IsGpu(flags.request.backend);
  return Summarize(RunSuite(
      Suite::Collect(flags.files), options,
      [&](const Case& test) { return CheckCase(test, flags); },
      [&](const Dump& dump) { return CheckDump(dump, flags); }));
}

}  // namespace hlorun
