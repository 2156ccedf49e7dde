// A cursor over a module or a literal in text. HLO has no uniform tokens (`1_2x3_4`,
// `b01f_01io->b01f`), so parsers ask for the piece that they expect next. Every read first skips
// spaces and comments.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/values/dims.h"
#include "support/error.h"

namespace hlorun {

class Scanner {
 public:
  // Counts one level of nesting while it lives.
  class Nested {
   public:
    explicit Nested(Scanner& scanner);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

  explicit Scanner(const Source& source);
  explicit Scanner(Location start) : Scanner(*start.source) { Rewind(start); }

  // The next character, or 0 at the end.
  char Peek() {
    if (static_cast<signed char>(*at_) <= ' ' || *at_ == '/') SkipSpace();
    return *at_;
  }
  // The very next character, spaces included.
  char PeekAdjacent() const { return *at_; }
  bool AtEnd() { return Peek() == 0 && at_ == end_; }
  Location location() {
    Peek();
    return {&source_, static_cast<size_t>(at_ - source_.text.data())};
  }
  void Rewind(Location location) { at_ = source_.text.data() + location.offset; }
  std::string_view TextSince(Location start) const {
    return {source_.text.data() + start.offset, at_};
  }

  bool Try(char c) {
    if (Peek() != c) return false;
    ++at_;
    return true;
  }
  bool Try(std::string_view text);
  // Like Try, but not if `word` only begins a longer name.
  bool TryWord(std::string_view word);
  void Expect(char c);

  // Letters, digits and `_.-+`, which covers names, keywords and numbers. Empty if there are none.
  std::string_view Word();
  // The characters that come next, with no space skipped, for as long as `belongs` holds.
  std::string_view TakeWhile(const auto& belongs) {
    const char* start = at_;
    while (*at_ != 0 && belongs(*at_)) ++at_;
    return {start, at_};
  }
  // A word after an optional '%'; `what` describes it if it is missing.
  std::string_view Name(std::string_view what);
  int64_t Integer();
  // "{1, 2, 3}"
  Dims IntegerList(char open = '{', char close = '}');
  // A string, returned with its escapes and without the quotes.
  std::string_view Quoted(char quote = '"');
  // The uninterpreted value of an attribute: up to a space or comma outside brackets and strings.
  std::string_view RawValue();
  // From the bracket that comes next to the one that closes it.
  void SkipBrackets();

  // Calls `item` for each entry of a comma-separated list, then consumes `close`.
  void List(char close, const auto& item) {
    if (Try(close)) return;
    do {
      item();
    } while (Try(',') && Peek() != close);
    if (!Try(close)) Expected(fmt::format("',' or '{}'", close));
  }

  [[noreturn]] void Expected(std::string_view what);

 private:
  void SkipSpace();
  void SkipAxisName();

  const Source& source_;
  const char* at_;  // the text ends in a NUL, which stops every loop
  const char* end_;
  int depth_ = 0;
};

}  // namespace hlorun
