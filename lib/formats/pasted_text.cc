// Whatever is not the module is overwritten with spaces:
//
//   It fails on this:                     |
//   ```                                   |
//   E0102 dump.cc:12] HloModule m         |                   HloModule m
//   E0102 dump.cc:12] ENTRY e {           |                   ENTRY e {
//
// A wrong guess could run half of a module, so text that may be an instruction is never dropped.
#include "formats/pasted_text.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <span>
#include <vector>

#include "support/unicode.h"

namespace hlorun {
namespace {

using Line = std::span<char>;
using Lines = std::span<const Line>;

constexpr size_t kNone = std::string_view::npos;
// Dumps have lines of megabytes, and what tells a line's kind is at its start.
constexpr size_t kLongestPrefix = 400;

std::string_view View(Line line) { return {line.data(), line.size()}; }
void Blank(Line part) { std::ranges::fill(part, ' '); }
void Blank(Lines lines) {
  for (const Line line : lines) Blank(line);
}

std::string_view Trimmed(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

// Removes a name and the spaces after it, and says whether there was one.
bool SkipName(std::string_view& text) {
  const auto* end = std::ranges::find_if_not(text, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("%_.-").find(c) != kNone;
  });
  const bool has_name = end != text.begin();
  text = Trimmed({end, text.end()});
  return has_name;
}

bool SkipPrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = Trimmed(text.substr(prefix.size()));
  return true;
}

std::string WithPlainCharacters(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("\33[")) {
      length = std::min(text.find_first_not_of("0123456789;?", 2), text.size() - 1) + 1;
    } else if (const size_t space = absl::ascii_isascii(text[0]) ? 0 : UnicodeSpaceLength(text)) {
      length = space;
      plain += ' ';
    } else {
      plain += text[0];
    }
    text.remove_prefix(length);
  }
  return plain;
}

std::vector<Line> LinesOf(std::string& text) {
  std::vector<Line> lines;
  for (size_t start = 0; start < text.size(); start += lines.back().size() + 1)
    lines.emplace_back(text.data() + start, std::min(text.find('\n', start), text.size()) - start);
  return lines;
}

// `HloModule m, ...`, `module @m {` or `"builtin.module"()`. Prose has these words too.
bool IsHeader(std::string_view text) {
  if (SkipPrefix(text, "HloModule ")) {
    return SkipName(text) && (text.empty() || text == ":" || text.starts_with("ENTRY ") ||
                              (SkipPrefix(text, ",") && SkipName(text) && text.starts_with('=')));
  }
  if (SkipPrefix(text, "module "))
    return text.starts_with('@') || text.starts_with('{') || text.starts_with("attributes {");
  return text.starts_with("\"builtin.module\"(");
}

// `ENTRY %main (x: f32[]) -> f32[] {`, `add {` or `func.func @main(`.
bool OpensComputation(std::string_view text) {
  if (text.starts_with("func.func ")) return true;
  SkipPrefix(text, "ENTRY ");
  return SkipName(text) &&
         (text.starts_with('{') || (text.starts_with('(') && text.find("->") != kNone));
}

bool MayBeInstruction(std::string_view text) {
  SkipPrefix(text, "ROOT ");
  return SkipName(text) && text.starts_with('=') && text.find('(') != kNone;
}

// The first column of the line at which `opens` holds, outside a comment.
size_t ColumnOf(Line line, bool (*opens)(std::string_view),
                std::initializer_list<std::string_view> words) {
  const std::string_view text = View(line), head = text.substr(0, kLongestPrefix);
  if (Trimmed(text).starts_with("//")) return kNone;
  for (const std::string_view word : words) {
    for (size_t at = head.find(word); at != kNone; at = head.find(word, at + 1)) {
      if ((at == 0 || !absl::ascii_isalnum(text[at - 1])) && opens(Trimmed(text.substr(at))))
        return at;
    }
  }
  return kNone;
}

