#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

#include "support/threads.h"

namespace hlorun {

// Runs one job at a time, on its workers and the calling thread. Each starts on the same share of
// every job, which keeps data in its cache from one kernel to the next, and then helps the others.
// A caller that finds the workers busy with another's job does its own alone.
class ThreadPool {
 public:
  using Job = absl::FunctionRef<void(int64_t first, int64_t end, int64_t thread)>;

  explicit ThreadPool(int64_t size);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int64_t size() const { return std::ssize(shares_); }
  // Covers [0, count) with calls to `job`, which must not throw.
  void Run(int64_t count, Job job);
  // For long items, handed out one at a time and in order. Rethrows the first exception.
  void ForEach(int64_t count, absl::FunctionRef<void(int64_t)> item);

 private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void PlaceWorkers();
  void Serve(int64_t thread);
  void Work(int64_t thread);

  std::vector<Share> shares_;
  std::mutex in_use_;
  std::list<HelperThread> workers_;  // started by the first job that needs them
  int core_of_caller_ = -1;
  const Job* job_ = nullptr;
  int64_t grain_ = 1;
  alignas(64) std::atomic<uint32_t> jobs_posted_ = 0;
  std::atomic<bool> is_open_ = false, is_stopping_ = false;
  alignas(64) std::atomic<int64_t> helpers_ = 0;
};

}  // namespace hlorun
