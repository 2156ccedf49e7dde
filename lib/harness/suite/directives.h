// Modules that carry their tests in comments. docs/testing.md describes the directives.
#pragma once

#include <string>
#include <vector>

#include "ir/values/literal.h"
#include "support/error.h"

namespace hlorun {

struct Case {
  std::string file;
  int64_t line = 1;
  std::vector<std::string> lines;  // as they are in the file, with any separator before them
  std::string flags;
  std::vector<std::string> inputs, expected, errors, printed, not_printed;
  std::vector<std::string> statuses, schedules;
  std::string warnings;  // a line for each comment that looks like a misspelt directive

  // Starts with the line breaks before it, so that messages have the file's line numbers.
  std::string Text() const;
  // Whether it says what must be printed, or how the run must end.
  bool checks_outcome() const {
    return !errors.empty() || !printed.empty() || !not_printed.empty() || !statuses.empty();
  }
};

std::vector<Case> CasesOf(const Source& file);

// The name of the directive on this line, or nothing.
std::string DirectiveOf(const std::string& line);

// Whether they are small enough for DirectivesFor to write them out.
bool FitInline(const std::vector<Literal>& values);

// Lines of `// NAME: ...` for these values. Large ones are written to `overflow` instead, an .npz
// beside the case's file, as they always are with `must_overflow`.
std::string DirectivesFor(std::string_view name, const std::vector<Literal>& values,
                          const std::string& overflow, bool must_overflow = false);

}  // namespace hlorun
