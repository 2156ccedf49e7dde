#include "support/python_packages.h"

#include <absl/strings/str_split.h>

#include <cstdlib>
#include <filesystem>

namespace hlorun {

namespace fs = std::filesystem;

std::vector<std::string> PythonPackageFolders() {
  std::error_code absent;
  const fs::path own = fs::read_symlink("/proc/self/exe", absent).parent_path();
  std::vector<std::string> folders;
  const auto add_environment = [&](const fs::path& prefix) {
    for (const fs::directory_entry& python : fs::directory_iterator(prefix / "lib", absent)) {
      if (!python.path().filename().string().starts_with("python3")) continue;
      for (const char* packages : {"site-packages", "dist-packages"})
        folders.push_back(python.path() / packages);
    }
  };
  const auto variable = [](const char* name) {
    return std::getenv(name) != nullptr ? std::getenv(name) : "";
  };
  add_environment(own.parent_path());
  folders.push_back(own / "packages");
  for (const absl::string_view folder : absl::StrSplit(variable("PATH"), ':')) {
    const fs::path bin = std::string(folder);
    if (bin.is_absolute() && fs::exists(bin / "python3", absent))
      add_environment(bin.parent_path());
  }
  if (const fs::path home = variable("HOME"); home.is_absolute()) add_environment(home / ".local");
  add_environment("/usr/local");
  return folders;
}

}  // namespace hlorun
