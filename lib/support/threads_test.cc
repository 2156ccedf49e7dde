#include "support/threads.h"

#include <gtest/gtest.h>
#include <sched.h>

namespace hlorun {
namespace {

cpu_set_t CoresOfThisThread() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  return cores;
}

TEST(HelperThread, UsesAllOfTheGivenCoresButOne) {
  const cpu_set_t given = CoresOfThisThread();
  cpu_set_t used{}, both{};
  HelperThread([&] { used = CoresOfThisThread(); }).Wait();
  CPU_AND(&both, &given, &used);
  EXPECT_TRUE(CPU_EQUAL(&both, &used));
  EXPECT_EQ(CPU_COUNT(&used), std::max(1, CPU_COUNT(&given) - 1));
}

TEST(ThreadAllowance, ReachesHelpersAndEndsWithItsScope) {
  const int64_t usual = ThreadCount();
  int64_t seen = 0;
  {
    const ThreadAllowance allowance(usual + 3);
    HelperThread([&] { seen = ThreadCount(); }).Wait();
  }
  EXPECT_EQ(seen, usual + 3);
  EXPECT_EQ(ThreadCount(), usual);
}

TEST(HelperThread, PassesOnAnException) {
  EXPECT_THROW(HelperThread([] { throw std::range_error("work"); }).Wait(), std::range_error);
}

}  // namespace
}  // namespace hlorun
