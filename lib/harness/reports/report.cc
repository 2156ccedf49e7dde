#include "harness/reports/report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "harness/reports/markup.h"

namespace hlorun {
namespace {

std::string PropertiesOf(const JobResult& result) {
  std::string text;
  const auto add = [&](std::string_view name, const auto& value) {
    text +=
        fmt::format(R"(<property name="{}" value="{}"/>)", name, Escaped(fmt::to_string(value)));
  };
  add("verdict", SpellingOf(result.verdict));
  if (result.margin) add("margin", *result.margin);
  if (result.sensitivity) add("sensitivity", *result.sensitivity);
  if (!result.coverage.empty()) add("coverage", result.coverage);
  for (const std::string& warning : result.warnings) add("warning", warning);
  return "<properties>" + text + "</properties>";
}

}  // namespace

std::string ReportOf(std::span<const JobResult> results) {
  using Json = nlohmann::ordered_json;
  constexpr int kFormatVersion = 1;
  const auto number = [](std::optional<double> value) {
    return value ? Json(std::min(*value, std::numeric_limits<double>::max())) : Json();
  };
  Json modules = Json::array();
  for (const JobResult& result : results) {
    modules.push_back(
        {{"file", result.file},
         {"status", result.status},
         {"parse_ms", number(result.parse_ms)},
         {"compile_ms", number(result.compile_ms)},
         {"run_ms", number(result.run_ms)},
         {"runs", result.runs},
         {"messages", result.messages + result.finding},
         {"verdict", SpellingOf(result.verdict)},
         {"margin", number(result.margin)},
         {"sensitivity", number(result.sensitivity)},
         {"warnings", result.warnings},
         {"coverage", result.coverage.empty() ? Json() : Json(result.coverage)},
         {"result", result.result_shape.empty() ? Json() : Json(result.result_shape)}});
  }
  return Json{{"version", kFormatVersion}, {"modules", modules}}.dump(
             2, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

std::string JunitOf(std::span<const JobResult> results) {
  std::string cases;
  for (const JobResult& result : results) {
    const double seconds =
        (result.parse_ms.value_or(0) + result.compile_ms.value_or(0) + result.run_ms.value_or(0)) /
        1000;
    cases += fmt::format(R"(  <testcase classname="hlorun" name="{}" time="{:.3f}">)",
                         Escaped(result.file), seconds);
    cases += PropertiesOf(result);
    if (result.is_skipped) cases += "<skipped/>";
    if (result.status != ExitStatus::kOk) {
      cases +=
          fmt::format(R"(<{0} message="status {1}">{2}</{0}>)",
                      result.status == ExitStatus::kMismatch ? "failure" : "error",
                      static_cast<int>(result.status), Escaped(result.messages + result.finding));
    }
    cases += "</testcase>\n";
  }
  const auto count = [&](ExitStatus status) {
    return std::ranges::count(results, status, &JobResult::status);
  };
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"hlorun\" tests=\"{}\" "
      "failures=\"{}\" errors=\"{}\">\n{}</testsuite>\n",
      results.size(), count(ExitStatus::kMismatch),
      std::ssize(results) - count(ExitStatus::kOk) - count(ExitStatus::kMismatch), cases);
}

}  // namespace hlorun