size_t HeaderColumn(Line line) {
  return ColumnOf(line, IsHeader, {"HloModule ", "\"builtin.module\"", "module "});
}
size_t EntryColumn(Line line) { return ColumnOf(line, OpensComputation, {"ENTRY ", "func.func "}); }
bool HasHeader(Line line) { return HeaderColumn(line) != kNone; }
bool HasEntry(Line line) { return EntryColumn(line) != kNone; }
bool StartsComputation(Line line) { return OpensComputation(Trimmed(View(line))); }

// Where a fence or a raw string opens on this line, and what will close it.
struct Opening {
  size_t end;
  std::string closer;
};

std::optional<Opening> OpeningOn(Line line) {
  const std::string_view text = View(line).substr(0, kLongestPrefix);
  if (Trimmed(text).starts_with("//")) return std::nullopt;
  for (const char* fence : {"```", "~~~", "\"\"\"", "'''"}) {
    const size_t at = text.find(fence);
    if (at == kNone) continue;
    // A word that ends the line names the language.
    const size_t end = std::min(text.find_first_not_of(fence[0], at), text.size());
    std::string_view rest = Trimmed(text.substr(end));
    SkipName(rest);
    return Opening{rest.empty() || rest == "\\" ? text.size() : end, fence};
  }
  constexpr size_t kLongestTag = 16;
  const size_t quote = text.find("R\""), parenthesis = text.find('(', quote);
  if (parenthesis == kNone || parenthesis > quote + 2 + kLongestTag) return std::nullopt;
  const std::string_view tag = text.substr(quote + 2, parenthesis - quote - 2);
  const bool starts_token =
      quote == 0 || std::string_view(" \t=(,{").find(text[quote - 1]) != kNone;
  if (!starts_token || tag.find_first_of(" \"") != kNone) return std::nullopt;
  return Opening{parenthesis + 1, fmt::format("){}\"", tag)};
}

// The lines inside each fence or raw string, the first and the last of them cut at its ends.
std::vector<std::vector<Line>> BlocksOf(Lines lines) {
  std::vector<std::vector<Line>> blocks;
  std::string closer;
  for (Line line : lines) {
    if (closer.empty()) {
      const std::optional<Opening> opening = OpeningOn(line);
      if (!opening) continue;
      closer = opening->closer;
      line = line.subspan(opening->end);
      blocks.emplace_back();
    }
    const size_t end = View(line).find(closer);
    blocks.back().push_back(line.first(std::min(end, line.size())));
    if (end != kNone) closer.clear();
  }
  return blocks;
}

// How much of `text` is `prefix` with other numbers and spacing, and how much of the prefix that
// is.
std::pair<size_t, size_t> MatchPrefix(std::string_view text, std::string_view prefix) {
  size_t t = 0, p = 0;
  const auto skip_run = [&](bool (*is_of_run)(unsigned char)) {
    while (t < text.size() && is_of_run(text[t])) ++t;
    while (p < prefix.size() && is_of_run(prefix[p])) ++p;
  };
  for (skip_run(absl::ascii_isspace); t < text.size() && p < prefix.size();) {
    if (absl::ascii_isdigit(text[t]) && absl::ascii_isdigit(prefix[p])) {
      skip_run(absl::ascii_isdigit);
    } else if (text[t] == prefix[p]) {
      ++t, ++p;
    } else {
      break;
    }
    if (p < prefix.size()) skip_run(absl::ascii_isspace);
  }
  return {t, p};
}

// `before` precedes the module on its first line. Some of it may be a message, as in
// `E0102 dump.cc:12] Failed to compile: `; the prefix is what the module's other lines share.
void BlankLogPrefixes(Lines lines, std::string_view before) {
  const auto next =
      std::ranges::find_if(lines, [](Line line) { return View(line).find('=') != kNone; });
  if (next == lines.end()) return;
  size_t length = MatchPrefix(View(*next), before).second;
  while (length > 0 && length < before.size() && !absl::ascii_isspace(before[length]) &&
         !absl::ascii_isspace(before[length - 1]))
    --length;
  const std::string_view prefix = Trimmed(before.substr(0, length));
  if (prefix.empty()) return;
  for (const Line line : lines) {
    const auto [taken, matched] = MatchPrefix(View(line), prefix);
    if (matched == prefix.size()) Blank(line.first(taken));
  }
}

