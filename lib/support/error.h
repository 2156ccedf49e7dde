// Failures, each carrying the exit status that the user will see.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hlorun {

enum class ExitStatus : uint8_t {
  kOk = 0,
  kMismatch = 1,
  kBadInput = 2,
  kUnsupported = 3,
  kMachine = 4,
  kBug = 5,
};

// Text that the user gave us: a file, or the value of a flag.
struct Source {
  std::string name;
  std::string text;
  // A proto has no lines to point at. An offset into one is an index into these descriptions.
  std::vector<std::string> places = {};
};

// Lines are counted only when something fails, so a place is just an offset.
struct Location {
  const Source* source = nullptr;
  size_t offset = 0;
};

// "model.hlo:12", or a proto's name and the place in it. There must be a source.
std::string ToString(Location where);

class Error : public std::runtime_error {
 public:
  // what() is the finished diagnostic: file:line:column, the cause, the line and a caret.
  Error(ExitStatus status, Location where, std::string_view cause);

  ExitStatus status() const { return status_; }
  Location where() const { return where_; }
  // Alone, for a failure that its catcher gets round.
  const std::string& cause() const { return cause_; }

 private:
  ExitStatus status_;
  Location where_;
  std::string cause_;
};

template <typename... Args>
[[noreturn]] void BadInput(Location where, fmt::format_string<Args...> cause, Args&&... args) {
  throw Error(ExitStatus::kBadInput, where, fmt::format(cause, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void Unsupported(Location where, fmt::format_string<Args...> cause, Args&&... args) {
  throw Error(ExitStatus::kUnsupported, where, fmt::format(cause, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void MachineFailure(fmt::format_string<Args...> cause, Args&&... args) {
  throw Error(ExitStatus::kMachine, {}, fmt::format(cause, std::forward<Args>(args)...));
}

// A broken invariant of ours, never the user's mistake.
[[noreturn]] void Bug(std::string_view what,
                      std::source_location where = std::source_location::current());

inline void Check(bool holds, std::string_view expectation,
                  std::source_location where = std::source_location::current()) {
  if (!holds) Bug(expectation, where);
}

}  // namespace hlorun
