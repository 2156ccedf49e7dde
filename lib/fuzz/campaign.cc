#include "fuzz/campaign.h"

#include <absl/container/flat_hash_map.h>

#include "formats/reading/text_forms.h"
#include "fuzz/generator.h"
#include "harness/compare/judge.h"
#include "harness/isolation.h"
#include "harness/triage/lone_instructions.h"
#include "harness/triage/open_results.h"
#include "harness/triage/reducer.h"
#include "ir/patterns.h"
#include "ir/printing/module_printer.h"
#include "ir/rewrite.h"
#include "support/stopwatch.h"

namespace hlorun::fuzz {
namespace {

constexpr double kSecondsPerSample = 20;
constexpr uint64_t kSeedsPerRound = 20;

using TypedOp = std::pair<Op, Type>;
TypedOp TypedOpOf(const Instruction& x) { return {x.op, TypeWorkedOn(x)}; }

// The instruction that a reduced module is about: the last of its entry that computes, rather than
// moves values.
const Instruction& CulpritOf(const Module& module) {
  const auto rank = [](const Instruction& x) {
    if (x.Has(kAliases) || x.Is(Op::kParameter) || x.Is(Op::kConstant)) return 0;
    return x.Has(kView) || x.Is(Op::kIota) || x.Is(Op::kConvert) ? 1 : 2;
  };
  const Instruction* culprit = module.entry->root;
  for (const Instruction* x : module.entry->instructions()) {
    if (rank(*x) >= rank(*culprit)) culprit = x;
  }
  return *culprit;
}

class Campaigner {
 public:
  explicit Campaigner(const Campaign& campaign)
      : campaign_(campaign),
        experiment_{
            campaign.backend,
            {DefaultPasses(campaign.backend), {.uses_cache = false}},
            {},
            std::make_shared<Devices>(DeviceOptions{.plugin_options = campaign.plugin_options})},
        reference_(experiment_.AsReference(Backend::kInterpreter)) {}

  bool Run() && {
    const JobResult opening = RunIsolated(kSecondsPerSample, [&] {
      experiment_.device();
      return JobResult();
    });
    if (opening.status != ExitStatus::kOk) throw std::runtime_error(opening.messages);
    const Stopwatch clock;
    const auto has_time = [&] {
      return campaign_.seconds == 0 || clock.milliseconds() < 1000 * campaign_.seconds;
    };
    uint64_t done = 0;
    while (done < campaign_.count && has_time()) {
      const uint64_t first = campaign_.first + done,
                     count = std::min(kSeedsPerRound, campaign_.count - done);
      std::vector<std::pair<uint64_t, JobResult>> failed;
      RunIsolated(
          count,
          {.timeout_seconds = kSecondsPerSample,
           .keeps_processes = true,
           .spoils_process = ExitStatus::kMachine,
           .is_quiet = true},
          [&](size_t i) { return Try(SampleOf(first + i)); },
          [&](size_t i, const JobResult& result) {
            if (result.status != ExitStatus::kOk) failed.emplace_back(first + i, result);
          });
      const size_t known = known_.size();
      for (const auto& [seed, failure] : failed) Investigate(seed, failure, known_.size() > known);
      done += count;
    }
    fmt::print("seeds {} to {}: {} findings\n", campaign_.first, campaign_.first + done - 1,
               findings_.size());
    for (const auto& [name, finding] : findings_)
      fmt::print("  {}, in {}: {} seeds from {} on\n", name, fmt::join(finding.types, " "),
                 finding.count, finding.first_seed);
    return std::ranges::all_of(
        findings_, [](const auto& entry) { return entry.first.starts_with("refused"); });
  }

 private:
  struct Finding {
    uint64_t first_seed;
    int64_t count = 0;
    std::set<std::string_view> types;
  };

  bool IsKnown(const Instruction& x) const {
    return known_.contains(TypedOpOf(x)) ||
           std::ranges::any_of(x.called, [&](const Computation* callee) {
             return std::ranges::any_of(callee->instructions(),
                                        [&](const Instruction* y) { return IsKnown(*y); });
           });
  }

