#include "passes/pipeline.h"

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "compiler/compiler.h"
#include "formats/hlo_text/parser.h"
#include "harness/suite/directives.h"
#include "ir/printing/module_printer.h"
#include "support/file.h"

namespace hlorun {
namespace {

// Goes by what the pass does to the module, not by what the case says of it.
TEST(Passes, EachHasACaseThatItChangesAndOneThatItLeaves) {
  std::set<std::pair<const Pass*, bool>> covered;
  for (const auto& entry :
       std::filesystem::directory_iterator(HLORUN_SOURCE_DIR "/testdata/passes")) {
    for (const Case& test : CasesOf(ReadFile(entry.path()))) {
      const std::set<std::string> flags = absl::StrSplit(test.flags, ' ');
      const Backend backend = flags.contains("--backend=gpu") ? Backend::kGpu : Backend::kCpu;
      for (const Pass& pass : AllPasses()) {
        if (!flags.contains(fmt::format("--passes={}", pass.name))) continue;
        const std::unique_ptr<Module> module = ParseModule({test.file, test.Text()});
        if (flags.contains("--emit=kernels")) Spread(*module, {});
        const std::string before = ToString(*module);
        Optimize(*module, backend, {{&pass}});
        covered.emplace(&pass, ToString(*module) != before);
      }
    }
  }
  for (const Pass& pass : AllPasses()) {
    EXPECT_TRUE(covered.contains({&pass, true}))
        << "no case in testdata/passes is changed by " << pass.name << " alone";
    EXPECT_TRUE(covered.contains({&pass, false}))
        << "no case in testdata/passes is left as it is by " << pass.name << " alone";
  }
}

}  // namespace
}  // namespace hlorun
