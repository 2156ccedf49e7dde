#include "harness/report.h"

#include <nlohmann/json.hpp>

namespace hlorun {

std::string ReportOf(std::span<const JobResult> results) {
  using Json = nlohmann::ordered_json;
  constexpr int kFormatVersion = 1;
  const auto time = [](std::optional<double> milliseconds) {
    return milliseconds ? Json(*milliseconds) : Json();
  };
  Json modules = Json::array();
  for (const JobResult& result : results) {
    modules.push_back({{"file", result.file},
                       {"status", result.status},
                       {"parse_ms", time(result.parse_ms)},
                       {"compile_ms", time(result.compile_ms)},
                       {"run_ms", time(result.run_ms)},
                       {"runs", result.runs},
                       {"messages", result.messages}});
  }
  return Json{{"version", kFormatVersion}, {"modules", modules}}.dump(
             2, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

}  // namespace hlorun
