// Sorts by a key, and top-k.
#include "codegen/kernel/sorting.h"

#include "codegen/gpu/schedules/stable_sort.h"
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/index.h"
#include "runtime/gpu/libraries/cub_interface.h"

namespace hlorun::codegen::gpu {
namespace {

Expr OriginAt(const SortedKeys& sorted, Expr place) {
  return Convert(Load(sorted.values, place), Rep::kIndex);
}

// Calls `emit` for each of the first `count` ranks of each line.
void AddPermutation(Routine& routine, int64_t lines, int64_t count,
                    absl::FunctionRef<void(KernelBuilder&, Expr line, Expr rank)> emit) {
  AddKernel(routine, "permutation", 10.0 * static_cast<double>(lines * count),
            [&](KernelBuilder& kernel) {
              const Expr task = kernel.Tasks(lines * count);
              emit(kernel, FloorDiv(task, count), Mod(task, count));
            });
}

// A line is sorted in pieces that each fit a block, and the best `k` of each make up the next line.
// Ties stay in order throughout, and padding has the last key and the last places.
void AddTopKBySorting(Routine& routine, const Computation& fused, Sorter sorter) {
  struct Round {
    int64_t pieces, piece_length;
    SortedKeys sorted;
    // Where element `position` of the next line is.
    Expr PlaceOf(Expr line, Expr position, int64_t k) const {
      return (line * pieces + FloorDiv(position, k)) * piece_length + Mod(position, k);
    }
  };
  SortedLines lines(*routine.pool, fused);
  const int64_t k = fused.root->attrs<TopKAttrs>().k;
  const Expr zero = routine.pool->Index(0), last_key = Like(lines.Key(zero, zero), -1);
  std::vector<Round> rounds;
  for (int64_t length = lines.length(); rounds.empty() || rounds.back().pieces > 1;) {
    const int64_t pieces = 2 * k > kLongestBlockSort ? 1 : CeilDiv(length, kLongestBlockSort),
                  piece_length = CeilDiv(length, pieces);
    const auto key = [&](Expr piece, Expr within) {
      const Expr line = FloorDiv(piece, pieces),
                 position = Mod(piece, pieces) * piece_length + within;
      const Expr own = rounds.empty() ? lines.Key(line, position)
                                      : Load(rounds.back().sorted.keys,
                                             rounds.back().PlaceOf(line, position, k));
      return Select(position < length, Convert(own, last_key->rep), last_key);
    };
    rounds.push_back(
        {pieces, piece_length,
         AddStableSort(routine, sorter,
                       {lines.count() * pieces, piece_length, BitWidth(last_key->rep)}, key)});
    length = pieces * k;
  }
  AddPermutation(routine, lines.count(), k, [&](KernelBuilder& kernel, Expr line, Expr rank) {
    Expr position = rank;
    for (const Round& round : rounds | std::views::reverse)
      position = FloorDiv(position, k) * round.piece_length +
                 OriginAt(round.sorted, round.PlaceOf(line, position, k));
    lines.StoreOutput(kernel, line, rank,
                      {lines.Input(line, position)[0], {Type::kS32, Convert(position, Rep::kS32)}});
  });
}

// Each round finds the best element that is worse than the last one found.
void AddTopKByRounds(Routine& routine, const Computation& fused) {
  constexpr int64_t kElementsPerThread = 16;
  Pool& pool = *routine.pool;
  SortedLines lines(pool, fused);
  const TopKAttrs& attrs = fused.root->attrs<TopKAttrs>();
  const int64_t length = lines.length();
  const int64_t size =
      std::clamp(FloorPowerOfTwo(length / kElementsPerThread), kWarpSize, 2 * kUsualBlockSize);
  KernelBuilder kernel(pool);
  kernel.NameSchedule("top-k");
  const auto [line, thread] = kernel.Blocks(lines.count(), size);
  const Expr none = pool.Bits(Rep::kS32, -1);
  const auto input = [&](Expr position) {
    return lines.Input(line, Convert(position, Rep::kIndex))[0];
  };
  const auto beats = [&](Expr a, Expr b) {
    const CompareAttrs order{attrs.largest ? Direction::kGt : Direction::kLt, Ordering::kTotal};
    return Compare(order, input(a), input(b)) | (~Compare(order, input(b), input(a)) & (a < b));
  };
  const auto better = [&](const Exprs& a, const Exprs& b) {
    return Exprs{Select((b[0] < 0) | ((a[0] >= 0) & beats(a[0], b[0])), a[0], b[0])};
  };

  kernel.Fold(attrs.k, {none}, [&](Expr rank, const Exprs& last) {
    const Exprs own = kernel.Fold(CeilDiv(length, size), {none}, [&](Expr i, const Exprs& best) {
      const Expr position = Convert(i * size + thread, Rep::kS32);
      return better(best, {Select((position < length) & ((last[0] < 0) | beats(last[0], position)),
                                  position, none)});
    });
    const Exprs best = ThreadGroup{kernel, thread, size}.Combine(own, better);
    kernel.If(Equal(thread, 0), [&] {
      lines.StoreOutput(kernel, line, rank, {input(best[0]), {Type::kS32, best[0]}});
    });
    return best;
  });
  routine.kernels.push_back(
      std::move(kernel).Finish(static_cast<double>(lines.count() * length * attrs.k)));
}

// A lone array of 32-bit elements goes along with its keys, straight to the result, and needs no
// gather. The keys alone would not do: they may be equal for -0 and +0, and for all NaNs.
std::optional<Cargo> CargoOf(Pool& pool, const Computation& fused, SortedLines& lines) {
  const Instruction &sort = *fused.root, &x = *sort.operand(0);
  if (sort.operand_count() > 1 || ByteWidth(x.type()) != 4 ||
      sort.attrs<SortAttrs>().dimensions[0] != x.rank() - 1)
    return std::nullopt;
  const int64_t parameters = std::ssize(fused.parameters());
  const auto in_slot = [&](int64_t slot) { return pool.Array(Rep::kU32, slot, x.shape.size()); };
  return Cargo{[&](Expr line, Expr position) {
                 return Bitcast(lines.Input(line, position)[0].value, Rep::kU32);
               },
               x.Is(Op::kParameter) && parameters == 1 ? in_slot(0) : Expr(), in_slot(parameters)};
}

}  // namespace

bool AddParallelSort(Routine& routine, const Computation& fused, Sorter sorter) {
  SortedLines lines(*routine.pool, fused);
  const int64_t length = lines.length();
  const Expr sample = lines.Key(routine.pool->Index(0), routine.pool->Index(0));
  if (!sample || length > INT32_MAX) return false;
  const SortSize size = {lines.count(), length, BitWidth(sample->rep)};
  const std::optional<Cargo> cargo =
      IsForCub(sorter, size) ? CargoOf(*routine.pool, fused, lines) : std::nullopt;
  const SortedKeys sorted = AddStableSort(
      routine, sorter, size, [&](Expr line, Expr position) { return lines.Key(line, position); },
      cargo);
  if (cargo) return true;
  AddPermutation(routine, lines.count(), length, [&](KernelBuilder& kernel, Expr line, Expr rank) {
    lines.StoreOutput(kernel, line, rank,
                      lines.Input(line, OriginAt(sorted, line * length + rank)));
  });
  return true;
}

void AddTopK(Routine& routine, const Computation& fused, Sorter sorter) {
  // Each round reads the whole line, so beyond a few of them sorting is less work.
  constexpr int64_t kMostRounds = 4, kLongestForRounds = 16384;
  SortedLines lines(*routine.pool, fused);
  const bool is_little =
      fused.root->attrs<TopKAttrs>().k <= kMostRounds && lines.length() <= kLongestForRounds;
  if (is_little || !lines.Key(routine.pool->Index(0), routine.pool->Index(0))) {
    AddTopKByRounds(routine, fused);
  } else {
    AddTopKBySorting(routine, fused, sorter);
  }
}

}  // namespace hlorun::codegen::gpu
