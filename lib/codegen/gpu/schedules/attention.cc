// A block takes some queries past all the keys, once for each sweep: a softmax has one for the
// maximum, one for the total and one for the weights. So every op rounds as the module says, which
// a running maximum would not allow. The scores are computed anew in each sweep, unless shared
// memory can keep them. In tiles that a mask hides from the whole block they are not computed at
// all, and the terms are the same for every key. The values still count there, since 0 times a NaN
// is one.
#include "codegen/gpu/schedules/attention_mask.h"
#include "codegen/gpu/schedules/fragments.h"
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"
#include "support/error.h"

namespace hlorun::codegen::gpu {
namespace {

int64_t CountOf(const Axes& axes) { return Product(ExtentsOf(axes)); }
int64_t PaddedCountOf(const Axes& axes) { return RoundUp(CountOf(axes), kFragmentSide); }

// Each warp has 16 queries. Where there are too few of those to go round, several warps have the
// same ones, and share out the keys of each tile.
struct Tiling {
  explicit Tiling(const AttentionFormula& formula) {
    constexpr int64_t kWarps = 8, kBlocksWanted = 256, kUsualKeys = 64;
    const int64_t fragments = CeilDiv(CountOf(formula.queries), kFragmentSide),
                  keys = CountOf(formula.keys),
                  head = std::max(CountOf(formula.depth), CountOf(formula.width));
    query_warps = std::min(kWarps, CeilPowerOfTwo(fragments));
    while (query_warps > 1 &&
           CountOf(formula.batch) * CeilDiv(fragments, query_warps) < kBlocksWanted)
      query_warps /= 2;
    key_warps = std::min(kWarps / query_warps, CeilPowerOfTwo(CeilDiv(keys, kFragmentSide)));
    // Few queries wait for memory, and need more bytes in flight. Wide heads need the registers.
    const int64_t wanted = query_warps == 1 && head <= 64 ? 2 * kFragmentSide
                           : head > 128                   ? kFragmentSide
                                                          : kUsualKeys / key_warps;
    keys_of_warp =
        std::max(kFragmentSide, std::min(wanted, CeilPowerOfTwo(CeilDiv(keys, key_warps))));
    keeps_scores = query_warps == 1 && formula.sweeps.size() > 1;
  }

  void SaveSharedMemory() {
    if (std::exchange(keeps_scores, false)) return;
    Check(queries() * keys() > kFragmentSide * kFragmentSide, "one fragment fits in shared memory");
    (keys_of_warp > kFragmentSide ? keys_of_warp : key_warps > 1 ? key_warps : query_warps) /= 2;
  }

  int64_t queries() const { return query_warps * kFragmentSide; }
  int64_t keys() const { return key_warps * keys_of_warp; }
  int64_t threads() const { return query_warps * key_warps * kWarpSize; }

  int64_t query_warps, key_warps, keys_of_warp;
  bool keeps_scores;
};

class Emitter {
 public:
  Emitter(KernelBuilder& kernel, const AttentionFormula& formula, const Tiling& tiling)
      : kernel_(kernel),
        pool_(kernel.pool()),
        formula_(formula),
        tiling_(tiling),
        queries_(CountOf(formula.queries)),
        tiles_(CeilDiv(CountOf(formula.keys), tiling.keys())),
        block_{kernel, {}, tiling.threads()} {
    const Dims grid = {CountOf(formula.batch), CeilDiv(queries_, tiling.queries())};
    const auto [number, thread] = kernel.Blocks(Product(grid), block_.size);
    block_.thread = thread;
    const Exprs corner = Unflatten(number, grid);
    batch_ = Placed({}, formula.batch, corner[0]);
    first_query_ = corner[1] * tiling.queries();
    own_row_ = FloorDiv(block_.warp(), tiling.key_warps) * kFragmentSide;
    key_warp_ = Mod(block_.warp(), tiling.key_warps);
    for (int64_t i = 0; i < (queries_ > 8 ? 2 : 1); ++i)
      rows_.push_back(Placed(batch_, formula.queries, Min(QueryOf(i), queries_ - 1)));
    if (tiling.keeps_scores) kept_ = kernel.Scratch(Rep::kF32, KeptRows() * tiles_ * tiling.keys());
    SplitKeysByMask();
  }

