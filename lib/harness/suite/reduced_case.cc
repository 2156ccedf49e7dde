#include "harness/suite/reduced_case.h"

#include <absl/strings/escaping.h>

#include <filesystem>

#include "harness/suite/directives.h"
#include "support/file.h"

namespace hlorun {
namespace {

std::string MarkOf(const ReducedCase& reduced) {
  const bool is_stdin = reduced.source == "-" || reduced.source == "<stdin>";
  return fmt::format(
      "// Reduced from {}\n",
      is_stdin ? "standard input"
               : absl::Utf8SafeCEscape(RelativeTo(FolderOf(reduced.path), reduced.source)));
}

}  // namespace

std::string ReducedCase::inputs_path() const { return FileBeside(path, "inputs.npz"); }
std::string ReducedCase::expected_path() const { return FileBeside(path, "expected.npz"); }
std::string ReducedCase::reference_path() const { return FileBeside(path, "before.txt"); }

bool ReducedCase::IsThereAlready() const {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) &&
         ReadFile(path).text.find(MarkOf(*this)) != std::string::npos;
}

void ReducedCase::Write(const std::vector<std::string>& flags,
                        const std::vector<Literal>& arguments, std::string_view module,
                        const std::optional<Literal>& expected) const {
  const std::string golden = expected ? DirectivesFor("expect", {*expected}, expected_path()) : "";
  WriteFile(path, fmt::format("{}{}{}{}{}", FlagsDirective(flags), MarkOf(*this),
                              DirectivesFor("input", arguments, inputs_path()), golden, module));
}

}  // namespace hlorun
