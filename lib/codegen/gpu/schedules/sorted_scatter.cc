// The updates are sorted by their place, and cut into chunks. A thread applies the runs that start
// in its chunk, and follows the last one through the next chunk, so a run no longer than a chunk
// gets the bits of a plain loop. What a long run has in later chunks is combined, one total a
// chunk, and those totals are the updates of the next level. A combiner that is not associative has
// no levels: the thread follows its run to the end.
#include "codegen/gpu/schedules/sorted_scatter.h"

#include <bit>

#include "codegen/gpu/schedules/associativity.h"
#include "codegen/gpu/schedules/stable_sort.h"
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/evaluator.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::gpu {
namespace {

constexpr int64_t kChunk = 32;

class SortedScatter {
 public:
  SortedScatter(Routine& routine, const Formula& formula, const Instruction& scatter)
      : routine_(routine), pool_(*routine.pool), formula_(formula), scatter_(scatter) {
    const Expr index = formula.writes[0].index;
    for (const Axis& axis : formula.axes) {
      const bool is_in_slice = axis.role == Role::kParallel && StrideAlong(index, axis.variable) &&
                               !DependsOn(formula.condition, axis.variable);
      (is_in_slice ? slice_ : entries_).push_back(axis);
    }
  }

  int64_t entry_count() const { return Product(ExtentsOf(entries_)); }

  void Add(Sorter sorter) {
    const auto [keys, origins] =
        AddStableSort(routine_, sorter,
                      {1, entry_count(),
                       static_cast<int>(std::bit_width(static_cast<uint64_t>(Nowhere()->bits())))},
                      [&](Expr, Expr entry) { return KeyOf(entry); });
    const bool has_levels = IsAssociative(*scatter_.called[0]);
    for (std::optional level = Level{entry_count(), keys, origins}; level;) {
      std::optional<Level> next;
      if (has_levels && level->count > 2 * kChunk) {
        const int64_t chunks = CeilDiv(level->count, kChunk);
        next = {chunks, routine_.AddWorkspace(keys->rep, chunks),
                routine_.AddWorkspace(origins->rep, chunks),
                StateArrays(routine_, formula_.updates, chunks * Product(ExtentsOf(slice_)))};
      }
      AddKernel(routine_, "sorted-scatter", WorkOf(formula_),
                [&](KernelBuilder& kernel) { EmitLevel(kernel, *level, next); });
      level = std::move(next);
    }
  }

 private:
  // Entries with equal keys are neighbours. Each stands for a slice of updates, whose place is that
  // of the entry of the first level that `origins` names.
  struct Level {
    int64_t count;
    Expr keys, origins;
    std::optional<StateArrays> totals;  // above the first level
  };

  // The key of an entry that updates nothing.
  Expr Nowhere() const {
    const int64_t size = formula_.writes[0].array->element_count();
    return pool_.Bits(size < UINT32_MAX ? Rep::kU32 : Rep::kU64, size);
  }

  Expr KeyOf(Expr entry) const {
    Substitution at = Placed(Placed({}, slice_, pool_.Index(0)), entries_, entry);
    return Select(at(formula_.condition), Convert(at(formula_.writes[0].index), Nowhere()->rep),
                  Nowhere());
  }

  // Where no run is long, the upper levels have no keys. Their threads learn that from loads that
  // are all in flight at once, and stop.
  Expr HasAnyKey(const Level& level, Expr chunk) const {
    const Expr entries = chunk * kChunk + pool_.Lane(kChunk);
    return AnyLane((entries < level.count) & (Load(level.keys, entries) < Nowhere()));
  }

  // On values as memory holds them.
  Exprs Combine(const Exprs& a, const Exprs& b) const {
    Elements arguments;
    for (const Exprs* parts : {&a, &b}) {
      for (const Expr* next = parts->data(); const Shape* leaf : scatter_.shape.Leaves()) {
        arguments.push_back(FromStored(leaf->type, Exprs(next, next + PartCount(leaf->type))));
        next += PartCount(leaf->type);
      }
    }
    Exprs combined;
    for (const Element& result : Apply(pool_, *scatter_.called[0], arguments))
      combined = Join(std::move(combined), StoredParts(result));
    return combined;
  }

  void EmitLevel(KernelBuilder& kernel, const Level& level,
                 const std::optional<Level>& next) const {
    const VectorAxes vectors(slice_, formula_.Outputs());
    const Expr task = kernel.Tasks(CeilDiv(level.count, kChunk) * vectors.count());
    const Expr chunk = FloorDiv(task, vectors.count()), first = chunk * kChunk;
    Substitution in_slice = vectors.At({}, Mod(task, vectors.count()));
    const auto place_of_totals = [&](Expr entry) {
      return entry * Product(ExtentsOf(slice_)) +
             in_slice(Flatten(pool_, VariablesOf(slice_), ExtentsOf(slice_)));
    };
    const auto key_at = [&](Expr entry) {
      return Select(InRange(entry, level.count), Load(level.keys, entry), Nowhere());
    };

    // The run that comes into this chunk is another thread's, unless it is beyond that one's reach.
    const Expr inherited = key_at(first - 1);
    const Expr passes_on =
        next ? Equal(key_at(first), key_at(first - kChunk - 1)) & (key_at(first) < Nowhere())
             : pool_.Bool(false);
    if (next) {
      kernel.If(Equal(Mod(task, vectors.count()), 0), [&] {
        kernel.Store(next->keys, chunk, Select(passes_on, inherited, Nowhere()));
        kernel.Store(next->origins, chunk, Load(level.origins, first));
      });
    }
    const int64_t reach = next ? 2 * kChunk : level.count;
    const Expr last = key_at(first + kChunk - 1);
    const auto is_within_reach = [&](Expr entry) {
      return (entry < Min(first + kChunk, level.count)) |
             ((entry < first + reach) & Equal(key_at(entry), last) & ~Equal(last, inherited) &
              (last < Nowhere()));
    };

    // The state is the entry, whether it is within reach, and the total of its run so far.
    Exprs initial = {first, level.totals ? HasAnyKey(level, chunk) : pool_.Bool(true)};
    for (const Expr update : formula_.updates)
      initial.push_back(Spread(Like(update, 0), vectors.lanes));
    kernel.While(
        reach, initial, [](const Exprs& state) { return state[1]; },
        [&](const Exprs& state) {
          const Expr entry = Clamp(state[0], 0, level.count - 1), key = key_at(entry),
                     is_inherited = Equal(key, inherited);
          Substitution at =
              Placed(in_slice, entries_,
                     Clamp(Convert(Load(level.origins, entry), Rep::kIndex), 0, entry_count() - 1));
          const Exprs update =
              level.totals ? level.totals->Load(place_of_totals(entry)) : at(formula_.updates);
          std::vector<Write> writes = formula_.WritesAt(at);

          const Expr is_own = ~is_inherited & (key < Nowhere()),
                     starts = Equal(entry, first) | ~Equal(key, key_at(entry - 1));
          Exprs before(state.begin() + 2, state.end());
          before = kernel.Where(starts & is_own, before, [&] {
            const Expr now = kernel.Now();
            Exprs stored;
            for (const Write& write : writes)
              stored.push_back(Spread(Load(write.array, write.index, now), vectors.lanes));
            return stored;
          });
          Exprs total = Selected(starts & is_inherited, update, Combine(before, update));
          for (size_t i = 0; i < writes.size(); ++i)
            writes[i].value = total[i] = kernel.Compute(total[i]);

          const Expr goes_on = is_within_reach(entry + 1);
          kernel.If(~goes_on | ~Equal(key, key_at(entry + 1)), [&] {
            kernel.If(is_own, [&] { kernel.Store(writes, vectors.lanes); });
            kernel.If(is_inherited & passes_on, [&] {
              if (next)
                kernel.Store(next->totals.value().WritesOf(place_of_totals(chunk), total),
                             vectors.lanes);
            });
          });
          return Join(Exprs{entry + 1, goes_on}, total);
        });
  }

  Routine& routine_;
  Pool& pool_;
  const Formula& formula_;
  const Instruction& scatter_;
  Axes entries_, slice_;
};

}  // namespace

bool AddSortedScatter(Routine& routine, const Formula& formula, const Instruction& scatter,
                      Sorter sorter) {
  SortedScatter sorted(routine, formula, scatter);
  if (sorted.entry_count() > INT32_MAX) return false;
  sorted.Add(sorter);
  return true;
}

}  // namespace hlorun::codegen::gpu
