#include "commands/lists.h"

#include "codegen/options.h"
#include "passes/pipeline.h"
#include "xla_flags.h"

namespace hlorun {

std::string StageList(const Backend& backend) {
  std::string text;
  for (const std::string_view name : Spellings(Stage())) {
    const Stage stage = SpelledAs<Stage>(name).value();
    const bool needs_code = stage != Stage::kHlo && stage != Stage::kDot && !IsInterchange(stage);
    if ((needs_code && (backend == Backend::kInterpreter || backend.is_plugin())) ||
        ((stage == Stage::kPtx || stage == Stage::kLaunches) && backend == Backend::kCpu))
      continue;
    for (const std::string& spelling : Join(std::vector{std::string(name)}, XlaNamesOfStage(name)))
      text += spelling + "\n";
  }
  return text;
}

std::string PassList() {
  std::string text;
  for (const Pass& pass : AllPasses()) text += fmt::format("{:30}{}\n", pass.name, pass.summary);
  return text;
}

}  // namespace hlorun
