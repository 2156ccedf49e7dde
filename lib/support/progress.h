// One line at the foot of a terminal, on standard error. Elsewhere it shows nothing.
#pragma once

#include <fmt/core.h>

#include <string>
#include <thread>

namespace hlorun {

// The outermost one has the line, also in the processes that it forks.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Clear(); }

  void Show(std::string_view text);
  // Draws on the line that an outer one has, which will clear it.
  static void ShowDetail(std::string_view text);
  // Before anything else is printed.
  void Clear();

  // Shows what is being done and for how long, once that has taken a second.
  class Task {
   public:
    template <typename... Args>
    explicit Task(fmt::format_string<Args...> text, Args&&... args) {
      Start(fmt::format(text, std::forward<Args>(args)...));
    }

   private:
    void Start(std::string text);

    std::jthread ticker_;
  };

 private:
  bool has_line_ = false;
};

}  // namespace hlorun
