// A candidate is the part of the entry that one instruction needs, cut off wherever a value becomes
// a parameter that holds what the interpreter computed for it. So one interpretation gives every
// candidate both its inputs and its right answer.
#include "harness/triage/reducer.h"

#include <absl/container/flat_hash_map.h>

#include "harness/compare/judge.h"
#include "harness/isolation.h"
#include "harness/triage/interesting_command.h"
#include "harness/triage/shrinking.h"
#include "ir/builder.h"
#include "ir/patterns.h"
#include "ir/printing/module_printer.h"
#include "support/progress.h"
#include "support/stopwatch.h"

namespace hlorun {
namespace {

void WriteCase(const Reduction& reduction, const Candidate& candidate, const std::string& path) {
  ReducedCase{path, reduction.destination.source}.Write(reduction.flags, candidate.arguments,
                                                        ToString(*candidate.module));
}

int64_t SizeOf(const Module& module) {
  int64_t size = 0;
  for (const Computation* computation : module.Computations()) size += computation->size();
  return size;
}

JobResult Compared(const Reduction& reduction, const Candidate& candidate) {
  const auto& [module, arguments, answer] = candidate;
  const Literal actual = reduction.experiment.Run(*module, arguments);
  const bool is_known = answer && reduction.reference.backend == Backend::kInterpreter;
  const Literal expected = is_known ? *answer : reduction.reference.Run(*module, arguments);
  const bool agrees =
      Judge(reduction.tolerance, reduction.experiment, *module, arguments).Agree(actual, expected);
  return {.status = agrees ? ExitStatus::kOk : ExitStatus::kMismatch};
}

// 0 for a candidate that does not fail.
ExitStatus FailureOf(const Reduction& reduction, const Candidate& candidate,
                     double timeout_seconds) {
  if (reduction.interesting.empty())
    return RunIsolated(
               timeout_seconds, [&] { return Compared(reduction, candidate); },
               reduction.experiment.backend.is_plugin() || reduction.reference.backend.is_plugin())
        .status;
  const auto write = [&](const std::string& path) { WriteCase(reduction, candidate, path); };
  return IsInteresting(reduction.interesting, timeout_seconds, write) ? ExitStatus::kMismatch
                                                                      : ExitStatus::kOk;
}

class Reducer {
 public:
  Reducer(const Reduction& reduction, Candidate whole, ExitStatus failure, double timeout_seconds)
      : reduction_(reduction),
        best_(std::move(whole)),
        failure_(failure),
        timeout_seconds_(timeout_seconds) {}

  Candidate Run() && {
    const auto keep = [&](Candidate candidate) {
      return Ends(candidate) && Keep(std::move(candidate));
    };
    for (bool shrank = true; shrank;) {
      DropInstructions();
      shrank = TryOneCallee(best_, reduction_.reference, keep);
      while (!shrank && TrySimplerBodies(best_, keep)) {
      }
      const bool had_arrays = !shrank && TrySmallerArrays(best_, keep);
      while (had_arrays && TrySmallerArrays(best_, keep)) {
      }
      shrank = shrank || had_arrays;
    }
    return std::move(best_);
  }

 private:
  void DropInstructions() {
    for (const char* pass :
         {"dce", "call-inliner", "defuser", "while-unroller", "tuple-simplifier", "dce"}) {
      Candidate flatter{best_.module->Clone(), best_.arguments};
      RunPasses(PassesNamed({pass}), *flatter.module, reduction_.experiment.pass_context());
      if (ToString(*flatter.module) != ToString(*best_.module)) Keep(std::move(flatter));
    }
    source_ = best_.module->Clone();
    absl::flat_hash_map<const Instruction*, Literal> seen;
    reduction_.reference.Observe(
        *source_, best_.arguments,
        [&](const Instruction& x, auto, const Literal& value, const auto&) { seen[&x] = value; });
    values_.clear();
    for (const Instruction* x : source_->entry->instructions()) values_.push_back(seen.at(x));
    root_ = source_->entry->root->id;
    is_cut_.assign(values_.size(), false);
    for (bool shrank = true; shrank;) shrank = MoveRoot() + Cut() > 0;
  }

  // The interpreter will follow whatever is kept, and a changed loop may never end.
  bool Ends(const Candidate& candidate) const {
    const auto interpret = [&] {
      reduction_.reference.Observe(*candidate.module->Clone(), candidate.arguments, nullptr);
      return JobResult();
    };
    return !AnyInstruction(*candidate.module, [](const Instruction& x) {
      return x.Is(Op::kWhile);
    }) || RunIsolated(timeout_seconds_, interpret).status == ExitStatus::kOk;
  }

  bool Keep(Candidate candidate) {
    progress_.Show(fmt::format("reducing: {} instructions left, candidate {}",
                               SizeOf(*best_.module), ++tried_));
    if (FailureOf(reduction_, candidate, timeout_seconds_) != failure_) return false;
    best_ = std::move(candidate);
    return true;
  }

  const Instruction& At(int64_t id) const { return *source_->entry->at(id); }

