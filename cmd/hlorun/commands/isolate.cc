#include "commands/isolate.h"

#include <fmt/format.h>

#include <filesystem>

#include "formats/reading/text_forms.h"
#include "harness/isolation.h"
#include "harness/suite/reduced_case.h"
#include "harness/triage/lone_instructions.h"
#include "ir/printing/module_printer.h"
#include "support/progress.h"

namespace hlorun {
namespace {

std::string Table(const std::vector<LoneInstruction>& lones,
                  const std::vector<JobResult>& results) {
  std::map<std::pair<std::string, std::string>, std::array<int, kOutcomes.size()>> rows;
  std::array<int, kOutcomes.size()> totals{};
  for (size_t i = 0; i < lones.size(); ++i) {
    ++rows[{lones[i].op, lones[i].type}][OutcomeOf(results[i].status)];
    ++totals[OutcomeOf(results[i].status)];
  }
  const auto line = [](std::string_view op, std::string_view type, const auto& cells) {
    return fmt::format("{:27} {:13}{:>8}\n", op, type, fmt::join(cells, ""));
  };
  std::string text = line("op", "type", kOutcomes);
  for (const auto& [key, counts] : rows) text += line(key.first, key.second, counts);
  return text + line("all", "", totals);
}

// With the interpreter's result for its golden. Only an earlier case from the same module is
// replaced.
void SaveCases(const std::vector<LoneInstruction>& lones, const std::string& folder,
               const std::string& source) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) MachineFailure("cannot make the folder {}: {}", folder, error.message());
  std::vector<ReducedCase> cases;
  for (const LoneInstruction& lone : lones) {
    cases.push_back(
        {fmt::format("{}/{:04}-{}-{}.hlo", folder, cases.size(), AsName(lone.op), lone.type),
         source});
    const ReducedCase& own = cases.back();
    if (own.IsThereAlready()) continue;
    for (const std::string& path : {own.path, own.inputs_path(), own.expected_path()}) {
      if (std::filesystem::exists(path, error))
        BadInput({}, "--isolate would replace {}, which it did not write for this module", path);
    }
  }
  for (size_t i = 0; i < lones.size(); ++i)
    cases[i].Write({}, lones[i].operands, ToString(*lones[i].module), lones[i].value);
}

}  // namespace

void Isolate(Job& job, const Subject& subject, const Request& request) {
  job.RequireRoom(Footprint::OfInterpreting(subject.module()));
  Inputs inputs(job, subject, request.inputs);
  inputs.Load(0);
  const Iteration& iteration = inputs.current();
  const LoneInstructions parts =
      TakeApart(iteration.experiment, subject.module(), iteration.arguments);
  const std::vector<LoneInstruction>& lones = parts.distinct;
  if (!parts.left_open.empty())
    job.Warn(fmt::format(
        "these were not compared, since on their operands they have more than one right result: {}",
        fmt::join(parts.left_open, ", ")));
  if (lones.empty()) BadInput({}, "the module has no instruction to compare by itself");
  if (!request.run.output.empty()) SaveCases(lones, request.run.output, job.result().file);

  JobResult& whole = job.result();
  whole.parts.resize(lones.size());
  Progress progress;
  RunIsolated(
      lones.size(),
      {.jobs = 1,
       .timeout_seconds = request.timeout_seconds,
       .keeps_processes = true,
       .spoils_process = ExitStatus::kMachine,
       .is_quiet = true},
      [&](size_t i) {
        return lones[i].Compare(iteration.experiment,
                                request.compare.reference.value_or(Backend::kInterpreter),
                                request.compare.tolerance);
      },
      [&](size_t i, JobResult result) {
        progress.Show(fmt::format("instruction {} of {}", i + 1, lones.size()));
        result.file = fmt::format("{}: {}", whole.file, lones[i].description);
        if (result.status != ExitStatus::kOk)
          whole.messages += fmt::format("{}: {}\n{}", kOutcomes[OutcomeOf(result.status)],
                                        lones[i].description, result.messages);
        whole.status = std::max(whole.status, result.status);
        whole.parts[i] = std::move(result);
      });
  whole.output += Table(lones, whole.parts);
}

}  // namespace hlorun
