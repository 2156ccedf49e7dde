#pragma once

#include <absl/functional/function_ref.h>
#include <pthread.h>

#include <cstdint>
#include <exception>
#include <functional>

namespace hlorun {

// How many threads may work on behalf of this one: its ThreadAllowance, or else one for each core
// that the process may use.
int64_t ThreadCount();

// While it lives, it sets that for its own thread, and for the helpers which that thread starts.
class ThreadAllowance {
 public:
  explicit ThreadAllowance(int64_t count);
  ThreadAllowance(const ThreadAllowance&) = delete;
  ThreadAllowance& operator=(const ThreadAllowance&) = delete;
  ~ThreadAllowance();

 private:
  int64_t outer_;
};

// Works on another core than its maker's. Left alone, Linux can keep the two on one core for longer
// than most of our runs take. The destructor waits for the work.
class HelperThread {
 public:
  explicit HelperThread(std::function<void()> work);
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  ~HelperThread();

  // Rethrows what the work threw.
  void Wait();
  // For a caller that has moved to another core. The work must still be going on.
  void KeepOffThisCore() const;

 private:
  void Join();

  // Not a std::future: LLVM's libraries hold a copy of its code that ThreadSanitizer cannot see
  // into.
  std::function<void()> work_;
  int64_t allowance_ = ThreadCount();
  std::exception_ptr failure_;
  pthread_t thread_{};
  bool is_joined_ = false;
};

// Covers [0, count) with calls of `range`, on all cores if `count` items of this cost are worth it.
void ParallelFor(int64_t count, int64_t cost_of_each,
                 absl::FunctionRef<void(int64_t begin, int64_t end)> range);

}  // namespace hlorun
