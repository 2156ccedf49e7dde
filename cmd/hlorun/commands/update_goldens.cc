#include "commands/update_goldens.h"

#include <absl/strings/str_replace.h>

#include <filesystem>

#include "commands/check.h"
#include "formats/arrays/literal_file.h"
#include "support/file.h"

namespace hlorun {
namespace {

// Those that the case does not have yet.
std::string FlagsThatGenerate(const InputOptions& inputs, const Case& test) {
  std::string words;
  if (test.flags.find("--seed") == std::string::npos)
    words += fmt::format(" --seed={}", inputs.seed);
  if (test.flags.find("--input-mode") == std::string::npos)
    words += fmt::format(" --input-mode={}", SpellingOf(inputs.mode.value_or(InputMode::kNormal)));
  return words.empty() ? "" : fmt::format("// flags:{}\n", words);
}

// The result's output is the directives that take the place of the case's expectations.
JobResult UpdateCase(const Case& test, const Flags& flags) {
  Request request = RequestOf(test, flags);
  if (test.checks_outcome() || (test.expected.empty() && JudgesValues(request)))
    return CheckCase(test, flags);

  std::string directives;
  const std::string stem = fmt::format(
      "{}.{}", std::filesystem::path(test.file).replace_extension().string(), test.line);
  request.inputs.given.expected.clear();
  request.run.take_result = [&](const Arguments& arguments, const Literal& value) {
    if (request.inputs.given.inputs.empty()) {
      const bool can_repeat =
          flags.request.inputs.given.settings.empty() && request.run.iterations == 1;
      directives = can_repeat && !FitInline(arguments)
                       ? FlagsThatGenerate(request.inputs, test)
                       : DirectivesFor("input", arguments, stem + ".inputs.npz");
    }
    if (test.expected.size() == 1 && test.expected[0].starts_with('@'))
      return WriteLiteral(test.expected[0].substr(1), value);
    directives += DirectivesFor("expect", {value}, stem + ".expected.npz");
  };
  JobResult result = Serve(request, InputFile(Source{test.file, test.Text()}));
  result.output = result.status == ExitStatus::kOk ? directives : "";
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

}  // namespace

std::vector<JobResult> UpdateGoldens(const Flags& flags) {
  const Suite suite = Suite::Collect(flags.files);
  std::map<size_t, JobResult> results = RunSuite(
      suite, flags.suite, [&](const Case& test) { return UpdateCase(test, flags); },
      [&](const Dump& dump) { return CheckDump(dump, flags); });
  std::map<std::string, std::string> texts;
  for (size_t i = 0; const Case& test : suite.cases) {
    const auto result = results.find(i++);
    texts[test.file] +=
        Updated(test, result != results.end() ? std::exchange(result->second.output, {}) : "");
  }
  for (auto& [file, text] : texts) {
    text.pop_back();
    if (text != ReadFile(file).text) WriteFile(file, text);
  }
  return Summarize(std::move(results));
}

}  // namespace hlorun