  // Ascending, with those that are cut.
  Dims Needed(int64_t root, const std::vector<bool>& is_cut) const {
    std::vector<bool> is_needed(values_.size());
    Dims needed;
    is_needed[root] = true;
    for (int64_t id = root; id >= 0; --id) {
      if (!is_needed[id]) continue;
      needed.push_back(id);
      for (const Instruction* operand : is_cut[id] ? Operands() : At(id).operands)
        is_needed[operand->id] = true;
    }
    std::ranges::reverse(needed);
    return needed;
  }

  // Those that still compute something, but for the root.
  Dims Computed() const {
    Dims ids = Needed(root_, is_cut_);
    const auto is_settled = [&](int64_t id) {
      return id == root_ || is_cut_[id] || At(id).operands.empty() ||
             At(id).shape.AnyPart(std::mem_fn(&Shape::is_token));
    };
    ids.erase(std::remove_if(ids.begin(), ids.end(), is_settled), ids.end());
    return ids;
  }

  bool Try(int64_t root, const std::vector<bool>& is_cut) {
    Module borrowing;  // its callees are still the source's, until it is cloned
    borrowing.name = "reduced";
    Computation& entry = *(borrowing.entry = borrowing.AddComputation("main"));
    Arguments arguments;
    Operands copies(values_.size());
    for (const int64_t id : Needed(root, is_cut)) {
      Builder b(entry, At(id));
      Operands operands;
      for (const Instruction* operand : At(id).operands) operands.push_back(copies[operand->id]);
      const bool is_given = is_cut[id] || At(id).Is(Op::kParameter);
      entry.root = copies[id] =
          is_given ? b.Parameter(std::ssize(arguments), At(id).shape) : b.Clone(At(id), operands);
      if (is_given) arguments.push_back(values_[id]);
    }
    if (!Keep({borrowing.Clone(), arguments, values_[root]})) return false;
    std::tie(root_, is_cut_) = std::pair(root, is_cut);
    return true;
  }

  // Far back first, and in the end to one of its operands.
  int MoveRoot() {
    int moves = 0;
    for (int64_t distance = std::ssize(Computed()) / 2; distance > 0; distance /= 2) {
      for (Dims ids = Computed();
           distance <= std::ssize(ids) && Try(ids[ids.size() - distance], is_cut_);
           ids = Computed())
        ++moves;
    }
    const Dims ids = Computed();
    return moves + std::ranges::any_of(At(root_).operands, [&](const Instruction* x) {
             return Contains(ids, x->id) && Try(x->id, is_cut_);
           });
  }

  int Cut() {
    int cuts = 0;
    for (int64_t size = std::ssize(Computed()); size > 0; size /= 2) {
      const Dims ids = Computed();
      // Every cut between the fault and the root is in vain, so small ones wait until the root is
      // near.
      if (constexpr int64_t kMostTries = 16; std::ssize(ids) > kMostTries * size && MoveRoot() > 0)
        return cuts + 1;
      for (int64_t end = std::ssize(ids); end > 0; end -= size) {
        std::vector<bool> wider = is_cut_;
        for (int64_t i = std::max<int64_t>(end - size, 0); i < end; ++i) wider[ids[i]] = true;
        const auto changes = [&](int64_t id) { return wider[id] && !is_cut_[id]; };
        if (std::ranges::any_of(Computed(), changes)) cuts += Try(root_, wider) ? 1 : 0;
      }
    }
    return cuts;
  }

  const Reduction& reduction_;
  Candidate best_;
  ExitStatus failure_;
  double timeout_seconds_;
  Progress progress_;
  int64_t tried_ = 0;
  std::unique_ptr<Module> source_;
  std::vector<Literal> values_;  // by instruction of its entry
  int64_t root_ = 0;
  std::vector<bool> is_cut_;
};

}  // namespace

Candidate Smallest(const Reduction& reduction, const Module& module, const Arguments& arguments) {
  Candidate whole{module.Clone(), arguments};
  const Stopwatch stopwatch;
  const ExitStatus failure = FailureOf(reduction, whole, reduction.timeout_seconds);
  // A candidate that hangs must not stop the search.
  constexpr double kSlack = 10;
  const double timeout_seconds = reduction.timeout_seconds > 0
                                     ? reduction.timeout_seconds
                                     : kSlack * (1 + stopwatch.milliseconds() / 1000);
  if (failure == ExitStatus::kOk) {
    BadInput({}, "there is nothing to reduce: {}",
             reduction.interesting.empty()
                 ? "the module agrees with the reference"
                 : "the command does not give status 0 for the whole module, or not in time");
  }
  return Reducer(reduction, std::move(whole), failure, timeout_seconds).Run();
}

std::string Reduce(const Reduction& reduction, const Module& module, const Arguments& arguments) {
  const Candidate small = Smallest(reduction, module, arguments);
  WriteCase(reduction, small, reduction.destination.path);
  return fmt::format("reduced from {} to {} instructions, in {}", SizeOf(module),
                     SizeOf(*small.module), reduction.destination.path);
}

}  // namespace hlorun
