// Keeps the best so far in order, and passes over a whole vector if none of it belongs there.
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/kernel/sorting.h"

namespace hlorun::codegen::cpu {

void AddTopK(Routine& routine, const Computation& fused, const Target& target) {
  Pool& pool = *routine.pool;
  KernelBuilder kernel(pool);
  SortedLines lines(pool, fused);
  const Expr line = kernel.Tasks(lines.count());
  const TopKAttrs& attrs = fused.root->attrs<TopKAttrs>();
  const int64_t k = attrs.k, length = lines.length(),
                lanes = LanesOf(target, ValueRep(fused.root->operand(0)->type()));
  const auto beats = [&](const Element& a, const Element& b) {
    return Compare({attrs.largest ? Direction::kGt : Direction::kLt, Ordering::kTotal}, a, b);
  };
  const auto input = [&](Expr i) { return lines.Input(line, i)[0]; };
  const auto kept = [&](int64_t result, Expr rank) {
    return lines.ReadOutput(kernel, result, line, rank);
  };
  // Puts element i at `rank` or above, moving down those that it beats.
  const auto insert = [&](Expr i, Expr rank) {
    const auto rises_from = [&](Expr from) {
      return (from > 0) & beats(input(i), kept(0, Max(from - 1, 0)));
    };
    const Exprs found = kernel.While(
        k, {rank, rises_from(rank)}, [](const Exprs& state) { return state[1]; },
        [&](const Exprs& state) {
          const Expr above = state[0] - 1;
          lines.StoreOutput(kernel, line, state[0], {kept(0, above), kept(1, above)});
          return Exprs{above, rises_from(above)};
        });
    lines.StoreOutput(kernel, line, found[0], {input(i), {Type::kS32, Convert(i, Rep::kS32)}});
  };

  const Expr last = pool.Index(k - 1);
  kernel.For(k, [&](Expr i) { insert(i, i); });
  kernel.For(CeilDiv(length - k, lanes), [&](Expr block) {
    const Expr first = block * lanes + k;
    kernel.If(AnyLane(beats(input(first + pool.Lane(lanes)), kept(0, last))), [&] {
      kernel.For(first, Min(first + lanes, length), [&](Expr i) {
        kernel.If(beats(input(i), kept(0, last)), [&] { insert(i, last); });
      });
    });
  });
  kernel.NameSchedule("top-k");
  routine.kernels.push_back(
      std::move(kernel).Finish(static_cast<double>(lines.count() * (length + 100 * k))));
}

}  // namespace hlorun::codegen::cpu
