#include "case_flags.h"

#include <filesystem>

#include "flags.h"
#include "support/file.h"

namespace hlorun {
namespace {

// Changes the file that follows the first `sign`, if there is one.
std::string WithFile(const std::string& text, char sign,
                     const std::function<std::string(const std::string&)>& change) {
  const size_t at = text.find(sign);
  return at == std::string::npos || text.substr(at) == fmt::format("={}", kOperandStub)
             ? text
             : text.substr(0, at + 1) + change(text.substr(at + 1));
}

}  // namespace

Request RequestOf(const Case& test, const Request& command) {
  Request request = WithFlags(command, test.flags);
  GivenValues::Texts& given = request.inputs.given;
  const auto from_flags = given.inputs.begin() + std::ssize(command.inputs.given.inputs);
  given.case_inputs = Join(std::vector(from_flags, given.inputs.end()), test.inputs);
  given.inputs = command.inputs.given.inputs;
  given.expected = Join(given.expected, test.expected);
  if (!test.expected.empty()) request.given_flags.insert("--expected");

  const auto beside_case = [&](const std::string& path) {
    return (std::filesystem::path(test.file).parent_path() / path).string();
  };
  if (std::string& path = request.compare.reference_module;
      path != command.compare.reference_module)
    path = beside_case(path);
  for (std::string& setting :
       std::span(given.settings).subspan(command.inputs.given.settings.size()))
    setting = WithFile(setting, '@', beside_case);
  for (std::string& stub : std::span(request.calls.stubs).subspan(command.calls.stubs.size()))
    stub = WithFile(stub, '=', beside_case);
  request.compile.dump.part = test.part;
  request.checks_schedules = !test.schedules.empty();
  request.run.abridges = false;
  return request;
}

std::vector<std::string> FlagsToKeep(const Request& command, const Request& own,
                                     std::span<const Literal> infeed,
                                     const std::string& case_file) {
  const auto is_lacking = [&](std::string_view flag) {
    return command.has_flag(flag) && !own.has_flag(flag);
  };
  const InputOptions& inputs = command.inputs;
  std::vector<std::string> words;
  if (is_lacking("--seed")) words.push_back(fmt::format("--seed={}", inputs.seed));
  if (is_lacking("--keep-rng-seed")) words.emplace_back("--keep-rng-seed");
  if (is_lacking("--fill-elided-constants")) words.emplace_back("--fill-elided-constants");
  if (is_lacking("--devices"))
    words.push_back(fmt::format("--devices={}", inputs.device_count.value()));
  if (is_lacking("--function")) words.push_back("--function=" + command.reading.function);
  for (const auto& [name, size] : command.reading.sizes) {
    if (!own.reading.sizes.contains(name)) words.push_back(fmt::format("--dim={}={}", name, size));
  }
  if (is_lacking("--stub")) {
    const auto from_case = [&](const std::string& path) {
      return RelativeTo(FolderOf(case_file), path);
    };
    for (const std::string& stub : command.calls.stubs)
      words.push_back("--stub=" + WithFile(stub, '=', from_case));
  }
  if (is_lacking("--infeed")) {
    for (const Literal& value : infeed) words.push_back("--infeed=" + OnOneLine(value));
  }
  return words;
}

}  // namespace hlorun
