// A comparator of the form key(a) < key(b), with an integer key, is a strict weak order, so any
// stable sort gives the same result. That covers every total-order comparison of floats. The keys
// are sorted a byte at a time along with their positions, and the operands are then read in that
// order.
#include "codegen/cpu/schedules.h"
#include "codegen/index.h"
#include "codegen/sorting.h"

namespace hlorun::codegen::cpu {
namespace {

constexpr int kDigitBits = 8;
constexpr int64_t kDigitValues = 1 << kDigitBits;
constexpr int64_t kShortestLine = 48;

Elements Interleaved(const Elements& a, const Elements& b) {
  Elements pairs;
  for (size_t i = 0; i < a.size(); ++i) pairs.insert(pairs.end(), {a[i], b[i]});
  return pairs;
}

// An unsigned key of the element at `position` that ascends in the sorted line, if there is one.
Expr KeyAt(SortedLine& line, const Computation& comparator, Expr position) {
  Pool& pool = *position->pool;
  const Expr a = Axis::Make(pool, line.length()).variable,
             b = Axis::Make(pool, line.length()).variable;
  const Expr is_before =
      Apply(pool, comparator, Interleaved(line.Input(a), line.Input(b)))[0].value;
  if (!is_before->Is(Code::kLess) || IsFloat(is_before->operands[0]->rep)) return {};
  const bool descends = DependsOn(is_before->operands[0], b);
  const Expr key_of_a = is_before->operands[descends ? 1 : 0],
             key_of_b = is_before->operands[descends ? 0 : 1];
  if (DependsOn(key_of_a, b) || Substitution().With(a, b)(key_of_a) != key_of_b) return {};

  const int bits = BitWidth(key_of_a->rep);
  Expr key = Bitcast(Substitution().With(a, position)(key_of_a), IntegerRep(bits, false));
  if (IsSigned(key_of_a->rep)) key = key ^ (uint64_t{1} << (bits - 1));
  return descends ? ~key : key;
}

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
  SortedLine line(kernel, fused);
  const Computation& comparator = *fused.root->called[0];
  const int64_t length = line.length();
  const Expr sample = KeyAt(line, comparator, routine.pool->Index(0));
  if (!sample || length < kShortestLine || length > INT32_MAX) return false;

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
    const Expr key = KeyAt(line, comparator, i);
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
    line.StoreOutput(
        i, line.Input(Convert(kernel.Read(positions, i + digits % 2 * length), Rep::kIndex)));
  });
  routine.kernels.push_back(std::move(kernel).Finish(
      static_cast<double>(line.line_count() * length * (10 + 5 * digits))));
  return true;
}

}  // namespace hlorun::codegen::cpu
