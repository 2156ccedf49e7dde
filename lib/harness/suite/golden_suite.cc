#include "harness/suite/golden_suite.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <set>

#include "formats/arrays/literal_file.h"
#include "formats/dump_folder.h"
#include "formats/module_file.h"
#include "harness/isolation.h"
#include "harness/suite/directives.h"
#include "harness/suite/module_paths.h"
#include "harness/suite/progress.h"
#include "support/file.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

// Leaves a status of 0 if the case passes.
void Judge(const Case& test, JobResult& result) {
  const auto fail = [&](const std::string& reason) {
    result.status = std::max(result.status, ExitStatus::kMismatch);
    result.messages += reason + "\n";
  };
  if (!test.errors.empty() && result.status != ExitStatus::kBug) {
    if (std::exchange(result.status, ExitStatus::kOk) == ExitStatus::kOk)
      return fail("an error was expected, but there was none");
    const std::string message = result.messages;
    for (const std::string& error : test.errors) {
      if (message.find(error) == std::string::npos)
        fail(fmt::format("the error does not say '{}'", error));
    }
  }
  if (result.status != ExitStatus::kOk) return;
  for (size_t from = 0; const std::string& text : test.printed) {
    from = result.output.find(text, from);
    if (from == std::string::npos)
      return fail(fmt::format("{}'{}' is missing or out of order", result.output, text));
    from += text.size();
  }
  for (const std::string& text : test.not_printed) {
    if (result.output.find(text) != std::string::npos)
      return fail(fmt::format("{}'{}' is printed", result.output, text));
  }
}

// The result's output is the directives that take the place of the case's expectations.
JobResult UpdateCase(const Case& test, JobOptions options) {
  std::string directives;
  const std::string stem =
      fmt::format("{}.{}", fs::path(test.file).replace_extension().string(), test.line);
  options.given.expected.clear();
  options.take_result = [&](const std::vector<Literal>& arguments, const Literal& value) {
    if (options.given.inputs.empty())
      directives = DirectivesFor("input", arguments, stem + ".inputs.npz");
    if (test.expected.size() == 1 && test.expected[0].starts_with('@'))
      return WriteLiteral(test.expected[0].substr(1), value);
    directives += DirectivesFor("expect", {value}, stem + ".expected.npz");
  };
  JobResult result = RunJob(InputFile(Source{test.file, test.Text()}), options);
  result.output = result.status == ExitStatus::kOk ? directives : "";
  return result;
}

JobResult RunCase(const Case& test, const SuiteOptions& suite) {
  JobOptions options = suite.options_for(test.flags);
  options.given.inputs = Join(options.given.inputs, test.inputs);
  options.given.expected = Join(options.given.expected, test.expected);
  options.abridges = false;
  const bool compares =
      !options.emit && (!options.given.expected.empty() || options.reference || options.finds_nan);
  if (suite.updates_goldens && !test.checks_text() && (!test.expected.empty() || !compares))
    return UpdateCase(test, options);
  options.checks_dump =
      !compares && !test.checks_text() && !options.emit && IsDumpedModule(test.file);
  if (!compares && !test.checks_text() && !options.checks_dump) {
    FileWatch unused;
    ReadModule(InputFile(Source{test.file, test.Text()}),
               unused);  // which knows better if the file is of another kind
    BadInput({}, "this case checks nothing");
  }
  JobResult result = RunJob(InputFile(Source{test.file, test.Text()}), options);
  Judge(test, result);
  result.output.clear();
  return result;
}

// A file that has no directives, and is never rewritten. One from a folder is opened by its own
// process.
struct Dump {
  std::string path;
  std::optional<InputFile> file;
};

JobResult RunDump(const Dump& dump, const SuiteOptions& suite) {
  JobOptions options = suite.options_for("");
  if (options.emit) BadInput({}, "this case checks nothing");
  options.checks_dump = true;
  JobResult result = dump.file ? RunJob(*dump.file, options) : RunFile(dump.path, options);
  result.output.clear();
  return result;
}

