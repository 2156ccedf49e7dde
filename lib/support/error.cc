#include "support/error.h"

#include <algorithm>

namespace hlorun {
namespace {

// Dumps have lines of megabytes; show this much on either side of the caret.
constexpr size_t kContextBytes = 100;

bool ContinuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

std::string Describe(Location where, std::string_view cause) {
  if (where.source == nullptr) return fmt::format("error: {}", cause);
  if (const auto& places = where.source->places; !places.empty())
    return fmt::format("{}: error: in {}: {}", where.source->name, places[where.offset], cause);
  const std::string_view text = where.source->text;
  const size_t at = std::min(where.offset, text.size());
  const size_t line_start = text.substr(0, at).find_last_of("\r\n") + 1;
  const size_t line_end = std::min(text.find_first_of("\r\n", at), text.size());
  const auto column = 1 + std::count_if(text.begin() + line_start, text.begin() + at,
                                        [](char byte) { return !ContinuesCharacter(byte); });

  const size_t first = at - std::min(at - line_start, kContextBytes);
  const size_t last = std::min(line_end, at + kContextBytes);
  std::string excerpt = first > line_start ? "..." : "";
  std::string indent(excerpt.size(), ' ');
  for (size_t i = first; i < last; ++i) {
    const char byte = text[i];
    const bool is_control = static_cast<unsigned char>(byte) < ' ' && byte != '\t';
    excerpt += is_control ? '?' : byte;
    if (i < at && !ContinuesCharacter(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}:{}: error: {}\n{}{}\n{}^", ToString(where), column, cause, excerpt,
                     last < line_end ? "..." : "", indent);
}

}  // namespace

std::string ToString(Location where) {
  const auto& [name, text, places] = *where.source;
  if (!places.empty()) return fmt::format("{} ({})", name, places[where.offset]);
  int64_t line = 1;
  for (size_t i = 0; i < std::min(where.offset, text.size()); ++i)
    line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n') ? 1 : 0;
  return fmt::format("{}:{}", name, line);
}

Error::Error(ExitStatus status, Location where, std::string_view cause)
    : std::runtime_error(Describe(where, cause)), status_(status), where_(where), cause_(cause) {}

void Bug(std::string_view what, std::source_location where) {
  const std::string_view file = where.file_name();
  throw Error(ExitStatus::kBug, {},
              fmt::format("bug in hlorun ({}:{}): {}", file.substr(file.rfind('/') + 1),
                          where.line(), what));
}

}  // namespace hlorun
