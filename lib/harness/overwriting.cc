#include "harness/overwriting.h"

#include <unistd.h>

#include <filesystem>

#include "formats/module_file.h"

namespace hlorun {
namespace {

bool IsRegularFile(const std::string& path) {
  std::error_code unreadable;
  return !path.empty() && path != "-" && std::filesystem::is_regular_file(path, unreadable);
}

}  // namespace

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code unreadable;
  return IsRegularFile(a) && std::filesystem::equivalent(a, b, unreadable);
}

bool IsAmong(const std::string& path, const std::vector<std::string>& literal_texts) {
  return std::ranges::any_of(literal_texts, [&](const std::string& text) {
    return text.starts_with('@') && IsSameFile(path, text.substr(1));
  });
}

void RequireNotAModule(std::string_view flag, const std::string& path) {
  if (IsRegularFile(path) && access(path.c_str(), R_OK) == 0 && LooksLikeModule(InputFile(path)))
    BadInput({}, "{} would overwrite {}, which holds a module; name another file", flag, path);
}

}  // namespace hlorun
