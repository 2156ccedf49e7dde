#include "codegen/gpu/ptxas.h"

#include <gtest/gtest.h>

#include "runtime/gpu/platform.h"

namespace hlorun::codegen::gpu {
namespace {

TEST(Ptxas, TakesTheKernelOfWhileNodes) {
  const std::optional<Ptxas> ptxas = Ptxas::Find("");
  if (!ptxas) GTEST_SKIP() << "needs ptxas";
  for (const char* architecture : {"sm_75", "sm_90"})
    EXPECT_TRUE(ptxas->Assemble(kLoopConditionPtx, architecture).has_value()) << architecture;
}

}  // namespace
}  // namespace hlorun::codegen::gpu
