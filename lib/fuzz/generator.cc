#include "fuzz/generator.h"

#include "fuzz/scope.h"
#include "ir/rewrite.h"

namespace hlorun::fuzz {

Sample Generate(uint64_t seed, bool is_portable) {
  Dice dice(seed, is_portable);
  Sample sample{std::make_unique<Module>()};
  sample.module->name = fmt::format("seed_{}", seed);
  Computation& entry = *(sample.module->entry = sample.module->AddComputation("main"));
  Instruction origin(Op::kTuple, {}, {}, NoAttrs());
  origin.name = "v";
  Builder b(entry, origin);
  // Only large arrays are shared among threads, or cut into panels.
  Scope s(dice, b, dice.OneIn(25) ? 50000 : dice.OneIn(2) ? 2000 : 100, 0, &sample.arguments);
  s.Any();
  s.Grow(dice.Between(1, 9));

  Operands results = {s.arrays().back()};
  for (int64_t more = dice.Below(3); more > 0; --more) results.push_back(dice.Of(s.arrays()));
  if (Value large = dice.OneIn(6) ? dice.Of(LargeMakers())(s) : nullptr)
    results = Join(std::move(results), b.Elements(large), Operands{s.arrays().back()});
  sample.exact_results = std::ssize(results);
  if (dice.OneIn(6)) results.push_back(MakeApproximate(s));
  entry.root = b.Tuple(results);
  for (Computation* computation : sample.module->Computations())
    RemoveDeadInstructions(*computation);
  sample.module->RemoveUncalledComputations();
  return sample;
}

}  // namespace hlorun::fuzz
