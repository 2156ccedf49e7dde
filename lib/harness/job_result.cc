#include "harness/job_result.h"

#include <system_error>

namespace hlorun {

void JobResult::Say(std::string_view message) {
  const std::string line = fmt::format("{}: {}\n", file, message);
  if (messages.find(line) == std::string::npos) messages += line;
}

void JobResult::Warn(const std::string& warning) {
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  Say("warning: " + warning);
}

void CatchFailures(JobResult& result, const std::function<void()>& work) {
  const auto fail = [&](ExitStatus status, std::string_view message) {
    result.status = status;
    result.messages += fmt::format("{}\n", message);
  };
  try {
    work();
  } catch (const Error& error) {
    fail(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    fail(ExitStatus::kMachine, "error: not enough memory");
  } catch (const std::system_error& error) {
    fail(ExitStatus::kMachine, fmt::format("error: {}", error.what()));
  } catch (const std::exception& error) {
    fail(ExitStatus::kBug, fmt::format("error: bug in hlorun: {}", error.what()));
  }
}

}  // namespace hlorun