// Whatever follows the last computation, unless it could be more of the module.
void BlankTrailingProse(Lines lines) {
  const auto may_belong = [](Line line) {
    const std::string_view text = Trimmed(View(line));
    return MayBeInstruction(text) || OpensComputation(text) || text.starts_with("ENTRY ") ||
           text.starts_with('}') || text.starts_with("#loc") || text.starts_with("#-}");
  };
  const auto last = std::find_if(lines.rbegin(), lines.rend(), may_belong);
  if (last == lines.rend() || std::ranges::none_of(lines, HasEntry)) return;
  const std::string_view text = Trimmed(View(*last));
  if (text.starts_with('}') || text.starts_with('#') || text.ends_with('}'))
    Blank(Lines(last.base(), lines.end()));
}

class Extractor {
 public:
  explicit Extractor(const Source& source)
      : plain_{source.name, WithPlainCharacters(source.text)}, lines_(LinesOf(plain_.text)) {}

  std::string Extract() && {
    const std::vector<Line> lines = KeepOnlyTheBlock();
    auto first = std::ranges::find_if(lines, HasHeader);
    const bool has_header = first != lines.end();
    if (has_header) {
      const auto second = std::find_if(first + 1, lines.end(), HasHeader);
      if (second != lines.end()) RefuseSecondModule(second->subspan(HeaderColumn(*second)));
    }
    const auto opening = has_header ? first : std::ranges::find_if(lines, HasEntry);
    if (opening != lines.end()) {
      const Line before =
          opening->first(has_header ? HeaderColumn(*opening) : EntryColumn(*opening));
      const std::string prefix(View(before));
      if (has_header || !StartsComputation(*opening)) Blank(before);
      BlankLogPrefixes({has_header ? opening + 1 : lines.begin(), lines.end()}, prefix);
    }
    if (!has_header) first = std::ranges::find_if(lines, StartsComputation);
    const auto is_code = [](Line line) { return MayBeInstruction(Trimmed(View(line))); };
    if (first == lines.end() || (!has_header && std::any_of(lines.begin(), first, is_code)))
      return std::move(plain_.text);
    for (const Line line : Lines(lines.begin(), first)) {
      if (!Trimmed(View(line)).starts_with("#loc")) Blank(line);
    }
    BlankTrailingProse({first, lines.end()});
    return std::move(plain_.text);
  }

 private:
  // The lines of the fence or raw string that holds the module, or else all lines.
  std::vector<Line> KeepOnlyTheBlock() {
    std::vector<std::vector<Line>> blocks = BlocksOf(lines_);
    const auto keep_those_with = [&](const auto& opens) {
      const auto lacks = [&](const std::vector<Line>& block) {
        return std::ranges::none_of(block, opens);
      };
      if (std::ranges::all_of(blocks, lacks)) return false;
      std::erase_if(blocks, lacks);
      return true;
    };
    if (!keep_those_with([](Line line) { return HasHeader(line) || HasEntry(line); }) &&
        (std::ranges::any_of(lines_, HasHeader) || !keep_those_with(StartsComputation)))
      return lines_;
    if (blocks.size() > 1) RefuseSecondModule(blocks[1][0]);
    const char *begin = blocks[0].front().data(), *end = View(blocks[0].back()).end();
    for (char& c : plain_.text) {
      if (c != '\n' && (&c < begin || &c >= end)) c = ' ';
    }
    return blocks[0];
  }

  [[noreturn]] void RefuseSecondModule(Line where) const {
    BadInput(
        {&plain_, static_cast<size_t>(where.data() - plain_.text.data())},
        "a second module starts here. Put each in a file of its own, or part them with lines of "
        "`// -----` and pass --split-input-file");
  }

  Source plain_;
  std::vector<Line> lines_;
};

}  // namespace

std::optional<std::string> ModuleInPastedText(const Source& source) {
  std::string text = Extractor(source).Extract();
  return text == source.text ? std::nullopt : std::optional(std::move(text));
}

bool OpensModule(std::string_view text) {
  std::string plain = WithPlainCharacters(text);
  return std::ranges::any_of(LinesOf(plain),
                             [](Line line) { return HasHeader(line) || HasEntry(line); });
}

}  // namespace hlorun
