#include "ir/threads.h"

#include <sched.h>

#include <future>
#include <vector>

#include "ir/dims.h"

namespace hlorun {
namespace {

int64_t& Count() {
  static int64_t count = [] {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  }();
  return count;
}

}  // namespace

int64_t ThreadCount() { return Count(); }
void SetThreadCount(int64_t count) { Count() = count; }

void ParallelFor(int64_t count, int64_t cost_of_each,
                 absl::FunctionRef<void(int64_t begin, int64_t end)> range) {
  constexpr int64_t kCostWorthAThread = 1 << 15;

  const int64_t fewest_items = CeilDiv(kCostWorthAThread, std::max<int64_t>(cost_of_each, 1));
  const int64_t parts = std::clamp<int64_t>(count / fewest_items, 1, ThreadCount());
  std::vector<std::future<void>> others;
  for (int64_t part = 1; part < parts; ++part) {
    others.push_back(
        std::async(std::launch::async, range, count * part / parts, count * (part + 1) / parts));
  }
  range(0, count / parts);
  for (std::future<void>& other : others) other.get();
}

}  // namespace hlorun