  void Run() {
    for (const AttentionFormula::Sweep& sweep : formula_.sweeps) {
      const bool computes_scores = !kept_ || &sweep == &formula_.sweeps.front();
      Exprs state;
      kernel_.WithOwnScratch([&] { state = Stream(sweep, computes_scores); });
      const Exprs totals = Pick(state, Sequence(std::ssize(sweep.reductions) * std::ssize(rows_)));
      if (sweep.sums_values) StoreSums({Exprs(state.begin() + totals.size(), state.end())});
      if (!totals.empty()) Combine(sweep.reductions, totals);
    }
    for (int64_t i = 0; i < std::ssize(rows_) && !formula_.writes_of_rows.empty(); ++i) {
      kernel_.If((QueryOf(i) < queries_) & Equal(block_.column(), 0) & Equal(key_warp_, 0),
                 [&] { kernel_.Store(WritesAt(formula_.writes_of_rows, rows_[i]), 1); });
    }
  }

 private:
  Expr RowOf(int64_t which) const { return own_row_ + block_.row() + 8 * which; }
  Expr QueryOf(int64_t which) const { return first_query_ + RowOf(which); }
  Expr own_keys() const { return key_warp_ * tiling_.keys_of_warp; }
  int64_t KeptRows() const { return std::min(queries_, kFragmentSide); }

  // Tiles from the end of the stretch before, or from the first.
  struct Stretch {
    Expr end;
    std::optional<Substitution> hide;
  };

  // The first tile after all that some query of the block sees, or else the first of those.
  Expr TileAt(const MaskEdge& edge, bool is_after) {
    const Expr key = kernel_.Fold(
        std::min(queries_, tiling_.queries()),
        {pool_.Index(is_after ? -1 : CountOf(formula_.keys))},
        [&](Expr row, const Exprs& farthest) {
          const Expr own = Placed(batch_, formula_.queries,
                                  Min(first_query_ + row, queries_ - 1))(edge.last_visible);
          return Exprs{is_after ? Max(farthest[0], own) : Min(farthest[0], own)};
        })[0];
    return Clamp(FloorDiv(key, tiling_.keys()) + (is_after ? 1 : 0), 0, tiles_);
  }

  void SplitKeysByMask() {
    constexpr int64_t kFewestTiles = 3;
    const bool may_split = !kept_ && tiles_ >= kFewestTiles;
    Expr first_visible = pool_.Index(0);
    if (const auto before = may_split ? MaskEdgeOf(formula_, -1) : std::nullopt)
      stretches_.push_back({first_visible = TileAt(*before, false), before->hide});
    const auto after = may_split ? MaskEdgeOf(formula_, 1) : std::nullopt;
    if (after) stretches_.push_back({Max(TileAt(*after, true), first_visible)});
    stretches_.push_back({pool_.Index(tiles_), after ? std::optional(after->hide) : std::nullopt});
    if (stretches_.size() > 1) kernel_.NameSchedule("hidden-tiles");
  }

  // Returns this thread's part of each total for each of its rows, and then its sums of values.
  Exprs Stream(const AttentionFormula::Sweep& sweep, bool computes_scores) {
    const Slab::Side keys{formula_.keys, pool_.Index(0), tiling_.keys(), true};
    const auto whole = [&](const Axes& axes) {
      return Slab::Side{axes, pool_.Index(0), PaddedCountOf(axes)};
    };
    std::vector<Slab> slabs;
    Exprs initial;
    for (const Reduction& reduction : sweep.reductions)
      initial.insert(initial.end(), rows_.size(), reduction.identity[0]);
    if (computes_scores)
      slabs.emplace_back(block_, formula_.key.type, batch_(formula_.key.bits), keys,
                         whole(formula_.depth));
    if (sweep.sums_values) {
      slabs.emplace_back(block_, formula_.value.type, batch_(formula_.value.bits),
                         whole(formula_.width), keys);
      initial =
          Join(std::move(initial), Sums::Zeros(pool_, PaddedCountOf(formula_.width)).registers);
    }

    Expr begin = pool_.Index(0);
    for (const Stretch& stretch : stretches_) {
      const auto needed = std::span(slabs).subspan(stretch.hide ? 1 : 0);
      initial = Slab::Stream(block_, needed, std::exchange(begin, stretch.end), stretch.end,
                             initial, [&](Expr tile, const Exprs& state) {
                               const Exprs scores = stretch.hide      ? Exprs()
                                                    : computes_scores ? Scores(slabs.front(), tile)
                                                                      : KeptScores(tile);
                               return Accumulate(sweep, slabs, tile, scores,
                                                 stretch.hide.value_or(Substitution()), state);
                             });
    }
    return initial;
  }

