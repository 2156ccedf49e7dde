#include "compiler/pass_dump.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <filesystem>

#include "ir/printing/module_printer.h"
#include "support/file.h"
#include "support/input_file.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

std::string FileOf(std::string_view stem, int64_t number, std::string_view pass) {
  return fmt::format("{}.{:02}.{}.hlo", stem, number, pass);
}

// The last line of a dump's first file, by which a later run knows whose the dump is.
std::string MarkOf(const DumpOptions& options, const Module& module) {
  const std::string file = module.source ? RelativeTo(options.folder, module.source->name) : "";
  return fmt::format("// dumped from {}{}\n", absl::Utf8SafeCEscape(file),
                     options.part > 0 ? fmt::format(", part {}", options.part + 1) : "");
}

// Those that a dump with this stem could have written.
std::vector<fs::path> FilesOf(const std::string& folder, const std::string& name) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path numbered = entry.path().stem().stem();
    const std::string number = numbered.extension();
    if (entry.path().extension() == ".hlo" && numbered.stem() == name && number.size() > 2 &&
        number.find_first_not_of(".0123456789") == std::string::npos)
      files.push_back(entry.path());
  }
  return files;
}

}  // namespace

PassDump::PassDump(const DumpOptions& options, const Module& given) {
  if (options.folder.empty()) return;
  fs::create_directories(options.folder);
  const FolderLock lock(options.folder);  // the cases of a suite run at the same time
  const std::string mark = MarkOf(options, given),
                    name = absl::StrReplaceAll(given.name, {{"/", "_"}});
  for (int64_t copy = 1;; ++copy) {
    const std::string own = copy == 1 ? name : fmt::format("{}-{}", name, copy);
    stem_ = fs::path(options.folder) / own;
    const std::string first = FileOf(stem_, 0, "given");
    const bool is_there = fs::exists(first);
    if (is_there && !InputFile(first).contents().ends_with(mark)) continue;
    const std::vector<fs::path> files = FilesOf(options.folder, own);
    if (!is_there && !files.empty()) continue;
    for (const fs::path& stale : files) fs::remove(stale);
    WriteFile(first, ToString(given) + mark);
    return;
  }
}

void PassDump::Add(std::string_view pass, const Module& module) {
  if (!stem_.empty()) WriteFile(FileOf(stem_, ++count_, pass), ToString(module));
}

}  // namespace hlorun
