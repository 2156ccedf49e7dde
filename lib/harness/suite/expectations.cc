#include "harness/suite/expectations.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <map>

namespace hlorun {
namespace {

void Fail(JobResult& result, const std::string& reason) {
  result.status = std::max(result.status, ExitStatus::kMismatch);
  result.messages += reason + "\n";
}

ExitStatus StatusIn(const std::string& text) {
  int number = 0;
  if (!absl::SimpleAtoi(text, &number) || number < 0 ||
      number > static_cast<int>(ExitStatus::kMachine))
    BadInput({}, "expect-status takes a number from 0 to 4, not '{}'", text);
  return static_cast<ExitStatus>(number);
}

// A bug in hlorun is never what a case expects.
void CheckFailure(const Case& test, JobResult& result) {
  if ((test.errors.empty() && test.statuses.empty()) || result.status == ExitStatus::kBug) return;
  const ExitStatus actual = std::exchange(result.status, ExitStatus::kOk);
  const std::string message = result.messages;
  for (const std::string& text : test.statuses) {
    if (StatusIn(text) != actual)
      Fail(result,
           fmt::format("status {} was expected, but it is {}", text, static_cast<int>(actual)));
  }
  if (!test.errors.empty() && actual == ExitStatus::kOk)
    return Fail(result, "an error was expected, but there was none");
  for (const std::string& error : test.errors) {
    if (message.find(error) == std::string::npos)
      Fail(result, fmt::format("the error does not say '{}'", error));
  }
}

void CheckText(const Case& test, JobResult& result) {
  for (size_t from = 0; const std::string& text : test.printed) {
    from = result.output.find(text, from);
    if (from == std::string::npos)
      return Fail(result, fmt::format("{}'{}' is missing or out of order", result.output, text));
    from += text.size();
  }
  for (const std::string& text : test.not_printed) {
    if (result.output.find(text) != std::string::npos)
      return Fail(result, fmt::format("{}'{}' is printed", result.output, text));
  }
}

// Sorted, and with a count for any that is there more than once: {"map*2", "rows"}.
std::vector<std::string> Tally(const std::vector<std::string_view>& names) {
  std::map<std::string_view, int64_t> counts;
  for (const std::string_view name : names) ++counts[name];
  std::vector<std::string> words;
  for (const auto& [name, count] : counts)
    words.push_back(count == 1 ? std::string(name) : fmt::format("{}*{}", name, count));
  return words;
}

// A directive is such as "cpu: map*2 rows | map rows".
void CheckSchedules(const std::string& directive, const Backend& backend, JobResult& result) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(directive, absl::MaxSplits(':', 1));
  if (parts.first != "cpu" && parts.first != "gpu")
    BadInput({}, "expect-schedule starts with 'cpu:' or 'gpu:', unlike '{}'", directive);
  if (parts.first == "gpu" ? !IsGpu(backend) : backend != Backend::kCpu) return;
  const std::vector<std::string> actual = Tally(result.schedules);
  for (const absl::string_view choice : absl::StrSplit(parts.second, '|')) {
    const std::vector<std::string> expected = absl::StrSplit(choice, ' ', absl::SkipEmpty());
    if (std::ranges::is_permutation(expected, actual)) return;
  }
  Fail(result, fmt::format("the schedules are '{}: {}', not '{}'", parts.first,
                           fmt::join(actual, " "), directive));
}

}  // namespace

void CheckExpectations(const Case& test, std::optional<Backend> ran_on, JobResult& result) {
  CheckFailure(test, result);
  if (result.status != ExitStatus::kOk) return;
  CheckText(test, result);
  if (!ran_on) return;
  for (const std::string& directive : test.schedules) CheckSchedules(directive, *ran_on, result);
}

}  // namespace hlorun
