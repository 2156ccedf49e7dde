#include "harness/suite/case_editor.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <filesystem>

#include "formats/arrays/literal_file.h"
#include "formats/proto/files.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool Exists(const std::string& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

std::string Numbered(const std::string& path, int64_t copy) {
  return copy == 1 ? path : FileBeside(path, fmt::format("{}.hlo", copy));
}

std::string LineEndOf(const std::vector<std::string>& lines) {
  return lines.at(0).ends_with("\r\n") ? "\r\n" : lines[0].ends_with('\r') ? "\r" : "\n";
}

bool IsComment(const std::string& line) {
  return line.find("//") < line.find_first_not_of(" \t/\xEF\xBB\xBF") || line.starts_with("//");
}

}  // namespace

CaseEditor::CaseEditor(const Case& test, const FileLedger& ledger)
    : ledger_(ledger), lock_(FolderOf(Resolved(test.file))) {
  if (!IsReplacedByWriting(test.file)) BadInput({}, "{} cannot be rewritten", test.file);
  cases_ = CasesOf(ReadFile(test.file));
  // Cases may have come or gone above it, and two may be alike.
  for (Case& now : cases_) {
    if (now.lines == test.lines && (own_ == nullptr || now.part == test.part)) own_ = &now;
  }
  if (own_ == nullptr)
    BadInput({}, "this case was edited while it ran, and is left as it is; update it again");
}

CaseEditor::CaseEditor(const std::string& path, std::string module, const FileLedger& ledger)
    : ledger_(ledger), lock_(FolderOf(path)) {
  int64_t copy = 1;
  while (Exists(Numbered(path, copy))) ++copy;
  cases_ = CasesOf({Numbered(path, copy), std::move(module)});
  own_ = cases_.data();
  changes_.emplace_back("is new");
}

std::optional<std::string> CaseEditor::CaseThatHolds(const std::string& path,
                                                     std::string_view text) {
  for (int64_t copy = 1; fs::is_regular_file(Numbered(path, copy)); ++copy) {
    if (InputFile(Numbered(path, copy)).contents().find(text) != std::string_view::npos)
      return Numbered(path, copy);
  }
  return std::nullopt;
}

// Files are numbered by the case's line, which another case may have had when it was updated.
std::string CaseEditor::UnusedFile(std::string_view ending) const {
  for (int64_t number = own_->line;; ++number) {
    std::string path = FileBeside(own_->file, fmt::format("{}.{}", number, ending));
    if (!Exists(path) && ledger_.ReadCount(path) == 0) return path;
  }
}

// Only a recording holds the values of several runs.
std::string CaseEditor::DirectivesOf(std::string_view name, std::string_view noun,
                                     std::string_view ending, const std::vector<Literal>& first,
                                     const std::vector<Recording>& runs) {
  const std::string path = UnusedFile(fmt::format("{}.{}", ending, runs.size() > 1 ? "pb" : "npz"));
  changes_.push_back(runs.size() == 1 && FitInline(first) ? std::string(noun)
                                                          : fmt::format("{} in {}", noun, path));
  if (runs.size() == 1) return DirectivesFor(name, first, path);
  proto::WriteRecordings(path, runs);
  return FileDirective(name, path);
}

void CaseEditor::AddFlags(const std::vector<std::string>& words) {
  if (words.empty()) return;
  directives_ += FlagsDirective(words);
  std::vector<std::string> names;
  for (const std::string& word : words) names.push_back(word.substr(0, word.find('=')));
  changes_.push_back(fmt::format("keeps {}", fmt::join(names, " ")));
}

void CaseEditor::AddInputs(const std::vector<Recording>& runs) {
  const std::vector<Literal>& first = runs.at(0).arguments.value();
  if (!first.empty())
    directives_ += DirectivesOf("input", "keeps its inputs", "inputs", first, runs);
}

// A file that anything else reads, or that another tool recorded, is more than this case's golden.
bool CaseEditor::MayRewrite(const std::string& golden, size_t run_count) const {
  if (ledger_.ReadCount(golden) > 1) return false;
  if (run_count > 1) return golden.ends_with(".expected.pb");
  if (!fs::is_regular_file(golden)) return true;
  const InputFile file(golden);
  return !proto::HoldsLiterals(file.contents()) && !HoldsModuleProto(file);
}

void CaseEditor::SetExpectation(const std::vector<Recording>& runs) {
  const std::vector<std::string>& old = own_->expected;
  const Literal& first = runs.at(0).result.value();
  const std::string golden = old.size() == 1 && old[0].starts_with('@') ? old[0].substr(1) : "";
  if (golden.empty() || !MayRewrite(golden, runs.size())) {
    directives_ += DirectivesOf("expect", "has a new expectation", "expected", {first}, runs);
    drops_expectations_ = true;
    return;
  }
  if (runs.size() > 1) {
    proto::WriteRecordings(golden, runs);
  } else {
    WriteLiteral(golden, first);
  }
  changes_.push_back("has a new expectation in " + golden);
}

// New directives go where the first expectation was, or else before the module.
std::string CaseEditor::EditedCase() const {
  const std::vector<std::string>& lines = own_->lines;
  auto place = std::ranges::find(lines, "expect", DirectiveOf);
  if (place == lines.end()) place = std::ranges::find_if_not(lines, IsComment);
  std::string text = lines.at(0).starts_with(kByteOrderMark) ? std::string(kByteOrderMark) : "";
  const size_t mark_size = text.size();
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (line == place) text += absl::StrReplaceAll(directives_, {{"\n", LineEndOf(lines)}});
    if (!drops_expectations_ || DirectiveOf(*line) != "expect")
      text += line->substr(line == lines.begin() ? mark_size : 0);
  }
  return text;
}

std::string CaseEditor::Save() {
  if (changes_.empty()) return "";
  if (!directives_.empty()) {
    std::string text;
    for (const Case& test : cases_)
      text += &test == own_ ? EditedCase() : fmt::to_string(fmt::join(test.lines, ""));
    WriteFile(own_->file, text);
  }
  return fmt::format("updated {}: it {}\n", own_->place(), fmt::join(changes_, ", "));
}

}  // namespace hlorun
