#include "harness/suite/module_paths.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "formats/dump_folder.h"
#include "formats/module_file.h"
#include "harness/suite/directives.h"
#include "support/file.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

using Paths = std::vector<ModulePath>;

using Kind = ModulePath::Kind;

Paths Dumped(const std::string& folder) {
  Paths modules;
  for (const DumpedFunction& function : DumpedFunctions(folder)) {
    modules.push_back(
        {function.file.empty() ? function.name : function.file, true, Kind::kDump, function});
  }
  return modules;
}

std::vector<fs::path> SortedEntries(const fs::path& folder) {
  std::error_code failure;
  const fs::directory_iterator entries(folder, failure);
  if (failure) BadInput({}, "cannot read {}: {}", folder.string(), failure.message());
  std::vector<fs::path> paths(fs::begin(entries), fs::end(entries));
  std::ranges::sort(paths);
  return paths;
}

bool IsModule(const fs::path& path) {
  const fs::path extension = path.extension();
  const bool may_be = extension == ".mlir" || extension == ".mlirbc" || extension == ".jaxexport" ||
                      extension == ".pb" || extension == ".pbtxt" || extension == ".txt";
  return extension == ".hlo" ||
         (may_be && !IsDumpedReport(path) && LooksLikeModule(InputFile(path)));
}

Paths ToRunIn(const std::string& folder) {
  Paths modules = Dumped(folder);
  std::erase_if(modules,
                [](const ModulePath& dumped) { return dumped.function.value().file.empty(); });
  if (!modules.empty()) return modules;
  for (const fs::path& path : SortedEntries(folder)) {
    if (fs::is_regular_file(path) && IsModule(path)) modules.push_back({path, true});
  }
  if (modules.empty()) BadInput({}, "{} is a folder with no modules in it", folder);
  return modules;
}

// Nothing for a file that holds no module.
std::optional<Kind> KindOf(const fs::path& path, bool is_hidden) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".hlo") return Kind::kUsers;
  if (extension == ".mlir") {
    // It may be any tool's, so it is a test only if it has our directives or StableHLO's checks.
    return std::ranges::any_of(
               CasesOf(ReadFile(path)),
               [](const Case& test) { return test.has_directives() || test.has_check_ops(); })
               ? Kind::kUsers
               : Kind::kStray;
  }
  // Folders such as .git hold much, and none of it is meant.
  if (std::error_code absent;
      is_hidden || !fs::is_regular_file(path, absent) || access(path.c_str(), R_OK) != 0)
    return std::nullopt;
  const InputFile file(path);
  if (HoldsModuleProto(file)) return Kind::kDump;
  return LooksLikeModule(file) ? std::optional(Kind::kStray) : std::nullopt;
}

// Follows links, to each folder once.
class Search {
 public:
  Paths Under(const fs::path& folder) && {
    Add(folder, false);
    std::ranges::stable_sort(files_, {}, &ModulePath::path);
    return Join(std::move(files_), functions_);
  }

 private:
  void Add(const fs::path& folder, bool is_hidden) {
    if (!seen_.insert(fs::canonical(folder)).second) return;
    const std::vector<fs::path> entries = SortedEntries(folder);
    functions_ = Join(std::move(functions_), Dumped(folder));
    for (const fs::path& path : entries) {
      if (IsPartOfDump(path)) continue;
      if (std::error_code absent; fs::is_directory(path, absent)) {
        Add(path, is_hidden || path.filename().string().starts_with('.'));
      } else if (const std::optional<Kind> kind = KindOf(path, is_hidden)) {
        files_.push_back({path, true, *kind});
      }
    }
  }

  std::set<fs::path> seen_;
  Paths files_, functions_;
};

Paths ToCheckIn(const std::string& folder) {
  Paths modules = Search().Under(folder);
  if (std::ranges::count(modules, Kind::kStray, &ModulePath::kind) == std::ssize(modules)) {
    BadInput({}, "there are no test cases under {}, and no dump of XLA's{}", folder,
             modules.empty() ? "" : fmt::format("; {} has no directives", modules[0].path));
  }
  return modules;
}

Paths Expanded(const std::vector<std::string>& paths, Paths (*modules_in)(const std::string&)) {
  Paths modules;
  std::vector<std::string> reports;
  for (const std::string& path : paths) {
    std::error_code unreadable;
    // Only a pattern such as dump/* names a function's folder or a kernel's MLIR by accident.
    const bool may_be_meant = path.ends_with(".mlir") || fs::is_directory(path, unreadable);
    if (IsDumpedReport(path) && (!may_be_meant || paths.size() != 1)) {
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
