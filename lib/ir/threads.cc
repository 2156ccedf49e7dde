#include "ir/threads.h"

#include <sched.h>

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

}  // namespace hlorun
