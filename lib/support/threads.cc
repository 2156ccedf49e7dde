#include "support/threads.h"

#include <sched.h>

#include <cstring>
#include <list>
#include <utility>

#include "support/arithmetic.h"
#include "support/error.h"

namespace hlorun {
namespace {

// Those that the process was given.
const cpu_set_t& Cores() {
  static const cpu_set_t cores = [] {
    cpu_set_t given{};
    if (sched_getaffinity(0, sizeof(given), &given) != 0) CPU_SET(sched_getcpu(), &given);
    return given;
  }();
  return cores;
}

cpu_set_t OtherCores() {
  cpu_set_t cores = Cores();
  if (CPU_COUNT(&cores) > 1) CPU_CLR(sched_getcpu(), &cores);
  return cores;
}

thread_local int64_t allowed_threads = 0;  // 0 outside any allowance

}  // namespace

int64_t ThreadCount() { return allowed_threads > 0 ? allowed_threads : CPU_COUNT(&Cores()); }

ThreadAllowance::ThreadAllowance(int64_t count) : outer_(std::exchange(allowed_threads, count)) {}

ThreadAllowance::~ThreadAllowance() { allowed_threads = outer_; }

HelperThread::HelperThread(std::function<void()> work) : work_(std::move(work)) {
  const auto run = [](void* argument) -> void* {
    auto& self = *static_cast<HelperThread*>(argument);
    const ThreadAllowance allowance(self.allowance_);
    try {
      self.work_();
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    return nullptr;
  };
  const cpu_set_t cores = OtherCores();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof(cores), &cores);
  const int error = pthread_create(&thread_, &attributes, run, this);
  pthread_attr_destroy(&attributes);
  if (error != 0) MachineFailure("cannot start a thread: {}", std::strerror(error));
}

HelperThread::~HelperThread() { Join(); }

void HelperThread::Wait() {
  Join();
  if (failure_) std::rethrow_exception(failure_);
}

void HelperThread::Join() {
  if (!std::exchange(is_joined_, true)) pthread_join(thread_, nullptr);
}

void HelperThread::KeepOffThisCore() const {
  const cpu_set_t cores = OtherCores();
  pthread_setaffinity_np(thread_, sizeof(cores), &cores);
}

void ParallelFor(int64_t count, int64_t cost_of_each,
                 absl::FunctionRef<void(int64_t begin, int64_t end)> range) {
  constexpr int64_t kCostWorthAThread = 1 << 15;

  const int64_t fewest_items = CeilDiv(kCostWorthAThread, std::max<int64_t>(cost_of_each, 1));
  const int64_t parts = std::clamp<int64_t>(count / fewest_items, 1, ThreadCount());
  std::list<HelperThread> others;
  for (int64_t part = 1; part < parts; ++part)
    others.emplace_back([=] { range(count * part / parts, count * (part + 1) / parts); });
  range(0, count / parts);
  for (HelperThread& other : others) other.Wait();
}

}  // namespace hlorun
