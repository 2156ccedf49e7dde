#include "commands/update_goldens.h"

#include <absl/strings/escaping.h>

#include <filesystem>

#include "case_flags.h"
#include "commands/check.h"
#include "flag_rules.h"
#include "formats/module_file.h"
#include "harness/suite/case_editor.h"
#include "ir/printing/module_printer.h"

namespace hlorun {
namespace {

using Runs = std::vector<Recording>;

// Iterations on given inputs are all alike, unless the module draws random numbers.
Runs WithoutRepeats(Runs runs) {
  if (std::ranges::all_of(runs, [&](const Recording& run) {
        return run.arguments == runs[0].arguments && run.result == runs[0].result;
      }))
    runs.resize(1);
  return runs;
}

// Whether `holds` for what these texts give to each of the runs. It does not if they are
// unreadable.
bool EachRun(const Module& module, const GivenValues::Texts& texts, const Runs& runs,
             const std::function<bool(const GivenValues&, int64_t)>& holds) try {
  FileWatch watch;
  const Recording none;
  const GivenValues given(module, texts, none, watch);
  return std::ranges::all_of(Sequence(std::max(given.RunCount(), std::ssize(runs))),
                             [&](int64_t i) { return holds(given, i); });
} catch (const Error& error) {
  if (error.status() != ExitStatus::kBadInput) throw;
  return false;
}

bool ExpectsAlready(const Module& module, const Case& test, const Runs& runs) {
  return !test.expected.empty() && EachRun(module, {.expected = test.expected}, runs,
                                           [&](const GivenValues& given, int64_t i) {
                                             return given.Golden(i) == runs[i % runs.size()].result;
                                           });
}

bool HasTheseInputs(const Module& module, GivenValues::Texts own, const Runs& runs) {
  own.expected.clear();
  return EachRun(module, own, runs, [&](const GivenValues& given, int64_t i) {
    std::vector<Literal> arguments = given.Arguments(i).value();
    given.ApplySettings(arguments);
    return arguments == runs[i % runs.size()].arguments;
  });
}

// Leaves the case with all that it needs to give the same result by itself.
void KeepInputs(CaseEditor& editor, const Inputs& inputs, const Request& command,
                const Request& own, const std::string& file, const Runs& runs) {
  std::vector<std::string> words = FlagsToKeep(command, own, inputs.current().infeed, file);
  const GivenValues::Texts& given = command.inputs.given;
  const bool are_from_command = !given.inputs.empty() || !given.settings.empty();
  if (own.inputs.given.has_inputs()) {
    if (are_from_command && !HasTheseInputs(inputs.module(), own.inputs.given, runs)) {
      BadInput({},
               "this case has other inputs than the command gives; remove its own to replace them");
    }
    return editor.AddFlags(words);
  }
  const bool are_small = runs.size() == 1 && FitInline(runs[0].arguments.value());
  if (are_from_command || are_small || !inputs.are_generated()) {
    editor.AddFlags(words);
    return editor.AddInputs(runs);
  }
  if (!command.has_flag("--seed") && !own.has_flag("--seed")) words.emplace_back("--seed=0");
  if (!own.has_flag("--input-mode")) {
    words.push_back(fmt::format("--input-mode={}",
                                SpellingOf(command.inputs.mode.value_or(InputMode::kNormal))));
  }
  editor.AddFlags(words);
}

// The output of this and of the next says what was changed.
JobResult UpdateCase(const Case& test, const Flags& flags, const FileLedger& ledger) {
  const Request own = RequestOf(test, {});
  if (test.checks_outcome() || own.emit || (test.expected.empty() && JudgesValues(own)))
    return CheckCase(test, flags);

  Request request = RequestOf(test, flags.request);
  RequireFlagsFit(own, request, /*may_compare_nothing=*/true);
  request.inputs.given.expected.clear();
  request.inspect = {};
  request.run.take_runs = [&](Job& job, const Inputs& inputs, const Runs& all) {
    const Runs runs = WithoutRepeats(all);
    CaseEditor editor(test, ledger);
    KeepInputs(editor, inputs, flags.request, own, test.file, runs);
    if (!ExpectsAlready(inputs.module(), test, runs)) editor.SetExpectation(runs);
    job.result().output = editor.Save();
  };
  return Serve(request, InputFile(Source{test.file, test.Text()}));
}

// A dumped function that passes its check becomes a new case beside it.
JobResult MakeCase(const Dump& dump, const Flags& flags, const FileLedger& ledger) {
  Request request = flags.request;
  request.run.take_runs = [&](Job& job, const Inputs& inputs, const Runs& runs) {
    const InputFile file = dump.file ? *dump.file : InputFile(dump.path);
    const std::string path = FileBeside(dump.path, "hlo");
    // A dump that is written again has the same names, so its contents count.
    const std::string mark =
        fmt::format("// Made from {}, whose hash is {:x}\n",
                    absl::Utf8SafeCEscape(std::filesystem::path(dump.path).filename().string()),
                    std::hash<std::string_view>()(file.contents()));
    if (const std::optional<std::string> made = CaseEditor::CaseThatHolds(path, mark)) {
      job.result().output = fmt::format("{} has a case already: {}\n", dump.path, *made);
      return;
    }
    FileWatch watch;
    CaseEditor editor(path, mark + ToString(*ReadModule(file, watch).module), ledger);
    KeepInputs(editor, inputs, flags.request, {}, path, runs);
    editor.SetExpectation(runs);
    job.result().output = editor.Save();
  };
  return CheckDump(dump, request);
}

}  // namespace

std::vector<JobResult> UpdateGoldens(const Flags& flags) {
  const std::pair<Suite, FileLedger> collected = CollectSuite(flags);
  const FileLedger& ledger = collected.second;
  if (flags.suite.shard_count > 1 && !collected.first.dumps.empty()) {
    BadInput({}, "{} would become a new case, and so move others between shards; drop --shard",
             collected.first.dumps[0].path);
  }
  std::map<size_t, JobResult> results = RunSuite(
      collected.first, flags.suite,
      [&](const Case& test) { return UpdateCase(test, flags, ledger); },
      [&](const Dump& dump) { return MakeCase(dump, flags, ledger); });
  std::string changes;
  for (auto& [number, result] : results) changes += std::exchange(result.output, {});
  std::fputs(changes.empty() ? "nothing was changed\n" : changes.c_str(), stderr);
  return Summarize(std::move(results));
}

}  // namespace hlorun
