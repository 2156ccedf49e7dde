#include "harness/compare/noise.h"

#include <random>

#include "harness/compare/perturbation.h"
#include "support/progress.h"
#include "support/stopwatch.h"

namespace hlorun {
namespace {

// Odd and even ones take turns, since that decides how factors are cut.
uint32_t SeedOf(int64_t number, bool is_loud) {
  std::mt19937 random(2 * number + (is_loud ? 1 : 0));
  return (random() & ~uint32_t{1}) | (number % 2);
}

}  // namespace

Experiment Noise::OnCpu(const Experiment& experiment) {
  Experiment cpu{Backend::kCpu,
                 {DefaultPasses(Backend::kCpu), experiment.options.code, experiment.options.calls},
                 {},
                 experiment.devices};
  cpu.options.code.notes = nullptr;
  cpu.options.code.reuses_buffers = true;
  return cpu;
}

Noise::Noise(const Experiment& experiment, const Module& module, const Arguments& arguments,
             bool allows_tf32)
    : experiment_(experiment),
      module_(module),
      arguments_(arguments),
      allows_tf32_(allows_tf32),
      cpu_(OnCpu(experiment)),
      plain_(InCommonOps(module, cpu_.pass_context())),
      lineages_(LineagesOf(*plain_, allows_tf32)) {
  constexpr double kUsualRuns = 6;
  cpu_.options.code.executions = kUsualRuns;
  lineages_.resize(module.entry->root->shape.LeafCount());
}

Lineage Noise::LineageOf(int64_t array) const {
  return array < std::ssize(lineages_) ? lineages_[array]
                                       : Lineage{.is_rounded = true, .may_jump = true};
}

std::vector<Literal> Noise::RunOnce(int64_t number, bool is_loud) {
  if (!run_) {
    program_ = Compile(Perturbed(*plain_, allows_tf32_), cpu_.device(), cpu_.options);
    run_ = program_->NewRun(cpu_.device());
  }
  const auto u32 = [](uint64_t value) { return Literal::Filled(Shape(Type::kU32), {value}); };
  HostState host = experiment_.host;
  const Literal result =
      run_->Evaluate(Join(PadArguments(module_.entry->ParameterShapes(), arguments_),
                          Arguments{u32(SeedOf(number, is_loud)), u32(is_loud ? kLoudScale : 1)}),
                     host);
  const Shape& shape = module_.entry->root->shape;
  const bool has_sizes = result.shape().LeafCount() > shape.LeafCount();
  return Join((has_sizes ? TrimResult(shape, result) : result).Leaves(),
              Literal::LeavesOf(host.outfeed));
}

void Noise::Measure(const Dims& arrays, Effort effort) {
  const Progress::Task task("measuring the rounding noise");
  Stopwatch stopwatch;
  for (const bool is_loud : {false, true}) {
    const auto kept = [&](int64_t array) -> std::vector<Literal>& {
      return is_loud ? samples_[array].loud : samples_[array].ordinary;
    };
    for (int64_t number = 0; number < (is_loud ? effort.loud : effort.ordinary); ++number) {
      std::vector<Literal> leaves;
      for (const int64_t array : arrays) {
        if (std::ssize(kept(array)) > number) continue;
        if (leaves.empty()) leaves = RunOnce(number, is_loud);
        kept(array).push_back(array < std::ssize(leaves) ? leaves[array] : Literal());
      }
    }
  }
  stopwatch.Lap(fmt::format("measuring the noise, up to {} runs", effort.ordinary + effort.loud));
}

Samples Noise::SamplesOf(int64_t array, const Dims& dims, Effort effort) const {
  const auto first = [&](const std::vector<Literal>& runs, int64_t count) {
    std::vector<Literal> alike(runs.begin(), runs.begin() + count);
    std::erase_if(
        alike, [&](const Literal& run) { return !run.shape().is_array() || run.dims() != dims; });
    return alike;
  };
  const Samples& all = samples_.at(array);
  return {first(all.ordinary, effort.ordinary), first(all.loud, effort.loud)};
}

}  // namespace hlorun
