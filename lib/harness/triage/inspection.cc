#include "harness/triage/inspection.h"

#include <fmt/format.h>

#include <regex>

#include "ir/printing/literal_printer.h"

namespace hlorun {

std::string When(const HostState::Checkpoint& checkpoint) {
  return (checkpoint.device ? fmt::format(" on device {}", *checkpoint.device) : "") +
         (checkpoint.iterations.empty()
              ? ""
              : fmt::format(" in loop iteration {}", fmt::join(checkpoint.iterations, ", ")));
}

std::string ValuesMatching(const std::string& pattern, const Experiment& experiment,
                           const Module& module, const Arguments& arguments, bool abridges) {
  std::regex names;
  try {
    names = pattern;
  } catch (const std::regex_error& error) {
    BadInput({}, "--print-values={}: {}", pattern, error.what());
  }
  std::string text;
  experiment.Observe(*module.Clone(), arguments,
                     [&](const Instruction& x, auto, const Literal& value,
                         const HostState::Checkpoint& checkpoint) {
                       if (std::regex_search(x.name, names))
                         text += fmt::format("{}{} = {}\n", x.name, When(checkpoint),
                                             abridges ? ToAbridgedString(value) : ToString(value));
                     });
  return text;
}

}  // namespace hlorun
