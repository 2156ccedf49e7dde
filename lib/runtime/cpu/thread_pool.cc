#include "runtime/cpu/thread_pool.h"

#include <sched.h>

#include <chrono>
#include <mutex>
#include <thread>

namespace hlorun {
namespace {

// Waking a sleeping thread takes longer than many kernels do, so it waits this long before
// sleeping.
constexpr std::chrono::microseconds kPatience(200);
constexpr int64_t kGrainsPerShare = 8;

// Returns whether `holds` came true in that time.
bool Spin(absl::FunctionRef<bool()> holds) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

}  // namespace

ThreadPool::ThreadPool(int64_t size) : shares_(size) {}

ThreadPool::~ThreadPool() {
  is_stopping_ = true;
  ++jobs_posted_;
  jobs_posted_.notify_all();
  workers_.clear();
}

void ThreadPool::Run(int64_t count, Job job) {
  if (count == 0) return;
  if (count == 1 || size() == 1) return job(0, count, 0);
  const std::unique_lock lock(in_use_, std::try_to_lock);
  if (!lock) return job(0, count, 0);
  PlaceWorkers();
  for (int64_t thread = 0; thread < size(); ++thread) {
    shares_[thread].next.store(count * thread / size(), std::memory_order_relaxed);
    shares_[thread].end = count * (thread + 1) / size();
  }
  job_ = &job;
  grain_ = std::max<int64_t>(1, count / (size() * kGrainsPerShare));
  is_open_ = true;
  ++jobs_posted_;
  jobs_posted_.notify_all();
  Work(0);
  // A worker that comes later than this finds the job closed, and is not waited for.
  is_open_ = false;
  while (!Spin([&] { return helpers_ == 0; })) std::this_thread::yield();
}

void ThreadPool::ForEach(int64_t count, absl::FunctionRef<void(int64_t)> item) {
  std::atomic<int64_t> next = 0;
  std::exception_ptr failure;
  std::once_flag first_failure;
  Run(std::min(count, size()), [&](int64_t, int64_t, int64_t) {
    try {
      for (int64_t i = next++; i < count; i = next++) item(i);
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void ThreadPool::PlaceWorkers() {
  if (const int core = sched_getcpu(); std::exchange(core_of_caller_, core) != core) {
    for (const HelperThread& worker : workers_) worker.KeepOffThisCore();
  }
  while (std::ssize(workers_) + 1 < size())
    workers_.emplace_back(std::bind_front(&ThreadPool::Serve, this, std::ssize(workers_) + 1));
}

void ThreadPool::Serve(int64_t thread) {
  for (uint32_t seen = 0;;) {
    if (!Spin([&] { return jobs_posted_ != seen; })) jobs_posted_.wait(seen);
    seen = jobs_posted_;
    if (is_stopping_) return;
    ++helpers_;
    if (is_open_) Work(thread);
    --helpers_;
  }
}

void ThreadPool::Work(int64_t thread) {
  for (int64_t i = 0; i < size(); ++i) {
    Share& share = shares_[(thread + i) % size()];
    for (int64_t first = share.next.fetch_add(grain_); first < share.end;
         first = share.next.fetch_add(grain_)) {
      (*job_)(first, std::min(first + grain_, share.end), thread);
    }
  }
}

}  // namespace hlorun
