#include "harness/suite/module_paths.h"

#include <filesystem>

#include "formats/dump_folder.h"
#include "formats/module_file.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

using Paths = std::vector<ModulePath>;

Paths Dumped(const std::string& folder) {
  Paths modules;
  for (std::string& path : DumpedFunctions(folder))
    modules.push_back({std::move(path), true, true});
  return modules;
}

template <typename Iterator>
Paths FilesWhere(const std::string& folder, bool (*is_wanted)(const fs::path&)) {
  Paths modules;
  for (const fs::directory_entry& entry : Iterator(folder)) {
    if (entry.is_regular_file() && is_wanted(entry.path())) modules.push_back({entry.path(), true});
  }
  std::ranges::sort(modules, {}, &ModulePath::path);
  return modules;
}

bool IsModule(const fs::path& path) {
  const fs::path extension = path.extension();
  const bool may_be =
      extension == ".mlir" || extension == ".pb" || extension == ".pbtxt" || extension == ".txt";
  return extension == ".hlo" ||
         (may_be && !IsDumpedReport(path) && LooksLikeModule(InputFile(path)));
}

// A .mlir file may be any tool's, so it counts only if it has our directives.
bool HoldsCases(const fs::path& path) {
  if (path.extension() != ".mlir") return path.extension() == ".hlo";
  const InputFile file(path);
  return std::ranges::any_of(
      std::array{"// expect:", "// expect-error:", "// expect-text:", "// flags:"},
      [&](const char* directive) {
        return file.contents().find(directive) != std::string_view::npos;
      });
}

Paths ToRunIn(const std::string& folder) {
  Paths modules = Dumped(folder);
  if (modules.empty()) modules = FilesWhere<fs::directory_iterator>(folder, IsModule);
  if (modules.empty()) BadInput({}, "{} is a folder with no modules in it", folder);
  return modules;
}

Paths ToCheckIn(const std::string& folder) {
  Paths cases = FilesWhere<fs::recursive_directory_iterator>(folder, HoldsCases),
        dumped = Dumped(folder);
  if (cases.empty() && dumped.empty())
    BadInput({}, "there are no .hlo files under {}, and it is no dump of XLA's", folder);
  if (!cases.empty() && !dumped.empty())
    fmt::print(
        stderr,
        "warning: {} has test cases, so the {} functions that XLA dumped there are not checked\n",
        folder, dumped.size());
  return cases.empty() ? dumped : cases;
}

Paths Expanded(const std::vector<std::string>& paths, Paths (*modules_in)(const std::string&)) {
  Paths modules;
  std::vector<std::string> reports;
  for (const std::string& path : paths) {
    std::error_code unreadable;
    if (IsDumpedReport(path)) {
      reports.push_back(path);
    } else if (path != "-" && fs::is_directory(path, unreadable)) {
      modules = Join(std::move(modules), modules_in(path));
    } else {
      modules.push_back({path});
    }
  }
  if (modules.empty() && !reports.empty())
    BadInput({}, "{} is one of XLA's reports, and no module", reports[0]);
  if (!reports.empty()) {
    fmt::print(stderr, "note: skipped {} of XLA's reports, which are no modules: {}{}\n",
               reports.size(), reports[0], reports.size() > 1 ? ", ..." : "");
  }
  return modules;
}

}  // namespace

Paths ModulesToRun(const std::vector<std::string>& paths) { return Expanded(paths, ToRunIn); }
Paths ModulesToCheck(const std::vector<std::string>& paths) { return Expanded(paths, ToCheckIn); }

}  // namespace hlorun
