#include "harness/metadata.h"

#include <absl/strings/str_replace.h>

namespace hlorun {
namespace {

// The value of `key=`, without its quotes.
std::string_view Field(std::string_view text, std::string_view key) {
  size_t at = text.find(fmt::format(" {}=", key));
  if (at == std::string_view::npos) at = text.find(fmt::format("{{{}=", key));
  if (at == std::string_view::npos) return {};
  text = text.substr(at + key.size() + 2);
  return text.starts_with('"') ? text.substr(1, text.find('"', 1) - 1)
                               : text.substr(0, text.find_first_of(" }"));
}

// What follows the number on one line of a table.
std::string_view Row(std::string_view module, std::string_view table, std::string_view number) {
  const size_t at =
      module.find(fmt::format("\n{} ", number), module.find(fmt::format("\n{}", table)));
  if (number.empty() || at == std::string_view::npos) return {};
  module = module.substr(at + number.size() + 2);
  return module.substr(0, module.find_first_of("\r\n"));
}

}  // namespace

std::string SourceOf(const Instruction& x) {
  const std::string_view metadata = x.annotation("metadata");
  if (const std::string_view file = Field(metadata, "source_file"); !file.empty())
    return fmt::format("{}:{}", file, Field(metadata, "source_line"));
  const std::string_view module =
      x.location.source != nullptr ? std::string_view(x.location.source->text) : "";
  const std::string_view frame = Row(module, "StackFrames", Field(metadata, "stack_frame_id"));
  const std::string_view place = Row(module, "FileLocations", Field(frame, "file_location_id"));
  const std::string_view file = Row(module, "FileNames", Field(place, "file_name_id"));
  return file.size() > 2
             ? fmt::format("{}:{}", file.substr(1, file.size() - 2), Field(place, "line"))
             : std::string(Field(metadata, "op_name"));
}

std::string ScopeOf(const Instruction& x) {
  return absl::StrReplaceAll(std::string(Field(x.annotation("metadata"), "op_name")),
                             {{"\\'", "'"}});
}

std::string OriginOf(const Instruction& x) {
  std::string scope = ScopeOf(x);
  const std::string source = SourceOf(x);
  if (source == Field(x.annotation("metadata"), "op_name")) return scope;
  return scope.empty() ? source : fmt::format("{} at {}", scope, source);
}

}  // namespace hlorun
