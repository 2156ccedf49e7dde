#include "runtime/cpu/thread_pool.h"

#include <gtest/gtest.h>

namespace hlorun {
namespace {

TEST(ThreadPool, RunsEachTaskOnce) {
  ThreadPool pool(5);
  for (int count = 0; count < 300; ++count) {
    std::vector<int> runs(count);
    pool.Run(count, [&](int64_t first, int64_t end, int64_t) {
      for (int64_t task = first; task < end; ++task) ++runs[task];
    });
    ASSERT_EQ(runs, std::vector<int>(count, 1));
  }
}

TEST(ThreadPool, PassesOnAnException) {
  ThreadPool pool(3);
  EXPECT_THROW(pool.ForEach(10, [](int64_t) { throw std::range_error("item"); }), std::range_error);
}

}  // namespace
}  // namespace hlorun
