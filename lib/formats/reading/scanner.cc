#include "formats/reading/scanner.h"

#include <absl/strings/ascii.h>

#include <charconv>
#include <cstring>

#include "ir/limits.h"
#include "support/unicode.h"

namespace hlorun {
namespace {

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-' || c == '+';
}

}  // namespace

Scanner::Nested::Nested(Scanner& scanner) : scanner_(scanner) {
  if (scanner.depth_ == kMaxNesting) {
    BadInput(scanner.location(), "nested more than {} levels deep", kMaxNesting);
  }
  ++scanner.depth_;
}

Scanner::Scanner(const Source& source)
    : source_(source), at_(source.text.data()), end_(at_ + source.text.size()) {}

void Scanner::SkipSpace() {
  while (true) {
    while (absl::ascii_isspace(*at_)) ++at_;
    if (const size_t length = absl::ascii_isascii(*at_) ? 0 : UnicodeSpaceLength({at_, end_})) {
      at_ += length;
      continue;
    }
    if (at_[0] != '/') return;
    if (at_[1] == '/') {
      at_ += std::strcspn(at_, "\r\n");
    } else if (at_[1] == '*') {
      const char* close = std::strstr(at_ + 2, "*/");
      if (close == nullptr) {
        BadInput({&source_, static_cast<size_t>(at_ - source_.text.data())},
                 "this comment is never closed");
      }
      at_ = close + 2;
    } else {
      return;
    }
  }
}

bool Scanner::Try(std::string_view text) {
  if (Peek() != text[0] || !std::string_view(at_, end_).starts_with(text)) return false;
  at_ += text.size();
  return true;
}

bool Scanner::TryWord(std::string_view word) {
  if (!Try(word)) return false;
  if (!IsWordCharacter(*at_)) return true;
  at_ -= word.size();
  return false;
}

void Scanner::Expect(char c) {
  if (!Try(c)) Expected(fmt::format("'{}'", c));
}

std::string_view Scanner::Word() {
  Peek();
  const char* start = at_;
  while (IsWordCharacter(*at_)) ++at_;
  return {start, at_};
}

std::string_view Scanner::Name(std::string_view what) {
  Try('%');
  const std::string_view name = Word();
  if (name.empty()) Expected(what);
  return name;
}

int64_t Scanner::Integer() {
  Peek();
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(at_, end_, value);
  if (error == std::errc::result_out_of_range) BadInput(location(), "this number is too large");
  if (error != std::errc()) Expected("an integer");
  at_ = stop;
  return value;
}

Dims Scanner::IntegerList(char open, char close) {
  Dims list;
  Expect(open);
  List(close, [&] { list.push_back(Integer()); });
  return list;
}

std::string_view Scanner::Quoted(char quote) {
  const Location open = location();
  Expect(quote);
  const char* start = at_;
  const char stops[] = {quote, '\\', 0};
  while (at_ += std::strcspn(at_, stops), *at_ != quote) {
    if (at_[0] == 0 || at_[1] == 0) BadInput(open, "this string is never closed");
    at_ += 2;
  }
  return {start, at_++};
}

// A mesh's axis is named in single quotes, and may hold brackets. A lone quote is just a character.
void Scanner::SkipAxisName() {
  const bool opens_name = std::strchr("[{, ", at_[-1]) != nullptr;
  const char* close = at_ + 1 + std::strcspn(at_ + 1, "'\"\n");
  at_ = (opens_name && *close == '\'' ? close : at_) + 1;
}

void Scanner::SkipBrackets() {
  const Location open = location();
  int64_t depth = 0;
  do {
    at_ += std::strcspn(at_, "{}[]()\"'/");
    switch (*at_) {
      case 0: BadInput(open, "this bracket is never closed");
      case '"': Quoted(); break;
      case '\'': SkipAxisName(); break;
      case '/': Try('/'); break;  // skips a comment, or else the slash
      default: depth += std::strchr("{[(", *at_++) != nullptr ? 1 : -1;
    }
  } while (depth > 0);
}

std::string_view Scanner::RawValue() {
  const Location start = location();
  while (true) {
    if (*at_ == '"') {
      Quoted();
    } else if (*at_ == '{' || *at_ == '[' || *at_ == '(') {
      SkipBrackets();
      // Replica groups over a mesh are written `mesh[...] {...}`.
      if (at_[0] == ' ' && at_[1] == '{') ++at_;
    } else if (IsWordCharacter(*at_) || *at_ == '%' || *at_ == '<' || *at_ == '=') {
      ++at_;
    } else {
      break;
    }
  }
  if (TextSince(start).empty()) Expected("a value");
  return TextSince(start);
}

void Scanner::Expected(std::string_view what) {
  const Location where = location();
  if (AtEnd()) BadInput(where, "expected {}, but the text ends", what);
  const std::string_view word = Word();
  if (const std::string_view rest(at_, end_); !rest.empty() && UnicodeSpaceLength(rest) == 0) {
    const bool is_cause = word.empty() ? !absl::ascii_isprint(*at_) : !absl::ascii_isascii(*at_);
    if (is_cause) BadInput(location(), "expected {}, found {}", what, DescribeCharacter(rest));
  }
  BadInput(where, "expected {}, found '{}'", what,
           word.empty() ? std::string_view(at_, 1) : word.substr(0, 40));
}

}  // namespace hlorun