// New directives go where the first expectation was, or else before the module.
std::string Updated(const Case& test, const std::string& directives) {
  const bool replaces = directives.find("// expect:") != std::string::npos;
  const auto is_comment = [](const std::string& line) {
    return line.find("//") < line.find_first_not_of(" \t/\xEF\xBB\xBF") || line.starts_with("//");
  };
  auto place = std::ranges::find(test.lines, "expect", DirectiveOf);
  if (place == test.lines.end()) place = std::ranges::find_if_not(test.lines, is_comment);
  std::string text;
  for (auto line = test.lines.begin(); line != test.lines.end(); ++line) {
    if (line == place)
      text += test.lines[0].ends_with('\r') ? absl::StrReplaceAll(directives, {{"\n", "\r\n"}})
                                            : directives;
    if (!replaces || DirectiveOf(*line) != "expect") text += *line + "\n";
  }
  return text;
}

void WriteUpdates(const std::vector<Case>& cases, const std::vector<std::string>& directives) {
  std::map<std::string, std::string> texts;
  for (size_t i = 0; i < cases.size(); ++i)
    texts[cases[i].file] += Updated(cases[i], directives[i]);
  for (auto& [file, text] : texts) {
    text.pop_back();
    if (text != ReadFile(file).text) WriteFile(file, text);
  }
}

// The cases are numbered first, and then the dumps.
struct Suite {
  std::vector<Case> cases;
  std::vector<Dump> dumps;

  size_t size() const { return cases.size() + dumps.size(); }
  std::string NameOf(size_t i) const {
    return i < cases.size() ? fmt::format("{}:{}", cases[i].file, cases[i].line)
                            : dumps[i - cases.size()].path;
  }
  JobResult Run(size_t i, const SuiteOptions& options) const {
    return i < cases.size() ? RunCase(cases[i], options)
                            : RunDump(dumps[i - cases.size()], options);
  }
};

Suite Collect(const std::vector<std::string>& paths) {
  Suite suite;
  std::set<std::string> seen;
  for (const ModulePath& module : ModulesToCheck(paths)) {
    if (!seen.insert(module.path).second) continue;
    if (module.is_dump) {
      suite.dumps.push_back({module.path});
    } else if (InputFile file(module.path); HoldsModuleProto(file)) {
      suite.dumps.push_back({module.path, std::move(file)});
    } else {
      suite.cases =
          Join(std::move(suite.cases), CasesOf({module.path, std::move(file).Text().text}));
    }
  }
  return suite;
}

}  // namespace

std::vector<JobResult> CheckSuite(const std::vector<std::string>& paths,
                                  const SuiteOptions& options) {
  const Suite suite = Collect(paths);
  std::vector<size_t> chosen;
  for (size_t i = options.shard - 1; i < suite.size(); i += options.shard_count)
    chosen.push_back(i);

  std::vector<JobResult> results(chosen.size());
  std::vector<std::string> directives(suite.size());
  size_t finished = 0, failures = 0;
  const Progress progress;
  const auto show_progress = [&] {
    progress.Show(fmt::format("{} of {}, {} failed", finished, chosen.size(), failures));
  };
  show_progress();
  RunIsolated(
      chosen.size(), options.jobs, options.timeout_seconds,
      [&](size_t i) { return suite.Run(chosen[i], options); },
      [&](size_t i, JobResult result) {
        result.file = suite.NameOf(chosen[i]);
        directives[chosen[i]] = std::exchange(result.output, {});
        const bool fails = result.status != ExitStatus::kOk;
        failures += fails ? 1 : 0;
        ++finished;
        if (fails || result.messages.find("warning: ") != std::string::npos) {
          progress.Clear();
          fmt::print(stderr, "{} {}\n{}\n", fails ? "FAILED" : "passed", result.file,
                     result.messages);
        }
        show_progress();
        results[i] = std::move(result);
      });
  progress.Clear();
  if (options.updates_goldens) WriteUpdates(suite.cases, directives);
  WriteFile("-", fmt::format("{} passed, {} failed\n", chosen.size() - failures, failures));
  return results;
}

}  // namespace hlorun
