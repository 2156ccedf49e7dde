#include "formats/dump_folder.h"

#include <charconv>
#include <climits>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "formats/module_file.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

constexpr size_t kNone = std::string_view::npos;

// What JAX gave to XLA, in a folder that is named after the function.
constexpr std::string_view kSourceProgram = "module.mlir";
constexpr int kRankOfSourceProgram = INT_MAX;

// `module_0012.jit_step.cpu_after_optimizations.txt`, perhaps after a timestamp.
struct DumpName {
  int64_t number = 0;
  std::string function;  // all up to the end of `jit_step`
  std::string ending;    // from the dot after that
};

std::optional<DumpName> ParseName(const fs::path& path) {
  constexpr std::string_view kStart = "module_";
  const std::string name = path.filename();
  const size_t start = name.find_first_not_of("0123456789.");
  if (start == kNone || !std::string_view(name).substr(start).starts_with(kStart))
    return std::nullopt;
  DumpName parsed;
  const auto [dot, error] =
      std::from_chars(&name[start + kStart.size()], name.data() + name.size(), parsed.number);
  if (error != std::errc() || *dot != '.') return std::nullopt;
  const size_t end = std::min(name.find('.', dot - name.data() + 1), name.size());
  parsed.function = name.substr(0, end);
  parsed.ending = name.substr(end);
  return parsed;
}

// Lower is better. Nothing for a file that holds no module.
std::optional<int> RankOf(std::string_view ending) {
  const auto has = [&](std::string_view part) { return ending.find(part) != kNone; };
  if (ending.ends_with(".pb") && (has(".snapshot.") || has(".hlo_snapshot."))) return 0;
  // A proto has its constants in full, and text may not.
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".hlo.pb", ".pb", ".pbtxt", ".txt"});
  constexpr auto kStages = std::to_array<std::string_view>(
      {"unoptimized_snapshot", "before_optimizations", "after_optimizations"});
  const auto* extension =
      std::ranges::find_if(kExtensions, [&](auto known) { return ending.ends_with(known); });
  if (extension == kExtensions.end()) return std::nullopt;
  ending.remove_suffix(extension->size());
  const auto* stage =
      std::ranges::find_if(kStages, [&](auto known) { return ending.ends_with(known); });
  const bool is_between_passes = has(".after_") && has(".before_");
  if (stage == kStages.end() && !is_between_passes) return std::nullopt;
  return 1 + (stage - kStages.begin()) * kExtensions.size() + (extension - kExtensions.begin());
}

// Snapshots are numbered upwards, from anywhere.
int64_t RunNumberOf(std::string_view ending) {
  constexpr std::string_view kBefore = ".snapshot.";
  int64_t number = 0;
  if (const size_t at = ending.find(kBefore); at != kNone)
    std::from_chars(ending.begin() + at + kBefore.size(), ending.end(), number);
  return number;
}

}  // namespace

std::vector<DumpedFunction> DumpedFunctions(const std::string& folder) {
  struct Files {
    std::set<std::tuple<int, int64_t, std::string>> modules;  // by rank, and then by time
    bool was_compiled = false, is_from_gpu = false;
  };
  std::map<std::pair<int64_t, std::string>, Files> all;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::optional<DumpName> name = ParseName(entry.path());
    if (!name) continue;
    Files& files = all[{name->number, name->function}];
    files.was_compiled = files.was_compiled || name->ending == ".debug_options";
    files.is_from_gpu = files.is_from_gpu || name->ending.ends_with(".ptx") ||
                        name->ending.find("gpu_after_optimizations") != kNone;
    std::error_code absent;
    const bool is_folder = entry.is_directory(absent);
    const fs::path path = is_folder ? entry.path() / kSourceProgram : entry.path();
    const std::optional<int> rank = is_folder ? kRankOfSourceProgram : RankOf(name->ending);
    if (rank && fs::exists(path, absent))
      files.modules.emplace(*rank, RunNumberOf(name->ending), path);
  }
  std::vector<DumpedFunction> functions;
  for (const auto& [key, files] : all) {
    if (files.modules.empty() && !files.was_compiled) continue;
    DumpedFunction& function = functions.emplace_back(
        DumpedFunction{.name = fs::path(folder) / key.second, .is_from_gpu = files.is_from_gpu});
    for (const auto& [rank, time, path] : files.modules) {
      if (function.file.empty()) function.file = path;
      if (rank == 0) function.snapshots.push_back(path);
      // JAX's own form comes first, since it has the names of the outputs.
      if (rank == kRankOfSourceProgram) function.sources.insert(function.sources.begin(), path);
      if (fs::path(path).filename().string().find(".before_optimizations.") != kNone)
        function.sources.push_back(path);
    }
  }
  return functions;
}

std::vector<DumpedStage> DumpedStages(const std::string& folder, const std::string& file,
                                      const std::string& name) {
  std::optional<DumpName> wanted = ParseName(file);
  if (std::error_code absent; !fs::exists(fs::path(folder) / fs::path(file).filename(), absent)) {
    wanted.reset();
    for (const DumpedFunction& other : DumpedFunctions(folder)) {
      if (const auto own = ParseName(other.name); own && own->function.ends_with("." + name))
        wanted = own;
    }
  }
  // A name is `.0006.PIPELINE.after_PASS.before_NEXT.txt`. A proto's extension sorts first.
  std::map<int64_t, DumpedStage> stages;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::optional<DumpName> own = ParseName(entry.path());
    if (!wanted || !own || own->function != wanted->function) continue;
    const std::string& ending = own->ending;
    if (!ending.ends_with(".txt") && !ending.ends_with(".hlo.pb")) continue;
    DumpedStage stage{entry.path()};
    int64_t place = 0;
    const size_t after = ending.find(".after_");
    if (std::from_chars(&ending[1], ending.data() + ending.size(), place).ec == std::errc() &&
        after != kNone) {
      stage.pass = ending.substr(after + std::strlen(".after_"));
      stage.pass.resize(stage.pass.find('.'));
    } else if (RankOf(ending) && ending.find("_optimizations.") != kNone) {
      place = ending.find("before_optimizations") != kNone ? -1 : INT64_MAX;
    } else {
      continue;
    }
    DumpedStage& best = stages.try_emplace(place, stage).first->second;
    if (stage.path < best.path) best = stage;
  }
  std::vector<DumpedStage> ordered;
  for (const auto& [place, stage] : stages) ordered.push_back(stage);
  return ordered;
}

bool IsDumpedModule(const std::string& path) {
  const std::optional<DumpName> name = ParseName(path);
  return name && RankOf(name->ending);
}

bool IsPartOfDump(const std::string& path) {
  std::error_code absent;
  if (!ParseName(path) || path.ends_with(".hlo")) return false;
  if (fs::is_directory(path, absent))
    return fs::is_empty(path, absent) || fs::exists(fs::path(path) / kSourceProgram, absent);
  if (IsDumpedModule(path)) return true;
  if (!fs::is_regular_file(path, absent)) return false;
  // XLA's own .mlir files are of single kernels. A module under another name is the user's doing.
  const InputFile file(path);
  return path.ends_with(".mlir") ? file.contents().find("@main") == kNone && !LooksLikeModule(file)
                                 : !LooksLikeModule(file);
}

bool IsDumpedReport(const std::string& path) { return !IsDumpedModule(path) && IsPartOfDump(path); }

}  // namespace hlorun
