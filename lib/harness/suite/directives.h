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
  int64_t part = 0;  // among those of its file
  // As they are in the file, with their line ends and with any separator before them.
  std::vector<std::string> lines;
  std::string flags;
  std::vector<std::string> inputs, expected, errors, printed, not_printed;
  std::vector<std::string> statuses, schedules;
  std::string self_test;  // for a case that is part of hlorun --self-test
  // The line and the text of a warning, for each comment that looks like a misspelt directive.
  std::vector<std::pair<int64_t, std::string>> warnings;

  std::string place() const { return fmt::format("{}:{}", file, line); }
  // Starts with the line breaks before it, so that messages have the file's line numbers.
  std::string Text() const;
  bool has_directives() const {
    return checks_outcome() || !flags.empty() || !Join(inputs, expected, schedules).empty();
  }
  // Going by its text. They are the comparisons of StableHLO's own tests.
  bool has_check_ops() const;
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
// beside the case's file.
std::string DirectivesFor(std::string_view name, const std::vector<Literal>& values,
                          const std::string& overflow);
// The line that names a file beside the case's.
std::string FileDirective(std::string_view name, const std::string& path);
// The line for these words of a command line, quoted as they need to be. Empty for no words.
std::string FlagsDirective(const std::vector<std::string>& words);

// The case's file with this ending for its extension, and a name that fits in a directive.
std::string FileBeside(const std::string& case_file, std::string_view ending);

// As literal text.
std::string OnOneLine(const Literal& value);

}  // namespace hlorun
