#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "formats/module_file.h"
#include "support/file.h"

namespace hlorun {
namespace {

ExitStatus StatusOfReading(const std::string& bytes) try {
  FileWatch watch;
  ReadModule(InputFile(Source{"damaged", bytes}), watch, {.sizes = {{"b", 2}, {"n", 3}}});
  return ExitStatus::kOk;
} catch (const Error& error) {
  return error.status();
}

TEST(Bytecode, IsReadOrRefusedHoweverItIsDamaged) {
  int files = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(HLORUN_SOURCE_DIR "/testdata/exports")) {
    if (entry.path().extension() == ".npz") continue;
    const std::string whole = ReadFile(entry.path()).text;
    ASSERT_EQ(StatusOfReading(whole), ExitStatus::kOk) << entry;
    std::mt19937 random(whole.size());
    for (int round = 0; round < 1000; ++round) {
      std::string changed = whole;
      for (int i = 0; i <= round % 3; ++i)
        changed[random() % whole.size()] = static_cast<char>(random());
      ASSERT_LE(StatusOfReading(changed), ExitStatus::kUnsupported) << entry << ", round " << round;
      // An export ends in padding.
      ASSERT_EQ(StatusOfReading(whole.substr(0, random() % (whole.size() - 8))),
                ExitStatus::kBadInput)
          << entry << ", round " << round;
    }
    ++files;
  }
  EXPECT_GT(files, 5);
}

}  // namespace
}  // namespace hlorun
