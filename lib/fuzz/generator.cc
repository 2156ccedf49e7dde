#include "fuzz/generator.h"

#include "fuzz/scope.h"
#include "ir/on_devices.h"
#include "ir/rewrite.h"

namespace hlorun::fuzz {

Sample Generate(uint64_t seed, const Flavour& flavour) {
  Dice dice(seed, flavour.is_portable, flavour.is_large);
  Sample sample{std::make_unique<Module>()};
  sample.module->name = fmt::format("seed_{}", seed);
  Computation& entry = *(sample.module->entry = sample.module->AddComputation("main"));
  Instruction origin(Op::kTuple, {}, {}, NoAttrs());
  origin.name = "v";
  Builder b(entry, origin);
  // Only large arrays are shared among threads, or cut into panels.
  const int64_t most_elements = flavour.is_large ? dice.Of({100'000, 250'000, 1'000'000})
                                : dice.OneIn(25) ? 50000
                                : dice.OneIn(2)  ? 2000
                                                 : 100;
  Scope s(dice, b, most_elements, 0, &sample.arguments);
  ModuleConfig& config = sample.module->config;
  s.communicates = flavour.has_devices;
  while (flavour.has_devices && config.device_count() == 1) {
    config.replica_count = dice.Between(1, 3);
    config.partition_count = dice.OneIn(30) && s.most_elements <= 100 ? 35 : dice.Between(1, 4);
  }
  s.Any();
  s.Grow(dice.Between(1, 9));

  Operands results = {s.arrays().back()};
  for (int64_t more = dice.Below(3); more > 0; --more) results.push_back(dice.Of(s.arrays()));
  if (Value large = !flavour.has_devices && dice.OneIn(6) ? dice.Of(LargeMakers())(s) : nullptr)
    results = Join(std::move(results), b.Elements(large), Operands{s.arrays().back()});
  const bool takes_rare_ops = !flavour.has_devices && !flavour.is_portable;
  if (Value rare = takes_rare_ops && dice.OneIn(4) ? dice.Of(RareMakers())(s) : nullptr)
    results = Join(std::move(results), b.Elements(rare));
  sample.exact_results = std::ssize(results);
  if (dice.OneIn(6)) results.push_back(MakeApproximate(s));
  if (takes_rare_ops && dice.OneIn(10)) results.push_back(dice.Of(NumericalMakers())(s));
  entry.root = b.Tuple(results);
  for (Computation* computation : sample.module->Computations())
    RemoveDeadInstructions(*computation);
  sample.module->RemoveUncalledComputations();
  for (Literal& argument : sample.arguments) {
    if (flavour.has_devices)
      argument = dice.Values(Stacked(argument.shape(), config.device_count()));
  }
  return sample;
}

}  // namespace hlorun::fuzz
