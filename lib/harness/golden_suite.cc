#include "harness/golden_suite.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <set>

#include "formats/arrays/literal_file.h"
#include "formats/hlo_text/parser.h"
#include "harness/directives.h"
#include "harness/isolation.h"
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
  options.expected.clear();
  options.take_result = [&](const std::vector<Literal>& arguments, const Literal& value) {
    if (options.inputs.empty())
      directives = DirectivesFor("input", arguments, stem + ".inputs.npz");
    if (test.expected.size() == 1 && test.expected[0].starts_with('@'))
      return WriteLiteral(test.expected[0].substr(1), value);
    directives += DirectivesFor("expect", {value}, stem + ".expected.npz");
  };
  JobResult result = RunJob({test.file, test.Text()}, options);
  result.output = result.status == ExitStatus::kOk ? directives : "";
  return result;
}

JobResult RunCase(const Case& test, const SuiteOptions& suite) {
  JobOptions options = suite.options_for(test.flags);
  options.inputs = Join(options.inputs, test.inputs);
  options.expected = Join(options.expected, test.expected);
  options.abridges = false;
  const bool compares =
      !options.emit && (!options.expected.empty() || options.reference || options.finds_nan);
  if (suite.updates_goldens && !test.checks_text() && (!test.expected.empty() || !compares))
    return UpdateCase(test, options);
  if (!compares && !test.checks_text()) {
    ParseModule({test.file, test.Text()});  // which knows better if the file is of another kind
    BadInput({}, "this case checks nothing");
  }
  JobResult result = RunJob({test.file, test.Text()}, options);
  Judge(test, result);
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

std::vector<std::string> FilesUnder(const std::string& path) {
  if (std::error_code unreadable; !fs::is_directory(path, unreadable)) return {path};
  std::vector<std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (entry.path().extension() == ".hlo" && entry.is_regular_file())
      files.push_back(entry.path());
  }
  if (files.empty()) BadInput({}, "there are no .hlo files under {}", path);
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<JobResult> CheckSuite(const std::vector<std::string>& paths,
                                  const SuiteOptions& suite) {
  std::vector<Case> cases;
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    for (const std::string& file : FilesUnder(path)) {
      if (seen.insert(file).second) cases = Join(std::move(cases), CasesOf(file));
    }
  }
  std::vector<size_t> chosen;
  for (size_t i = suite.shard - 1; i < cases.size(); i += suite.shard_count) chosen.push_back(i);

  std::vector<JobResult> results(chosen.size());
  std::vector<std::string> directives(cases.size());
  size_t finished = 0, failures = 0;
  const std::string_view erase = isatty(STDERR_FILENO) != 0 ? "\r\33[K" : "";
  RunIsolated(
      chosen.size(), suite.jobs, suite.timeout_seconds,
      [&](size_t i) { return RunCase(cases[chosen[i]], suite); },
      [&](size_t i, JobResult result) {
        result.file = fmt::format("{}:{}", cases[chosen[i]].file, cases[chosen[i]].line);
        directives[chosen[i]] = std::exchange(result.output, {});
        const bool fails = result.status != ExitStatus::kOk;
        failures += fails ? 1 : 0;
        if (fails || result.messages.find("warning: ") != std::string::npos)
          fmt::print(stderr, "{}{} {}\n{}\n", erase, fails ? "FAILED" : "passed", result.file,
                     result.messages);
        if (++finished < chosen.size() && !erase.empty())
          fmt::print(stderr, "{}{} of {}, {} failed", erase, finished, chosen.size(), failures);
        results[i] = std::move(result);
      });
  fmt::print(stderr, "{}", erase);
  if (suite.updates_goldens) WriteUpdates(cases, directives);
  WriteFile("-", fmt::format("{} passed, {} failed\n", chosen.size() - failures, failures));
  return results;
}

}  // namespace hlorun
