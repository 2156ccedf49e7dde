// An element of a short line goes to the place that the count of keys before it gives. That is
// quadratic work, but all of it in vectors and none of it in branches.
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/sorting.h"

namespace hlorun::codegen::cpu {
namespace {

// Vector units compare signed numbers, and a rank must fit in a key's lane.
Expr InSignedOrder(Expr key) {
  const int bits = BitWidth(key->rep);
  if (bits < 32) return Convert(key, Rep::kS32);
  return Bitcast(key ^ (uint64_t{1} << (bits - 1)), IntegerRep(bits, true));
}

// For the keys at `start` and the next lanes. Of two equal keys the earlier stays first.
Expr RanksOf(KernelBuilder& kernel, Expr keys, int64_t length, Expr start, int64_t lanes) {
  Pool& pool = kernel.pool();
  const Expr now = kernel.Now(), positions = start + pool.Lane(lanes);
  const Expr own = LoadAfter(now, keys, positions), end = Min(start + lanes, length);
  Expr ranks = Spread(Like(keys, 0), lanes);
  const auto count = [&](Expr from, Expr to, const auto& is_before) {
    ranks = kernel.Fold(from, to, {ranks}, [&](Expr i, const Exprs& so_far) {
      return Exprs{so_far[0] + Convert(is_before(LoadAfter(now, keys, i), i), keys->rep)};
    })[0];
  };
  count(pool.Index(0), start, [&](Expr key, Expr) { return key <= own; });
  count(start, end, [&](Expr key, Expr i) {
    return (key < own) |
           (Equal(key, own) & (Convert(i, keys->rep) < Convert(positions, keys->rep)));
  });
  count(end, pool.Index(length), [&](Expr key, Expr) { return key < own; });
  return ranks;
}

}  // namespace

bool AddRankSort(Routine& routine, const Computation& fused, const Target& target) {
  Pool& pool = *routine.pool;
  KernelBuilder kernel(pool);
  SortedLines lines(pool, fused);
  const Expr line = kernel.Tasks(lines.count());
  const int64_t length = lines.length();
  const Expr sample = lines.Key(line, pool.Index(0));
  if (!sample) return false;
  const int64_t lanes = std::min(LanesOf(target, sample->rep), CeilPowerOfTwo(length)),
                vectors = CeilDiv(length, lanes);
  if (vectors > target.most_ranked_vectors * ByteWidth(sample->rep)) return false;

  const Rep rep = InSignedOrder(sample)->rep;
  const Expr keys = kernel.Scratch(rep, vectors * lanes),
             ranks = kernel.Scratch(rep, vectors * lanes);
  kernel.For(length, [&](Expr i) { kernel.Store(keys, i, InSignedOrder(lines.Key(line, i))); });
  kernel.For(vectors, [&](Expr vector) {
    const Expr start = vector * lanes;
    kernel.Store(ranks, start + pool.Lane(lanes), RanksOf(kernel, keys, length, start, lanes));
  });
  kernel.For(length, [&](Expr i) {
    lines.StoreOutput(kernel, line, Convert(kernel.Read(ranks, i), Rep::kIndex),
                      lines.Input(line, i));
  });
  kernel.NameSchedule("rank-sort");
  routine.kernels.push_back(
      std::move(kernel).Finish(static_cast<double>(lines.count() * length * (10 + vectors))));
  return true;
}

}  // namespace hlorun::codegen::cpu