  // What is known to fail, or may have several results, becomes a parameter with the interpreter's
  // value.
  Candidate SampleOf(uint64_t seed) const {
    auto [module, arguments, exact_results] = Generate(seed, {.is_portable = true});
    absl::flat_hash_map<const Instruction*, Literal> values;
    bool is_open = false;  // something since the last instruction of the entry
    reference_.Observe(*module, arguments,
                       [&, &entry = module->entry](const Instruction& x, auto operands,
                                                   const Literal& value, const auto&) {
                         is_open = is_open || !WhatIsLeftOpen(x, operands, value).empty();
                         if (x.id >= entry->size() || entry->at(x.id) != &x) return;
                         if ((std::exchange(is_open, false) || IsKnown(x)) &&
                             !x.Is(Op::kParameter) && &x != entry->root)
                           values[&x] = value.Clone();
                       });
    Rewrite(*module->entry, [&, &given = arguments](Builder& b, Instruction& x) -> Instruction* {
      if (!values.contains(&x)) return nullptr;
      given.push_back(values.extract(&x).mapped());
      return b.Parameter(std::ssize(given) - 1, x.shape);
    });
    return {module->Clone(), arguments};
  }

  JobResult Try(const Candidate& sample) const {
    const auto& [module, arguments, answer] = sample;
    const Literal actual = experiment_.Run(*module, arguments);
    const std::string mismatch = Judge({}, experiment_, *module, arguments)
                                     .Compare(actual, reference_.Run(*module, arguments))
                                     .mismatch;
    return {.status = mismatch.empty() ? ExitStatus::kOk : ExitStatus::kMismatch,
            .messages = mismatch};
  }
  JobResult TryApart(const Candidate& sample) const {
    return RunIsolated(kSecondsPerSample, [&] { return Try(sample); }, /*is_quiet=*/true);
  }

  void NoteIntermittent(uint64_t seed, const JobResult& failure) {
    Finding& finding = findings_.try_emplace("fails only now and then", seed).first->second;
    finding.types.insert("any type");
    if (finding.count++ == 0)
      fmt::print("seed {} fails only now and then\n{}\n", seed, failure.messages);
  }

  // It `may_be_explained` by an earlier finding of its round, whose op the sample now lacks.
  void Investigate(uint64_t seed, const JobResult& failure, bool may_be_explained) {
    const Candidate sample = SampleOf(seed);
    if (TryApart(sample).status == ExitStatus::kOk) {
      if (!may_be_explained) NoteIntermittent(seed, failure);
      return;
    }
    Candidate small;
    JobResult result;
    CatchFailures(result, [&] {
      small = Smallest({.experiment = experiment_,
                        .reference = reference_,
                        .timeout_seconds = kSecondsPerSample},
                       *sample.module, sample.arguments);
      result = TryApart(small);
    });
    if (!small.module || result.status == ExitStatus::kOk) return NoteIntermittent(seed, failure);
    const Instruction& culprit = CulpritOf(*small.module);
    known_.insert(TypedOpOf(culprit));
    const std::string name =
        fmt::format("{} {}", kOutcomes[OutcomeOf(result.status)], Name(culprit.op));
    Finding& finding = findings_.try_emplace(name, seed).first->second;
    finding.types.insert(Name(TypeWorkedOn(culprit)));
    if (finding.count++ > 0) return;
    const std::string text = ToString(*small.module);
    fmt::print("seed {}: {}\n{}{}\n", seed, name, result.messages, text);
    std::fflush(stdout);
    if (campaign_.folder.empty()) return;
    ReducedCase{fmt::format("{}/{}-{}.hlo", campaign_.folder, AsName(name), seed), "-"}.Write(
        {"--backend=" + Name(campaign_.backend), "--reference=interpreter"}, small.arguments, text);
  }

  const Campaign& campaign_;
  const Experiment experiment_, reference_;
  std::set<TypedOp> known_;
  std::map<std::string, Finding> findings_;
};

}  // namespace

bool RunCampaign(const Campaign& campaign) { return Campaigner(campaign).Run(); }

}  // namespace hlorun::fuzz
