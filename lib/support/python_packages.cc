#include "support/python_packages.h"

#include <absl/strings/str_split.h>

#include <cstdlib>
#include <filesystem>

namespace hlorun {
namespace {

namespace fs = std::filesystem;

fs::path OwnFolder() {
  std::error_code absent;
  return fs::read_symlink("/proc/self/exe", absent).parent_path();
}

void AddEnvironment(const fs::path& prefix, std::vector<std::string>& folders) {
  std::error_code absent;
  for (const fs::directory_entry& python : fs::directory_iterator(prefix / "lib", absent)) {
    if (!python.path().filename().string().starts_with("python3")) continue;
    for (const char* packages : {"site-packages", "dist-packages"})
      folders.push_back(python.path() / packages);
  }
}

const char* Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::vector<std::string> OwnPackageFolders() {
  std::vector<std::string> folders = {OwnFolder() / "packages"};
  AddEnvironment(OwnFolder().parent_path(), folders);
  return folders;
}

std::vector<std::string> PythonPackageFolders() {
  std::vector<std::string> folders = OwnPackageFolders();
  std::error_code absent;
  for (const absl::string_view folder : absl::StrSplit(Variable("PATH"), ':')) {
    const fs::path bin = std::string(folder);
    if (bin.is_absolute() && fs::exists(bin / "python3", absent))
      AddEnvironment(bin.parent_path(), folders);
  }
  if (const fs::path home = Variable("HOME"); home.is_absolute())
    AddEnvironment(home / ".local", folders);
  AddEnvironment("/usr/local", folders);
  return folders;
}

}  // namespace hlorun
