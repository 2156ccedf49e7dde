#include "codegen/gpu/ptxas.h"

#include <gtest/gtest.h>

#include "runtime/gpu/platform.h"

namespace hlorun::codegen::gpu {
namespace {

TEST(Ptxas, TakesTheKernelOfWhileNodes) {
  if (!FindPtxas("")) GTEST_SKIP() << "needs ptxas";
  for (const char* architecture : {"sm_75", "sm_90"})
    EXPECT_TRUE(Assemble(kLoopConditionPtx, architecture, "").has_value()) << architecture;
}

}  // namespace
}  // namespace hlorun::codegen::gpu
