#include "flag_rules.h"

namespace hlorun {
namespace {

// A command line is one of the first seven, and may be one of the suite's two as well.
enum Command : uint16_t {
  kRun = 1 << 0,
  kEmit = 1 << 1,
  kReduce = 1 << 2,
  kBisect = 1 << 3,
  kAnswer = 1 << 4,
  kSelfTest = 1 << 5,
  kIsolate = 1 << 6,
  kCheck = 1 << 7,
  kUpdate = 1 << 8,
};
constexpr int kSuites = kCheck | kUpdate;
constexpr int kModules = kRun | kEmit | kReduce | kBisect | kIsolate | kSuites;

// What else a run must have been given, for the flag to act on.
enum class Need : uint8_t { kNothing, kComparison, kReference, kSuite };

struct Rule {
  std::string_view flag;
  int commands;
  Need need = Need::kNothing;
};

// Any other flag is a setting. One for another backend, or for an op that the module lacks, is
// accepted, since scripts loop over both.
constexpr auto kRules = std::to_array<Rule>({
    {"--emit", kEmit | kCheck},
    {"--reduce", kReduce | kBisect},
    {"--interesting", kReduce},
    {"--bisect", kBisect},
    {"--isolate", kIsolate},
    {"--check", kModules},
    {"--update-goldens", kModules},
    {"--split-input-file", kRun | kEmit | kSuites},
    {"--iterations", kRun | kBisect | kCheck},
    {"--constants-as-parameters", kRun | kEmit | kSuites},

    {"--input", kModules | kAnswer},
    {"--set", kModules | kAnswer},

    {"--expected", kRun | kBisect | kCheck},
    {"--reference", kRun | kReduce | kIsolate | kSuites},
    {"--reference-module", kRun | kSuites},
    {"--optimize-reference", kRun | kSuites, Need::kReference},
    {"--abs-error", kRun | kReduce | kBisect | kIsolate | kSuites, Need::kComparison},
    {"--rel-error", kRun | kReduce | kBisect | kIsolate | kSuites, Need::kComparison},
    {"--exact", kRun | kReduce | kBisect | kIsolate | kSuites, Need::kComparison},
    {"--tolerance", kRun | kReduce | kBisect | kIsolate | kSuites, Need::kComparison},
    {"--ignore-outputs", kRun | kBisect | kSuites, Need::kComparison},
    {"--explain", kRun | kCheck},
    {"--find-nan", kRun | kReduce | kCheck},

    {"--print-values", kRun | kReduce | kCheck},
    {"--print-literals", kRun | kCheck},
    {"--benchmark", kRun | kCheck},
    {"--profile", kRun | kCheck},
    {"--output", kRun | kEmit | kIsolate},
    {"--outfeed", kRun},
    {"--record", kRun},
    {"--trace", kRun},
    {"--html", kRun},
    {"--dump-to", kRun | kEmit | kSuites},
    {"--self-test", kSelfTest},
    {"--report", kModules | kSelfTest},
    {"--junit", kModules | kSelfTest},

    {"--jobs", kModules, Need::kSuite},
    {"--shard", kModules, Need::kSuite},
    {"--ignore-schedules", kModules, Need::kSuite},
});

Command CommandOf(const Request& request) {
  if (request.emit) return kEmit;
  if (request.isolates) return kIsolate;
  if (!request.bisected.empty()) return kBisect;
  return request.reduce.is_asked() ? kReduce : kRun;
}

std::string_view NameOf(Command command) {
  switch (command) {
    case kEmit: return "--emit, which stops before the run";
    case kReduce: return "--reduce, which runs parts of the module against a reference";
    case kBisect: return "--bisect, which compares XLA's stages with each other";
    case kAnswer: return "--version, --doctor or a list, which read no module";
    case kSelfTest: return "--self-test, which has modules of its own";
    case kIsolate: return "--isolate, which compares each instruction with the reference";
    case kCheck: return "--check, which is for many cases";
    case kUpdate: return "--update-goldens";
    default: return "a run";
  }
}

void RequireAllowed(const Request& own, Command command) {
  for (const Rule& rule : kRules) {
    if (own.has_flag(rule.flag) && (rule.commands & command) == 0)
      BadInput({}, "{} does not go with {}", rule.flag, NameOf(command));
  }
}

void RequireNeed(const Request& own, Need need, std::string_view what) {
  for (const Rule& rule : kRules) {
    if (rule.need == need && own.has_flag(rule.flag))
      BadInput({}, "{} has no effect without {}", rule.flag, what);
  }
}

void RequireComparison(const Request& own, const Request& whole) {
  if (CommandOf(whole) != kRun) return;
  if (!whole.compares())
    RequireNeed(own, Need::kComparison, "--expected, --reference or --reference-module");
  if (!whole.compare.reference) RequireNeed(own, Need::kReference, "--reference");
}

}  // namespace

void RequireFlagsFit(const Flags& flags) {
  const Request& request = flags.request;
  if (!flags.answer.empty()) return RequireAllowed(request, kAnswer);
  if (flags.tests_itself) return RequireAllowed(request, kSelfTest);
  RequireAllowed(request, CommandOf(request));
  if (flags.checks) return RequireAllowed(request, flags.updates_goldens ? kUpdate : kCheck);
  RequireNeed(request, Need::kSuite, "--check or --update-goldens");
  RequireComparison(request, request);
}

void RequireFlagsFit(const Request& own, const Request& whole, bool may_compare_nothing) {
  if (own.forks())
    BadInput({}, "{} does not go with {}", own.isolates ? "--isolate" : "--reduce", NameOf(kCheck));
  RequireAllowed(own, CommandOf(whole));
  if (!may_compare_nothing) RequireComparison(own, whole);
}

}  // namespace hlorun
