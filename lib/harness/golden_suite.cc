#include "harness/golden_suite.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <filesystem>

#include "ir/file.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

struct Case {
  int64_t line = 1;
  std::string
      text;  // starts with the line breaks before it, so that messages have the file's lines
  std::string flags;
  std::vector<std::string> inputs, expected, errors, printed, not_printed;
};

void ReadDirective(const std::string& comment, const fs::path& folder, Case& test) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(comment, absl::MaxSplits(':', 1));
  const std::string name(absl::StripAsciiWhitespace(parts.first)),
      value(absl::StripAsciiWhitespace(parts.second));
  const std::string literal =
      value.starts_with('@') ? "@" + (folder / value.substr(1)).string() : value;
  if (name == "flags") test.flags += " " + value;
  if (name == "input") test.inputs.push_back(literal);
  if (name == "expect") test.expected.push_back(literal);
  if (name == "expect-error") test.errors.push_back(value);
  if (name == "expect-text") test.printed.push_back(value);
  if (name == "expect-no-text") test.not_printed.push_back(value);
}

std::vector<Case> CasesOf(const std::string& path) {
  const Source file = ReadFile(path);
  const std::vector<std::string> lines = absl::StrSplit(file.text, '\n');
  std::vector<Case> cases(1);
  for (int64_t number = 0; const std::string& line : lines) {
    const std::string bare(absl::StripAsciiWhitespace(line));
    ++number;
    if (bare.starts_with("// -----")) {
      cases.push_back({.line = number + 1, .text = std::string(number, '\n')});
      continue;
    }
    if (bare.starts_with("//"))
      ReadDirective(bare.substr(2), fs::path(path).parent_path(), cases.back());
    cases.back().text += line + "\n";
  }
  return cases;
}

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
    if ((from = result.output.find(text, from)) == std::string::npos)
      return fail(fmt::format("{}'{}' is missing or out of order", result.output, text));
    from += text.size();
  }
  for (const std::string& text : test.not_printed) {
    if (result.output.find(text) != std::string::npos)
      return fail(fmt::format("{}'{}' is printed", result.output, text));
  }
}

JobResult RunCase(const std::string& path, const Case& test, const OptionsFor& options_for) {
  JobResult result;
  CatchFailures(result, [&] {
    JobOptions options = options_for(test.flags);
    options.inputs = Join(options.inputs, test.inputs);
    options.expected = Join(options.expected, test.expected);
    options.abridges = false;
    const bool compares = !options.emit && (!options.expected.empty() || options.reference);
    if (!compares && test.errors.empty() && test.printed.empty() && test.not_printed.empty())
      BadInput({}, "this case checks nothing");
    result = RunJob({path, test.text}, options);
    Judge(test, result);
  });
  result.file = fmt::format("{}:{}", path, test.line);
  result.output.clear();
  return result;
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
                                  const OptionsFor& options_for) {
  std::vector<std::string> files;
  for (const std::string& path : paths) files = Join(std::move(files), FilesUnder(path));
  std::vector<JobResult> results;
  int64_t failures = 0;
  for (const std::string& file : files) {
    for (const Case& test : CasesOf(file)) {
      const JobResult& result = results.emplace_back(RunCase(file, test, options_for));
      if (result.status == ExitStatus::kOk) continue;
      ++failures;
      fmt::print(stderr, "FAILED {}\n{}\n", result.file, result.messages);
    }
  }
  WriteFile("-", fmt::format("{} passed, {} failed\n", std::ssize(results) - failures, failures));
  return results;
}

}  // namespace hlorun
