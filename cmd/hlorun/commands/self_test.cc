// A case first runs as the test that it is. Where there is a clock, it then runs at a size that
// fills the machine, is compared with the cpu backend, and is timed.
#include "commands/self_test.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "case_flags.h"
#include "formats/module_file.h"
#include "harness/reports/profile.h"
#include "support/file.h"

namespace hlorun {
namespace {

// The cases whose rates the others are shares of.
constexpr std::string_view kCopy = "copy", kProduct = "product";

// `// self-test: row sums, 67=16000` names it, and says what some of its sizes grow to.
struct Trial {
  explicit Trial(const Case& marked) : test(marked), grown(marked.Text()) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(marked.self_test, ", ");
    name = parts.first;
    for (const auto growth : absl::StrSplit(parts.second, ' ', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> sizes = absl::StrSplit(growth, '=');
      for (const char* around : {"[{}]", "[{},", ",{}]", ",{},", "[0:{}]"}) {
        const auto spelled = [&](const std::string& size) {
          return fmt::format(fmt::runtime(around), size);
        };
        while (absl::StrReplaceAll({{spelled(sizes.first), spelled(sizes.second)}}, &grown) > 0)
          continue;
      }
    }
  }

  Case test;
  std::string name, grown;
};

std::vector<Trial> AllTrials() {
  std::vector<Trial> trials;
  for (const Source& file : SelfTestFiles()) {
    for (const Case& test : CasesOf(file)) {
      if (!test.self_test.empty()) trials.emplace_back(test);
    }
  }
  std::ranges::stable_partition(
      trials, [](const Trial& trial) { return trial.name == kCopy || trial.name == kProduct; });
  return trials;
}

JobResult Try(const Trial& trial, const Request& command) {
  Request request = RequestOf(trial.test, command);
  JobResult as_test = Serve(request, InputFile(Source{trial.test.file, trial.test.Text()}));
  as_test.run_ms.reset();
  const bool has_clock =
      request.backend != Backend::kGpuSim && request.backend != Backend::kInterpreter;
  if (as_test.status != ExitStatus::kOk || !has_clock) return as_test;
  request.compare.reference = Backend::kCpu;
  request.compare.optimizes_reference = true;
  request.measure = {.benchmarks = true, .least_milliseconds = 100};
  return Serve(request, InputFile(Source{trial.test.file, trial.grown}));
}

// What a module's speed is counted in: the operations of its products, if those outweigh its
// arrays, and otherwise the bytes of its arguments and results.
struct Work {
  explicit Work(const std::string& text) {
    constexpr double kLeastOperationsPerByte = 50;
    FileWatch unused;
    const std::unique_ptr<Module> module = ReadModule(InputFile(Source{"", text}), unused).module;
    double operations = 0, bytes = 0;
    for (const Instruction* x : module->entry->instructions()) {
      if (x->Is(Op::kDot) || x->Is(Op::kConvolution)) operations += OperationsOf(*x);
      if (x->Is(Op::kParameter) || x == module->entry->root)
        bytes += static_cast<double>(x->shape.TotalBytes());
    }
    is_arithmetic = operations > kLeastOperationsPerByte * bytes;
    amount = is_arithmetic ? operations / 1e12 : bytes / 1e9;
  }

  bool is_arithmetic;
  double amount;  // in TFLOP, or in GB
};

class Table {
 public:
  Table() { Print("module", "result", fmt::format("{:>10}{:>18}  share", "ms", "rate")); }

  void Add(const Trial& trial, const JobResult& result) {
    const std::string_view verdict = result.status == ExitStatus::kOk         ? "right"
                                     : result.status == ExitStatus::kMismatch ? "WRONG"
                                                                              : "FAILED";
    Print(trial.name, verdict,
          result.run_ms ? Speed(trial, *result.run_ms) : fmt::format("{:>10}", "-"));
  }

 private:
  static void Print(std::string_view name, std::string_view verdict, std::string_view rest) {
    WriteFile("-", fmt::format("{:28}{:6}{}\n", name, verdict, rest));
  }

  std::string Speed(const Trial& trial, double milliseconds) {
    std::string text = fmt::format("{:10.3f}", milliseconds);
    if (trial.grown == trial.test.Text()) return text;
    const Work work(trial.grown);
    const double rate = work.amount / milliseconds * 1000;
    const std::string_view yardstick = work.is_arithmetic ? kProduct : kCopy;
    text += fmt::format("{:10.{}f} {:7}", rate, work.is_arithmetic ? 2 : 1,
                        work.is_arithmetic ? "TFLOP/s" : "GB/s");
    if (trial.name == yardstick) rates_[yardstick] = rate;
    if (rates_.contains(yardstick))
      text += fmt::format("{:6.0f}% of the {}", 100 * rate / rates_[yardstick], yardstick);
    return text;
  }

  std::map<std::string_view, double> rates_;
};

}  // namespace

std::vector<JobResult> SelfTest(const Flags& flags) {
  constexpr double kUsualTimeout = 60;  // a faulty kernel may never end
  const double timeout =
      flags.request.has_flag("--timeout") ? flags.request.timeout_seconds : kUsualTimeout;
  const std::vector<Trial> trials = AllTrials();
  // Without a device, every case would say the same.
  JobResult opening = RunIsolated(timeout, [&] {
    return Serve(flags.request,
                 InputFile(Source{"--self-test", "e { r = f32[] negate(f32[] parameter(0)) }"}));
  });
  if (opening.status != ExitStatus::kOk) {
    std::fputs(opening.messages.c_str(), stderr);
    return {opening};
  }

  Table table;
  std::map<size_t, JobResult> results;
  RunIsolated(
      trials.size(),
      {.timeout_seconds = timeout, .keeps_processes = IsCostlyToOpen(flags.request.backend)},
      [&](size_t i) { return Try(trials[i], flags.request); },
      [&](size_t i, JobResult result) {
        table.Add(trials[i], result);
        result.file = trials[i].test.place();
        if (result.status != ExitStatus::kOk)
          std::fputs((result.messages + result.finding).c_str(), stderr);
        results[i] = std::move(result);
      });
  return Summarize(std::move(results));
}

}  // namespace hlorun
