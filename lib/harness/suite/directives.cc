#include "harness/suite/directives.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <filesystem>

#include "formats/arrays/literal_file.h"
#include "ir/printing/literal_printer.h"
#include "support/nearest.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

std::string Bare(const std::string& text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return std::string(absl::StripAsciiWhitespace(
      text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text));
}

// The directive that a comment was probably meant to be.
std::optional<std::string> IntendedDirective(const std::string& name) {
  const std::vector<std::string> known = {"flags",         "input",          "expect",
                                          "expect-error",  "expect-text",    "expect-no-text",
                                          "expect-status", "expect-schedule"};
  if (name.empty() || std::ranges::find(known, name) != known.end()) return std::nullopt;
  const std::string word = absl::AsciiStrToLower(name);
  const bool is_one_word = word.find(' ') == std::string::npos;
  if (is_one_word && word.starts_with("expect")) return Nearest(word, known);
  const auto shuffled = std::ranges::find_if(known, [&](const std::string& directive) {
    return std::ranges::is_permutation(word, directive);
  });
  return shuffled != known.end() ? *shuffled : CloseMatch(word, known);
}

void ReadDirective(const std::string& line, int64_t number, Case& test) {
  const std::string name = DirectiveOf(line), value = Bare(line.substr(line.find(':') + 1));
  const std::string literal =
      value.starts_with('@') ? "@" + (fs::path(test.file).parent_path() / value.substr(1)).string()
                             : value;
  if (name == "flags") test.flags += " " + value;
  if (name == "input") test.inputs.push_back(literal);
  if (name == "expect") test.expected.push_back(literal);
  if (name == "expect-error") test.errors.push_back(value);
  if (name == "expect-text") test.printed.push_back(value);
  if (name == "expect-no-text") test.not_printed.push_back(value);
  if (name == "self-test") test.self_test = value;
  if (name == "expect-status") test.statuses.push_back(value);
  if (name == "expect-schedule") test.schedules.push_back(value);
  if (const std::optional<std::string> intended = IntendedDirective(name)) {
    test.warnings.emplace_back(
        number,
        fmt::format("'{}' is no directive, so this line checks nothing; the nearest is '{}'", name,
                    *intended));
  }
}

// Each with its LF, CRLF or CR.
std::vector<std::string> LinesOf(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    lines.emplace_back(text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

}  // namespace

std::string OnOneLine(const Literal& value) {
  if (value.shape().is_array()) return ToString(value.shape()) + " " + ValuesToString(value);
  std::vector<std::string> elements;
  for (const Literal& element : value.elements()) elements.push_back(OnOneLine(element));
  return value.shape().is_token() ? "token" : fmt::format("({})", fmt::join(elements, ", "));
}

std::string Case::Text() const {
  return fmt::format("{}{}\n", std::string(line - 1, '\n'), fmt::join(lines, ""));
}

bool Case::has_check_ops() const {
  return std::ranges::any_of(lines, [](std::string_view text) {
    text = text.substr(0, text.find("//"));
    return text.find("check.expect_") != std::string_view::npos ||
           text.find("@check.eq") != std::string_view::npos;
  });
}

std::string DirectiveOf(const std::string& line) {
  const std::string bare = Bare(line);
  const size_t colon = bare.find(':');
  return bare.starts_with("//") && colon != std::string::npos ? Bare(bare.substr(2, colon - 2))
                                                              : "";
}

std::vector<Case> CasesOf(const Source& file) {
  const std::string& path = file.name;
  std::vector<Case> cases = {{path}};
  for (int64_t number = 1; const std::string& line : LinesOf(file.text)) {
    if (Bare(line).starts_with("// -----")) cases.push_back({path, number, std::ssize(cases)});
    ReadDirective(line, number, cases.back());
    cases.back().lines.push_back(line);
    ++number;
  }
  return cases;
}

bool FitInline(const std::vector<Literal>& values) {
  constexpr int64_t kMostBytesInline = 16 << 10;
  return Literal::TupleUnlessSingle(values).shape().TotalBytes() <= kMostBytesInline;
}

std::string DirectivesFor(std::string_view name, const std::vector<Literal>& values,
                          const std::string& overflow) {
  if (!FitInline(values)) {
    WriteLiteral(overflow, Literal::TupleUnlessSingle(values));
    return FileDirective(name, overflow);
  }
  std::string text;
  for (const Literal& value : values) text += fmt::format("// {}: {}\n", name, OnOneLine(value));
  return text;
}

std::string FileDirective(std::string_view name, const std::string& path) {
  return fmt::format("// {}: @{}\n", name, fs::path(path).filename().string());
}

std::string FlagsDirective(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    const size_t value = word.find('=') + 1;
    line += word.find_first_of(" \t\"'`") == std::string::npos
                ? " " + word
                : fmt::format(" {}\"{}\"", word.substr(0, value),
                              absl::StrReplaceAll(word.substr(value), {{"\"", "\\\""}}));
  }
  return words.empty() ? "" : fmt::format("// flags:{}\n", line);
}

std::string FileBeside(const std::string& case_file, std::string_view ending) {
  std::string stem = fs::path(case_file).stem();
  std::ranges::replace_if(stem, [](char c) { return absl::ascii_iscntrl(c); }, '_');
  return fs::path(case_file).replace_filename(fmt::format("{}.{}", stem, ending));
}

}  // namespace hlorun