  // The state after one more tile. A hidden one has no scores.
  Exprs Accumulate(const AttentionFormula::Sweep& sweep, std::span<const Slab> slabs, Expr tile,
                   const Exprs& scores, Substitution hide, Exprs state) {
    const Expr key =
        tile * tiling_.keys() + own_keys() + Sums::Columns(block_, tiling_.keys_of_warp);
    const Expr is_key = key < CountOf(formula_.keys);
    std::vector<Substitution> points;
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Substitution at = Placed(rows_[i], formula_.keys, key);
      points.push_back(scores.empty() ? at : at.With(formula_.score, scores[i]));
    }
    Expr* next = state.data();
    for (const Reduction& reduction : sweep.reductions) {
      for (Substitution& at : points) {
        const Expr terms =
            Spread(Select(is_key, at(hide(reduction.terms[0])), reduction.identity[0]), key->lanes);
        *next = reduction.Combine({*next}, reduction.AcrossLanes({terms}))[0];
        ++next;
      }
    }
    if (!sweep.sums_values) return state;
    std::array<Expr, 2> weights = {Expr(), Like(formula_.weight.bits, 0)};
    for (size_t i = 0; i < points.size(); ++i)
      weights[i] = Select(is_key, points[i](hide(formula_.weight.bits)), 0);
    Sums sums{Exprs(next, state.end())};
    for (int64_t step = 0; step < tiling_.keys_of_warp; step += kFragmentSide) {
      slabs.back().Multiply(std::array{LeftFragment(weights, step / 4)}, tile, pool_.Index(0),
                            own_keys() + step, {&sums, 1});
    }
    std::ranges::copy(sums.registers, next);
    return state;
  }

  // A vector for each of this thread's rows. The queries do not depend on the tile, so they are
  // loaded once.
  Exprs Scores(const Slab& keys, Expr tile) {
    Sums sums = Sums::Zeros(pool_, tiling_.keys_of_warp);
    for (int64_t step = 0; step < CountOf(formula_.depth); step += kFragmentSide) {
      const Expr depth = Sums::Columns(block_, kFragmentSide) + step;
      std::array<Expr, 2> queries = {Expr(), Like(formula_.query.bits, 0)};
      for (size_t i = 0; i < rows_.size(); ++i) {
        queries[i] = Select(depth < CountOf(formula_.depth),
                            Placed(rows_[i], formula_.depth, depth)(formula_.query.bits), 0);
      }
      keys.Multiply(std::array{LeftFragment(queries, 0)}, tile, own_keys(), pool_.Index(step),
                    {&sums, 1});
    }
    Exprs scores;
    for (int64_t i = 0; i < std::ssize(rows_); ++i) {
      scores.push_back(sums.Row(i));
      if (kept_)
        kernel_.If(RowOf(i) < KeptRows(),
                   [&] { kernel_.Store(kept_, KeptIndex(tile, i), scores[i]); });
    }
    return scores;
  }

  // A thread reads back only what it wrote, so its scores lie together.
  Expr KeptIndex(Expr tile, int64_t which) const {
    const int64_t lanes = tiling_.keys_of_warp / 4;
    const Expr row =
        (tile * tiling_.key_warps + key_warp_) * KeptRows() + Min(RowOf(which), KeptRows() - 1);
    return (row * 4 + Mod(block_.thread, 4)) * lanes + pool_.Lane(lanes);
  }

