#include "runtime/plugin_path.h"

#include <filesystem>

#include "support/error.h"
#include "support/file.h"
#include "support/python_packages.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

// Those in `folder`, whose path within it says what they are if it has other libraries too.
std::vector<std::string> LibrariesIn(const fs::path& folder) {
  std::vector<std::string> all, named;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, unreadable), end; entry != end;
       entry.increment(unreadable)) {
    if (entry->path().extension() != ".so") continue;
    const std::string name = entry->path().filename();
    all.push_back(entry->path());
    if (name.find("pjrt") != std::string::npos ||
        (name.starts_with("xla_") && name.ends_with("_plugin.so")) || name == "libtpu.so")
      named.push_back(entry->path());
  }
  return named.empty() ? all : named;
}

}  // namespace

std::string PluginPath(const std::string& given) {
  std::error_code absent;
  if (given == kXlaPlugin) {
    for (const std::string& packages : PythonPackageFolders()) {
      const std::string library = packages + "/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so";
      if (fs::exists(library, absent)) return Resolved(library);
    }
    MachineFailure(
        "XLA's plug-in was not found. Run `pip install xla-cpu-pjrt`, or give pjrt:LIBRARY.so");
  }
  if (!fs::exists(given, absent)) MachineFailure("there is no plug-in at {}", given);
  if (!fs::is_directory(given, absent)) return Resolved(given);
  const std::vector<std::string> libraries = LibrariesIn(given);
  if (libraries.size() != 1)
    MachineFailure("{} holds {} libraries that may be the plug-in; name one", given,
                   libraries.size());
  return Resolved(libraries[0]);
}

}  // namespace hlorun
