// Keys are sorted a byte at a time along with their positions, and the operands are then read in
// that order.
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/sorting.h"

namespace hlorun::codegen::cpu {
namespace {

constexpr int kDigitBits = 8;
constexpr int64_t kDigitValues = 1 << kDigitBits;

// Turns the count of each digit into the place of its first key.
void CountsToPlaces(KernelBuilder& kernel, Expr counts, Expr first) {
  kernel.Fold(kDigitValues, {Like(counts, 0)}, [&](Expr digit, const Exprs& before) {
    const Expr count = kernel.Read(counts, first + digit);
    kernel.Store(counts, first + digit, before[0]);
    return Exprs{before[0] + count};
  });
}

Expr PostIncrement(KernelBuilder& kernel, Expr counts, Expr index) {
  const Expr count = kernel.Read(counts, index);
  kernel.Store(counts, index, count + 1);
  return Convert(count, Rep::kIndex);
}

}  // namespace

bool AddRadixSort(Routine& routine, const Computation& fused) {
  KernelBuilder kernel(*routine.pool);
  SortedLines lines(*routine.pool, fused);
  const Expr line = kernel.Tasks(lines.count());
  const int64_t length = lines.length();
  const Expr sample = lines.Key(line, routine.pool->Index(0));
  if (!sample || length > INT32_MAX) return false;

  const int64_t digits = BitWidth(sample->rep) / kDigitBits;
  const Expr keys = kernel.Scratch(sample->rep, 2 * length),
             positions = kernel.Scratch(Rep::kU32, 2 * length);
  const Expr counts = kernel.Scratch(Rep::kU32, digits * kDigitValues);
  const auto counter_of = [&](Expr key, Expr digit) {
    return digit * kDigitValues +
           Convert(Convert(key >> Convert(digit * kDigitBits, key->rep), Rep::kU8), Rep::kIndex);
  };

  kernel.For(digits * kDigitValues, [&](Expr i) { kernel.Store(counts, i, Like(counts, 0)); });
  kernel.For(length, [&](Expr i) {
    const Expr key = lines.Key(line, i);
    kernel.Store({{keys, i, key}, {positions, i, Convert(i, Rep::kU32)}}, 1);
    for (int64_t digit = 0; digit < digits; ++digit)
      PostIncrement(kernel, counts, counter_of(key, routine.pool->Index(digit)));
  });
  kernel.For(digits, [&](Expr digit) {
    const Expr from = Mod(digit, 2) * length, to = -from + length;
    CountsToPlaces(kernel, counts, digit * kDigitValues);
    kernel.For(length, [&](Expr i) {
      const Expr key = kernel.Read(keys, from + i), position = kernel.Read(positions, from + i);
      const Expr place = to + PostIncrement(kernel, counts, counter_of(key, digit));
      kernel.Store({{keys, place, key}, {positions, place, position}}, 1);
    });
  });
  kernel.For(length, [&](Expr i) {
    lines.StoreOutput(
        kernel, line, i,
        lines.Input(line, Convert(kernel.Read(positions, i + digits % 2 * length), Rep::kIndex)));
  });
  kernel.NameSchedule("radix-sort");
  routine.kernels.push_back(
      std::move(kernel).Finish(static_cast<double>(lines.count() * length * (10 + 5 * digits))));
  return true;
}

}  // namespace hlorun::codegen::cpu
