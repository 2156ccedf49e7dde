#include "commands/dumped_function.h"

#include "support/file.h"

namespace hlorun {
namespace {

bool Replays(const Request& request, const DumpedFunction& function) {
  return !function.snapshots.empty() && !request.inputs.given.has_inputs() && !request.inputs.mode;
}

bool CannotRun(const JobResult& result) { return result.status > ExitStatus::kMismatch; }

// Without the file and the line, or the text that they point at.
std::string CauseOf(const JobResult& result) {
  constexpr std::string_view kBefore = "error: ";
  const size_t at = result.messages.find(kBefore);
  const std::string rest =
      result.messages.substr(at == std::string::npos ? 0 : at + kBefore.size());
  return rest.substr(0, rest.find('\n'));
}

std::string Blame(Request request, const DumpedFunction& function, const std::string& snapshot) {
  request.inputs.calls.clear();
  request.inputs.iterations.reset();
  request.inspect = {};
  request.compare = {.tolerance = request.compare.tolerance};
  const JobResult optimized = Serve(request, snapshot);
  if (CannotRun(optimized))
    return "XLA's optimized module, which would show what is at fault, does not run: " +
           CauseOf(optimized);
  if (optimized.status == ExitStatus::kMismatch) {
    return "XLA's optimized module does not give the recorded result either, so XLA's code "
           "generation is at fault";
  }
  return fmt::format(
      "XLA's optimized module gives the recorded result, so XLA's passes are at fault. To name the "
      "pass, dump again with --xla_dump_hlo_pass_re=.* --xla_dump_hlo_as_text in XLA_FLAGS, and "
      "run\n  hlorun --bisect={} --input=@{}",
      FolderOf(function.name), snapshot);
}

std::string CoverageOf(const JobResult& result, const Request& request,
                       const DumpedFunction& function) {
  if (CannotRun(result)) return "not checked: " + CauseOf(result);
  const GivenValues::Texts& given = request.inputs.given;
  if (Replays(request, function) && given.settings.empty()) {
    const int64_t count = std::ssize(function.snapshots);
    return fmt::format("checked against a recording, in {} of {} call{}",
                       std::min(result.iteration + 1, count), count, count > 1 ? "s" : "");
  }
  const bool has_inputs = given.has_inputs() || !function.snapshots.empty() ||
                          function.file.find("unoptimized_snapshot") != std::string::npos;
  return has_inputs && !request.inputs.mode ? "checked with no recorded result"
                                            : "checked only on generated inputs";
}

}  // namespace

JobResult ServeEachCall(Request request, const DumpedFunction& function) {
  if (!Replays(request, function)) return Serve(request, function.file);
  request.inputs.calls = function.snapshots;
  request.inputs.fills_elided_constants = false;  // the snapshots have the real ones
  request.compare.tolerance.allows_tf32 |= function.is_from_gpu;
  const std::vector<std::string>& expected = request.inputs.given.expected;
  const bool expects_recording = expected.empty()
                                     ? request.checks_dump && request.inputs.given.settings.empty()
                                     : expected[0] == kRecorded;
  std::string why = "the dump has no module from before them";
  for (const std::string& source : function.sources) {
    JobResult result = Serve(request, source);
    if (result.status == ExitStatus::kBadInput || result.status == ExitStatus::kUnsupported) {
      why = fmt::format("{} does not run: {}", source, CauseOf(result));
      continue;
    }
    if (result.verdict == Verdict::kDifferent && expects_recording &&
        !request.compare.has_reference()) {
      const size_t call = result.iteration % function.snapshots.size();
      result.Say(Blame(request, function, function.snapshots[call]));
    }
    result.file = function.file;
    return result;
  }
  JobResult result = Serve(request, function.file);
  if (expects_recording && !CannotRun(result))
    result.Warn("what XLA's passes did is not checked, since " + why);
  return result;
}

JobResult CheckFunction(Request request, const DumpedFunction& function) {
  if (function.file.empty())
    return {.coverage = "not checked: the dump has no module of it", .is_skipped = true};
  // With no result to agree with, any constants will do.
  if (function.snapshots.empty() && request.inputs.given.expected.empty())
    request.inputs.fills_elided_constants = true;
  JobResult result = ServeEachCall(request, function);
  result.coverage = CoverageOf(result, request, function);
  return result;
}

}  // namespace hlorun
