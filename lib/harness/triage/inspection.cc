#include "harness/triage/inspection.h"

#include <fmt/format.h>

#include <regex>

#include "ir/printing/literal_printer.h"

namespace hlorun {

std::string When(const HostState::Moment& moment) {
  return (moment.device ? fmt::format(" on device {}", *moment.device) : "") +
         (moment.iterations.empty()
              ? ""
              : fmt::format(" in loop iteration {}", fmt::join(moment.iterations, ", ")));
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
  experiment.Observe(
      *module.Clone(), arguments,
      [&](const Instruction& x, auto, const Literal& value, const HostState::Moment& moment) {
        if (std::regex_search(x.name, names))
          text += fmt::format("{}{} = {}\n", x.name, When(moment),
                              abridges ? ToAbridgedString(value) : ToString(value));
      });
  return text;
}

}  // namespace hlorun
