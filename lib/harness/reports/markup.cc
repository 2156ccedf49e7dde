#include "harness/reports/markup.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

namespace hlorun {

std::string Escaped(std::string_view text) {
  using Json = nlohmann::json;
  // The trip through JSON replaces whatever is not UTF-8.
  std::string escaped =
      Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
  absl::StrReplaceAll({{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}, &escaped);
  absl::StrReplaceAll({{"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}}, &escaped);  // XML has neither
  std::ranges::replace_if(
      escaped, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, '?');
  return escaped;
}

}  // namespace hlorun
