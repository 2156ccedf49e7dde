#include "formats/reading/text_forms.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "formats/reading/scanner.h"

namespace hlorun {
namespace {

bool IsOneBracketedValue(const std::string& text) try {
  const Source source{"", text};
  Scanner scanner(source);
  return text.starts_with('{') && text.find_first_of("\r\n") == std::string::npos &&
         scanner.RawValue().size() == text.size();
} catch (const Error&) {
  return false;
}

}  // namespace

std::string AsName(std::string_view name) {
  std::string plain(name);
  std::ranges::replace_if(
      plain, [](char c) { return !absl::ascii_isalnum(c) && c != '.' && c != '-'; }, '_');
  return plain.empty() ? "_" : plain;
}

std::string Escape(std::string_view bytes) {
  return absl::Utf8SafeCEscape({bytes.data(), bytes.size()});
}

std::string Unescape(std::string_view escaped) {
  std::string bytes;
  return absl::CUnescape({escaped.data(), escaped.size()}, &bytes) ? bytes : std::string(escaped);
}

std::string BytesOfAnnotation(std::string_view value) {
  return value.starts_with('"') ? Unescape(value.substr(1, value.size() - 2)) : std::string(value);
}

void AnnotateWithOrigin(Module& module, Instruction& x, const SourceOrigin& origin) {
  std::vector<std::string> fields;
  if (!origin.op_name.empty())
    fields.push_back(fmt::format("op_name=\"{}\"", Escape(origin.op_name)));
  if (!origin.file.empty())
    fields.push_back(
        fmt::format("source_file=\"{}\" source_line={}", Escape(origin.file), origin.line));
  if (!fields.empty())
    x.annotations.push_back(
        {"metadata", module.Keep(fmt::format("{{{}}}", fmt::join(fields, " ")))});
}

void Annotate(Module& module, Instruction& x, std::string_view name, std::string value) {
  if (!IsOneBracketedValue(value)) value = fmt::format("\"{}\"", Escape(value));
  x.annotations.push_back({name, module.Keep(std::move(value))});
}

void SetBackendConfig(Module& module, Instruction& x, std::string bytes) {
  if (!bytes.empty()) Annotate(module, x, "backend_config", bytes);
  if (auto* call = std::get_if<CustomCallAttrs>(&x.attributes))
    call->config = CallConfig(OpaqueConfig{std::move(bytes)});
}

}  // namespace hlorun
