#include "xla_flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <map>

#include "passes/pipeline.h"

namespace hlorun {
namespace {

using Words = std::vector<std::string>;

std::string Respelled(const std::string& word,
                      const std::map<std::string, std::string>& spellings) {
  const std::string lower = absl::AsciiStrToLower(word);
  return spellings.contains(lower) ? spellings.at(lower) : lower;
}

std::string BackendOf(const std::string& platform) {
  return Respelled(platform, {{"host", "cpu"}, {"cuda", "gpu"}});
}

std::string OurPasses(const std::string& list) {
  std::string known;
  const Words names =
      absl::StrSplit(absl::StrReplaceAll(list, {{"_", "-"}}), ',', absl::SkipEmpty());
  for (const std::string& name : names) {
    if (std::ranges::find(AllPasses(), name, &Pass::name) != AllPasses().end()) {
      known += name + ",";
    } else {
      fmt::print(stderr, "warning: hlorun has no pass named {} to disable\n", name);
    }
  }
  return known;
}

}  // namespace

Words TranslateXlaFlags(const Words& words) {
  Words ours;
  std::map<std::string, std::string> given;  // XLA's flags that act together
  for (const std::string& word : words) {
    const auto [name, value] =
        std::pair<std::string, std::string>(absl::StrSplit(word, absl::MaxSplits('=', 1)));
    const bool is_true = value != "false" && value != "0";
    if (name == "--platform" || name == "--reference_platform" || name == "--abs_error_bound" ||
        name == "--rel_error_bound" || name == "--stage") {
      given[name] = value;
    } else if (name == "--print_literals") {
      if (is_true) ours.emplace_back("--print-literals");
    } else if (name == "--run_test_hlo_passes") {
      if (!is_true) ours.emplace_back("--no-passes");
    } else if (name == "--xla_disable_hlo_passes") {
      ours.push_back("--disable-passes=," + OurPasses(value));
    } else if (name.starts_with("--xla_")) {
      fmt::print(stderr, "warning: {} has no effect in hlorun\n", name);
    } else if (word != "--input_format=hlo") {
      ours.push_back(name == "--o" ? "--output=" + value : word);
    }
  }
  const auto has = [&](const char* flag) {
    return std::ranges::any_of(ours,
                               [&](const std::string& word) { return word.starts_with(flag); });
  };
  const auto or_else = [&](const char* flag, const char* usual) {
    return given.contains(flag) ? given[flag] : usual;
  };
  if (given.contains("--platform")) ours.push_back("--backend=" + BackendOf(given["--platform"]));
  if (given.contains("--stage")) {
    ours.push_back("--emit=" + Respelled(given["--stage"], {{"hlo-backend", "hlo"},
                                                            {"buffer-assignment", "buffers"},
                                                            {"llvm-before-optimizations", "llvm"},
                                                            {"llvm-after-optimizations", "llvm"}}));
    return ours;
  }
  const std::string reference =
      or_else("--reference_platform", given.contains("--platform") ? "interpreter" : "");
  if (!reference.empty() && !has("--reference=") && !has("--emit"))
    ours.push_back("--reference=" + BackendOf(reference));
  if (!given.empty() && !has("--exact") && !has("--abs-error"))
    ours.push_back("--abs-error=" + or_else("--abs_error_bound", "1e-3"));
  if (!given.empty() && !has("--exact") && !has("--rel-error"))
    ours.push_back("--rel-error=" + or_else("--rel_error_bound", "1e-3"));
  return ours;
}

}  // namespace hlorun
