#include "harness/reports/op_support.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "ir/op.h"
#include "support/file.h"

namespace hlorun {
namespace {

TEST(OpSupport, TheManualHasTheCurrentTable) {
  EXPECT_TRUE(ReadFile(HLORUN_SOURCE_DIR "/docs/ops.md").text.ends_with(OpSupportTable()))
      << "run scripts/build ops-table";
}

TEST(OpSupport, EveryOpThatRunsHasAGolden) {
  std::string goldens;
  for (const auto& entry : std::filesystem::directory_iterator(HLORUN_SOURCE_DIR "/testdata/ops"))
    goldens += ReadFile(entry.path()).text;
  for (const OpInfo& op : AllOps()) {
    if ((op.traits & kOurs) != 0) continue;
    EXPECT_NE(goldens.find(fmt::format(" {}(", op.name)), std::string::npos) << op.name;
  }
}

}  // namespace
}  // namespace hlorun
