#include "harness/metadata.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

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

}  // namespace

std::string_view Origins::Row(const Source* source, std::string_view table,
                              std::string_view number) {
  if (source == nullptr || number.empty()) return {};
  const auto [tables, is_new] = tables_.try_emplace(source);
  if (is_new) {
    std::string_view heading;
    for (const absl::string_view text : absl::StrSplit(source->text, absl::ByAnyChar("\r\n"))) {
      const absl::string_view bare = absl::StripAsciiWhitespace(text);
      const std::string_view line(bare.data(), bare.size());
      const size_t space = line.find(' ');
      if (line.empty()) continue;
      if (!absl::ascii_isdigit(line[0])) {
        heading = line;
      } else if (space != std::string_view::npos) {
        tables->second.try_emplace({heading, line.substr(0, space)}, line.substr(space + 1));
      }
    }
  }
  const auto row = tables->second.find(std::pair(table, number));
  return row != tables->second.end() ? row->second : "";
}

std::string Origins::LineOf(const Instruction& x) {
  const std::string_view metadata = x.annotation("metadata");
  if (const std::string_view file = Field(metadata, "source_file"); !file.empty())
    return fmt::format("{}:{}", file, Field(metadata, "source_line"));
  const Source* source = x.location.source;
  const std::string_view frame = Row(source, "StackFrames", Field(metadata, "stack_frame_id"));
  const std::string_view place = Row(source, "FileLocations", Field(frame, "file_location_id"));
  const std::string_view file = Row(source, "FileNames", Field(place, "file_name_id"));
  return file.size() > 2
             ? fmt::format("{}:{}", file.substr(1, file.size() - 2), Field(place, "line"))
             : "";
}

std::string Origins::SourceOf(const Instruction& x) {
  const std::string line = LineOf(x);
  return line.empty() ? std::string(Field(x.annotation("metadata"), "op_name")) : line;
}

std::string ScopeOf(const Instruction& x) {
  return absl::StrReplaceAll(std::string(Field(x.annotation("metadata"), "op_name")),
                             {{"\\'", "'"}});
}

void DropMetadata(Module& module) {
  for (const Computation* computation : module.Computations()) {
    for (Instruction* x : computation->instructions()) {
      x->annotations.erase(
          std::ranges::remove(x->annotations, "metadata", &Annotation::name).begin(),
          x->annotations.end());
    }
  }
}

std::string Origins::Of(const Instruction& x) {
  const std::string scope = ScopeOf(x), line = LineOf(x);
  return scope + (scope.empty() || line.empty() ? "" : " at ") + line;
}

}  // namespace hlorun
