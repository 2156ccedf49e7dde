#include "xla_flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <map>
#include <optional>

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
  return Respelled(platform, {{"host", "cpu"},
                              {"cuda", "gpu"},
                              {"default", "interpreter"},
                              {"transforms", "interpreter"}});
}

const std::map<std::string, std::string>& StageSpellings() {
  static const std::map<std::string, std::string> spellings = {
      {"hlo-backend", "hlo"},
      {"buffer-assignment", "buffers"},
      {"llvm-before-optimizations", "llvm"},
      {"llvm-after-optimizations", "llvm"}};
  return spellings;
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

// XLA's flags act together, so all are gathered before any is translated.
class Translation {
 public:
  explicit Translation(const Words& words) {
    static constexpr auto kKnown = Spelled(
        "--abs_error_bound", "--different_random_seeds", "--flatten_control_flow",
        "--force_fake_data", "--format", "--input_format", "--input_literals_file",
        "--input_module", "--isolate_instructions", "--o", "--output_literals_file", "--platform",
        "--print_literals", "--random_init_input_literals", "--reference_platform",
        "--rel_error_bound", "--run_reference_hlo_passes", "--run_test_hlo_passes", "--stage",
        "--use_large_float_range", "--xla_disable_all_hlo_passes", "--xla_dump_to");
    for (const std::string& word : words) {
      const auto [name, value] =
          std::pair<std::string, std::string>(absl::StrSplit(word, absl::MaxSplits('=', 1)));
      if (std::ranges::find(kKnown, name) != kKnown.end() && word != "--xla_dump_to=-") {
        given_[name] = value;
      } else if (name == "--xla_disable_hlo_passes") {
        ours_.push_back("--disable-passes=," + OurPasses(value));
      } else if (name.starts_with("--xla_")) {
        fmt::print(stderr, "warning: {} has no effect in hlorun\n", name);
      } else {
        ours_.push_back(word);
      }
    }
  }

  Words Translate() && {
    TranslateFiles();
    TranslateInputs();
    TranslatePasses();
    if (const auto platform = Value("--platform")) Add("--backend", BackendOf(*platform));
    TranslateStage();
    TranslateComparison();
    return std::move(ours_);
  }

 private:
  std::optional<std::string> Value(const std::string& flag) const {
    return given_.contains(flag) ? std::optional(given_.at(flag)) : std::nullopt;
  }

  std::optional<bool> Boolean(const std::string& flag) const {
    const std::optional<std::string> text = Value(flag);
    bool value = true;
    if (text && !text->empty() && !absl::SimpleAtob(*text, &value))
      BadInput({}, "{} takes true or false, not '{}'", flag, *text);
    return text ? std::optional(value) : std::nullopt;
  }

  bool Has(std::string_view flag) const {
    return std::ranges::any_of(
        ours_, [&](const std::string& word) { return word.substr(0, word.find('=')) == flag; });
  }
  bool HasAny(std::initializer_list<std::string_view> flags) const {
    return std::ranges::any_of(flags, [&](std::string_view flag) { return Has(flag); });
  }
  void Add(std::string_view flag, std::string_view value) {
    ours_.push_back(fmt::format("{}={}", flag, value));
  }
  // A flag of ours that was given has the last word.
  void AddUnlessGiven(std::string_view flag, std::string_view value) {
    if (!Has(flag)) Add(flag, value);
  }

  void TranslateFiles() {
    // A file's contents say what it is, so the format need only be one that we read.
    static constexpr auto kFormats =
        Spelled("", "hlo", "txt", "text", "pb", "pbtxt", "stablehlo", "mhlo");
    for (const char* flag : {"--input_format", "--format"}) {
      if (const std::string format = Value(flag).value_or("");
          std::ranges::find(kFormats, format) == kFormats.end())
        BadInput({}, "{} takes hlo, pb, pbtxt, stablehlo or mhlo, not '{}'", flag, format);
    }
    for (const auto& [theirs, start] : {std::pair("--input_module", ""),
                                        {"--input_literals_file", "--input=@"},
                                        {"--output_literals_file", "--record="},
                                        {"--xla_dump_to", "--dump-to="},
                                        {"--o", "--output="}}) {
      if (const std::string path = Value(theirs).value_or(""); !path.empty())
        ours_.push_back(start + path);
    }
  }

  void TranslateInputs() {
    if (Boolean("--random_init_input_literals") == false) AddUnlessGiven("--input-mode", "zeros");
    if (Boolean("--use_large_float_range") == true) AddUnlessGiven("--input-mode", "wide");
    if (Boolean("--force_fake_data") == true) AddUnlessGiven("--input-mode", "normal");
    if (Boolean("--different_random_seeds") == false) ours_.emplace_back("--keep-rng-seed");
    if (Boolean("--print_literals") == true) ours_.emplace_back("--print-literals");
  }

  void TranslatePasses() {
    const bool runs_none = Boolean("--run_test_hlo_passes") == false ||
                           Boolean("--xla_disable_all_hlo_passes") == true;
    if (runs_none && !Has("--passes")) ours_.emplace_back("--no-passes");
    if (Boolean("--isolate_instructions") == true) ours_.emplace_back("--isolate");
    if (Boolean("--flatten_control_flow") == true)
      BadInput(
          {},
          "hlorun has nothing like --flatten_control_flow; --explain finds a wrong instruction");
  }

  void TranslateStage() {
    const std::optional<std::string> stage = Value("--stage");
    if (stage) Add("--emit", Respelled(*stage, StageSpellings()));
    if (Value("--o") || absl::AsciiStrToLower(Value("--platform").value_or("")) == "transforms")
      AddUnlessGiven("--emit", "hlo");
  }

  // run_hlo_module's defaults are added only where they have something to act on.
  void TranslateComparison() {
    const bool runs = !HasAny(
        {"--emit", "--version", "--doctor", "--list-passes", "--list-ops", "--list-stages"});
    const bool has_default = runs && Value("--platform") && !Has("--bisect");
    const std::string reference =
        Value("--reference_platform").value_or(has_default ? "default" : "");
    if (!reference.empty()) AddUnlessGiven("--reference", BackendOf(reference));
    if (Boolean("--run_reference_hlo_passes") == true && Has("--reference"))
      ours_.emplace_back("--optimize-reference");

    const bool compares = runs && HasAny({"--reference", "--reference-module", "--expected",
                                          "--explain", "--bisect", "--reduce", "--check"});
    const bool has_bounds = Value("--abs_error_bound") || Value("--rel_error_bound");
    const bool has_default_bounds =
        compares && (Value("--platform") || Value("--reference_platform"));
    const bool is_bounded = has_bounds || (has_default_bounds && !Has("--tolerance"));
    if (Has("--exact") || !is_bounded) return;
    AddUnlessGiven("--abs-error", Value("--abs_error_bound").value_or("1e-3"));
    AddUnlessGiven("--rel-error", Value("--rel_error_bound").value_or("1e-3"));
  }

  std::map<std::string, std::string> given_;
  Words ours_;
};

}  // namespace

Words TranslateXlaFlags(const Words& words) { return Translation(words).Translate(); }

Words XlaNamesOfStage(std::string_view stage) {
  Words names;
  for (const auto& [theirs, ours] : StageSpellings()) {
    if (ours == stage) names.push_back(theirs);
  }
  return names;
}

}  // namespace hlorun
