#include "harness/compare/noise.h"

#include <random>

#include "harness/compare/perturbation.h"
#include "ir/patterns.h"
#include "support/progress.h"
#include "support/stopwatch.h"

namespace hlorun {
namespace {

Noise::Leaves Unmeasured(const Shape& shape) {
  Noise::Leaves leaves;
  for (const Shape* leaf : shape.Leaves())
    leaves.push_back(leaf->is_array() ? std::optional(ArrayNoise(*leaf)) : std::nullopt);
  return leaves;
}

void Add(Noise::Leaves& noise, const Literal& sample, bool is_loud) {
  const std::vector<Literal> leaves = sample.Leaves();
  if (leaves.size() != noise.size()) noise.clear();
  for (size_t i = 0; std::optional<ArrayNoise>& array : noise) {
    if (array) array->Add(leaves[i], is_loud);
    ++i;
  }
}

Noise Measured(const Experiment& experiment, const Module& module, const Arguments& arguments) {
  Experiment cpu{Backend::kCpu,
                 {DefaultPasses(Backend::kCpu), experiment.options.code, experiment.options.calls},
                 experiment.host,
                 experiment.devices};
  cpu.options.code.notes = nullptr;
  cpu.options.code.reuses_buffers = true;
  const auto program = Compile(Perturbed(module, cpu.pass_context()), cpu.device(), cpu.options);
  const auto run = program->NewRun(cpu.device());

  Noise noise{Unmeasured(module.entry->root->shape)};
  std::mt19937 seeds(arguments.size());
  for (int i = 0; i < ArrayNoise::kOrdinaryRuns + ArrayNoise::kLoudRuns; ++i) {
    const bool is_loud = i >= ArrayNoise::kOrdinaryRuns;
    const auto u32 = [](uint64_t value) { return Literal::Filled(Shape(Type::kU32), {value}); };
    run->Upload(Join(arguments, Arguments{u32(seeds()), u32(is_loud ? ArrayNoise::kLoudness : 1)}));
    HostState host = cpu.host;
    Add(noise.result, run->Download(run->Execute(host)), is_loud);
    const Literal outfeed = Literal::Tuple(host.outfeed);
    if (i == 0) noise.outfeed = Unmeasured(outfeed.shape());
    Add(noise.outfeed, outfeed, is_loud);
  }
  return noise;
}

}  // namespace

Noise Noise::Measure(const Experiment& experiment, const Module& module,
                     const Arguments& arguments) try {
  if (AnyInstruction(module, [](const Instruction& x) { return x.shape.HasBoundedDims(); }))
    return {.failure = "the module has dynamic dimensions"};
  const Progress::Task task("measuring the rounding noise");
  Stopwatch stopwatch;
  Noise noise = Measured(experiment, module, arguments);
  stopwatch.Lap("measuring the noise, in all");
  return noise;
} catch (const Error& error) {
  if (error.status() == ExitStatus::kBug) throw;
  return {.failure = error.cause()};
}

}  // namespace hlorun
