#include "support/progress.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <utility>

namespace hlorun {
namespace {

std::atomic<bool> is_line_taken = false;

bool TakeLine() { return isatty(STDERR_FILENO) != 0 && !is_line_taken.exchange(true); }

// A line that wrapped could not be erased. No stream is used, whose lock a fork might copy.
void Draw(std::string_view text) {
  const std::string line = fmt::format("\r\33[K{:.79}", text);
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace

void Progress::Show(std::string_view text) {
  has_line_ = has_line_ || TakeLine();
  if (has_line_) Draw(text);
}

void Progress::ShowDetail(std::string_view text) {
  if (is_line_taken) Draw(text);
}

void Progress::Clear() {
  if (!std::exchange(has_line_, false)) return;
  Draw("");
  is_line_taken = false;
}

void Progress::Task::Start(std::string text) {
  if (!TakeLine()) return;
  ticker_ = std::jthread([text = std::move(text)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    int seconds = 0;
    while (!std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(1),
                                                   [&] { return stop.stop_requested(); }))
      Draw(fmt::format("{} ({} s)", text, ++seconds));
    if (seconds > 0) Draw("");
    is_line_taken = false;
  });
}

}  // namespace hlorun