  Exprs KeptScores(Expr tile) {
    Exprs scores;
    for (int64_t i = 0; i < std::ssize(rows_); ++i)
      scores.push_back(kernel_.Read(kept_, KeptIndex(tile, i)));
    return scores;
  }

  // Among the four threads that have a row, and then among the warps that do.
  void Combine(const std::vector<Reduction>& reductions, Exprs totals) {
    const auto combine = [&](Exprs a, const Exprs& b) {
      for (size_t i = 0; i < a.size(); ++i)
        a[i] = reductions[i / rows_.size()].Combine({a[i]}, {b[i]})[0];
      return a;
    };
    totals = ThreadGroup{kernel_, block_.thread, 4}.Combine(totals, combine);
    if (tiling_.key_warps > 1) {
      kernel_.WithOwnScratch([&] {
        const StateArrays partial(kernel_, totals, block_.size / 4);
        const Expr first = (block_.warp() - key_warp_) * 8 + block_.row();
        kernel_.If(Equal(block_.column(), 0),
                   [&] { kernel_.Store(partial.WritesOf(first + key_warp_ * 8, totals), 1); });
        kernel_.Barrier();
        totals = partial.Read(kernel_, first);
        for (int64_t warp = 1; warp < tiling_.key_warps; ++warp)
          totals = combine(totals, partial.Read(kernel_, first + warp * 8));
      });
    }
    for (size_t i = 0; const Reduction& reduction : reductions) {
      for (Substitution& row : rows_)
        row = row.With(reduction.totals, reduction.Combine(row(reduction.initial), {totals[i++]}));
    }
  }

  void StoreSums(const Sums& sums) {
    const Axes& queries = formula_.queries;
    const bool is_by_columns =
        queries.empty() || formula_.writes_of_sums.empty() ||
        StrideAlong(formula_.writes_of_sums[0].index, queries.back().variable) != 1;
    kernel_.WithOwnScratch([&] {
      const SumTile tile(block_, tiling_.queries(), sums.columns());
      kernel_.For(tiling_.key_warps, [&](Expr turn) {
        kernel_.If(Equal(key_warp_, turn),
                   [&] { tile.Put(sums, own_row_, pool_.Index(0), turn > 0); });
        kernel_.Barrier();
      });
      tile.ForEach(std::min(queries_, tiling_.queries()), is_by_columns,
                   [&](Expr row, Expr column, Expr sum) {
                     const Expr query = first_query_ + row;
                     kernel_.If((query < queries_) & (column < CountOf(formula_.width)), [&] {
                       const Substitution at =
                           Placed(Placed(batch_, queries, query), formula_.width, column);
                       kernel_.Store(
                           WritesAt(formula_.writes_of_sums, at.With(formula_.weighted_sum, sum)),
                           1);
                     });
                   });
    });
  }

  KernelBuilder& kernel_;
  Pool& pool_;
  const AttentionFormula& formula_;
  const Tiling& tiling_;
  const int64_t queries_, tiles_;
  ThreadBlock block_;
  Substitution batch_;
  Expr first_query_;  // of the block
  Expr own_row_;      // the warp's first, within the block
  Expr key_warp_;
  std::vector<Substitution> rows_;  // this thread's queries, with their totals so far
  Expr kept_;
  std::vector<Stretch> stretches_;
};

}  // namespace

void AddAttention(Routine& routine, const Computation& fused, const Target& target) {
  const AttentionFormula formula = AttentionFormula::Of(*routine.pool, fused);
  const auto work =
      static_cast<double>(CountOf(Join(formula.batch, formula.queries, formula.keys))) *
      static_cast<double>(CountOf(formula.depth) + CountOf(formula.width));
  for (Tiling tiling(formula);; tiling.SaveSharedMemory()) {
    AddKernel(routine, tiling.keeps_scores ? "attention-kept-scores" : "attention", work,
              [&](KernelBuilder& kernel) { Emitter(kernel, formula, tiling).Run(); });
    routine.kernels.back().needs_all_registers = true;
    if (routine.kernels.back().scratch_bytes <= target.most_shared_bytes) return;
    routine.kernels.pop_back();
  }
}

}  // namespace hlorun::codegen::gpu
