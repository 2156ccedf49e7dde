// Products of a few rows, such as a small batch with a layer's weights. Packing B would take longer
// than multiplying it, so it is read once where it lies, with the lanes along its contiguous axis.
// Only A is packed.
#include "codegen/cpu/schedules/epilogue.h"
#include "codegen/cpu/schedules/masked_products.h"
#include "codegen/cpu/schedules/prefetch.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

double Real(int64_t count) { return static_cast<double>(count); }

// The last tile repeats the last row or column in place of those that it lacks.
Substitution Inside(const Substitution& at, const Axes& axes, Expr position) {
  return Placed(at, axes, Min(position, Product(ExtentsOf(axes)) - 1));
}

// What the two forms share.
class ThinProduct {
 public:
  ThinProduct(KernelBuilder& kernel, const Formula& formula, const Contraction& product,
              const Target& target)
      : formula_(formula),
        product_(product),
        target_(target),
        pool_(*formula.pool),
        kernel_(kernel),
        depth_(product.depth[0]),
        lanes_(LanesOf(target, product.a->rep)),
        batch_(Product(ExtentsOf(product.batch))) {}

 protected:
  // A cycle has two multiply-adds, and three vector instructions in all.
  double CyclesFor(int64_t products, int64_t vectors_of_b) const {
    const double steps_of_b = 2 * std::max(CostOf(Exprs{product_.b}) - 1, 0.0);
    return std::max(Real(products) / 2, (Real(products) + Real(vectors_of_b) * steps_of_b) / 3);
  }

  // Each task packs all of A, so it takes many columns to have more than one for a thread.
  int64_t TasksAcross(double work, int64_t most_for_a_thread) const {
    constexpr int64_t kFewestColumns = 512;
    const int64_t rounds = std::clamp<int64_t>(
        product_.column_count() / (kFewestColumns * target_.threads), 1, most_for_a_thread);
    return CeilDiv(std::min(rounds * target_.threads, TaskCountFor(work)), batch_);
  }

  // With zeros past the end of the depth.
  void PackA(const Substitution& at, int64_t rows, int64_t steps) {
    row_length_ = RoundUp(steps, lanes_) + lanes_;  // which keeps rows in different cache sets
    packed_a_ = kernel_.Scratch(product_.a->rep, rows * row_length_);
    const Axis row = Axis::Make(pool_, rows), step = Axis::Make(pool_, steps);
    const Expr value =
        Inside(at, product_.rows, row.variable).With(depth_.variable, step.variable)(product_.a);
    EmitPacking(kernel_, {row, step},
                {packed_a_, row.variable * row_length_ + step.variable,
                 Select(step.variable < depth_.extent, value, 0)},
                target_);
  }
  Expr PackedA(Expr now, Expr row, Expr step) const {
    return LoadAfter(now, packed_a_, row * row_length_ + step);
  }

  // The sums are of all rows.
  void Finish(const Substitution& at, Expr sums, Expr first_column, int64_t columns) {
    const Expr zero = pool_.Index(0);
    EmitEpilogue(kernel_, formula_, product_,
                 {at, sums, zero, zero, first_column, product_.row_count(), columns}, lanes_);
  }

  const Formula& formula_;
  const Contraction& product_;
  const Target& target_;
  Pool& pool_;
  KernelBuilder& kernel_;
  Axis depth_;
  int64_t lanes_, batch_;

 private:
  Expr packed_a_;
  int64_t row_length_ = 0;
};

// A tile of C has a register for each result, which is summed across its lanes in the end.
class AlongDepth : ThinProduct {
 public:
  using ThinProduct::ThinProduct;

  double Run() && {
    const double work =
        ChooseTile() * Real(batch_ * product_.column_count() * CeilDiv(depth_.extent, lanes_));
    const int64_t width = tile_columns_ * lanes_, strips = CeilDiv(product_.column_count(), width);
    const int64_t each = CeilDiv(strips, TasksAcross(work, 4)), across = CeilDiv(strips, each);
    const Expr sums = kernel_.Scratch(product_.a->rep, row_tiles() * tile_rows_ * width);
    kernel_.ForTasks(batch_ * across, [&](Expr task) {
      const Substitution at = Placed({}, product_.batch, FloorDiv(task, across));
      PackA(at, row_tiles() * tile_rows_, depth_.extent);
      const Expr first = Mod(task, across) * each;
      kernel_.For(first, Min(first + each, strips), [&](Expr strip) {
        SumStrip(at, sums, strip * width);
        Finish(at, sums, strip * width, width);
      });
    });
    return work;
  }

 private:
  int64_t row_tiles() const { return CeilDiv(product_.row_count(), tile_rows_); }

  // Returns the cycles for one vector of one column. There are two loads in each, and a sum takes
  // four.
  double ChooseTile() {
    constexpr int64_t kMostColumns = 4;  // each is a stream from memory
    double least = INFINITY;
    for (int64_t columns = 1; columns <= kMostColumns; ++columns) {
      for (int64_t rows = 1; rows * (columns + 1) < target_.vector_registers; ++rows) {
        const double step =
            std::max({CyclesFor(rows * columns, columns), Real(rows + columns) / 2, 4.0}) + 0.5;
        const double cycles = Real(CeilDiv(product_.row_count(), rows)) * step / Real(columns);
        if (cycles < least)
          std::tie(least, tile_rows_, tile_columns_) = std::tuple(cycles, rows, columns);
      }
    }
    return least;
  }

  // A strip has as many tiles side by side as there are lanes.
  void SumStrip(const Substitution& at, Expr sums, Expr first_column) {
    const Expr tiles_left =
        FloorDiv(-first_column + (product_.column_count() + tile_columns_ - 1), tile_columns_);
    kernel_.For(pool_.Index(0), Min(tiles_left, lanes_), [&](Expr column_tile) {
      kernel_.For(row_tiles(), [&](Expr row_tile) {
        const Expr column = column_tile * tile_columns_;
        const Exprs tile = MultiplyTile(at, row_tile, first_column + column);
        for (int64_t i = 0; i < std::ssize(tile); ++i) {
          const Expr row = row_tile * tile_rows_ + i % tile_rows_;
          kernel_.Store(sums, row * (tile_columns_ * lanes_) + column + i / tile_rows_,
                        formula_.reduction.value().AcrossLanes({tile[i]})[0]);
        }
      });
    });
  }

  // The tile goes column by column.
  Exprs MultiplyTile(const Substitution& at, Expr row_tile, Expr first_column) {
    const Expr now = kernel_.Now(), lane = pool_.Lane(lanes_);
    const auto b_at = [&](Expr column, Expr steps) {
      return Inside(at, product_.columns, column).With(depth_.variable, steps)(product_.b);
    };
    const auto add_vector = [&](Expr steps, Exprs tile) {
      for (int64_t i = 0; i < std::ssize(tile); ++i) {
        const Expr sum = MultiplyAdd(PackedA(now, row_tile * tile_rows_ + i % tile_rows_, steps),
                                     b_at(first_column + i / tile_rows_, steps), tile[i]);
        tile[i] = kernel_.Compute(Select(steps < depth_.extent, sum, tile[i]));
      }
      return tile;
    };
    // The tiles of rows share out the fetching of the next columns.
    const int64_t fetched = CeilDiv(tile_columns_, row_tiles()), whole = depth_.extent / lanes_;
    const Expr next = first_column + tile_columns_ + row_tile * fetched;
    const Exprs zeros(tile_rows_ * tile_columns_, Spread(Like(product_.a, 0), lanes_));
    const Exprs tile = kernel_.Fold(whole, zeros, [&](Expr vector, const Exprs& before) {
      for (int64_t i = 0; i < fetched; ++i)
        PrefetchUpcoming(kernel_, LargeLoadsOf(b_at(next + i, vector * lanes_ + lane)), {});
      return add_vector(vector * lanes_ + lane, before);
    });
    return depth_.extent % lanes_ == 0 ? tile : add_vector(lane + whole * lanes_, tile);
  }

  int64_t tile_rows_ = 1, tile_columns_ = 1;
};

// A task keeps the sums of a band of columns in the cache. A tile of B, a few steps deep, stays in
// registers while every row is added to.
class AlongColumns : ThinProduct {
 public:
  using ThinProduct::ThinProduct;

  double Run() && {
    const int64_t rows = product_.row_count(), groups = CeilDiv(depth_.extent, tile_steps_),
                  width = kTileVectors * lanes_, tiles = CeilDiv(product_.column_count(), width);
    const int64_t size = tile_steps_ * kTileVectors;
    const double work = CyclesFor(rows * size, size) * Real(batch_ * tiles * groups);
    const int64_t fewest_bands =
        CeilDiv(tiles * width * rows * ByteWidth(product_.a->rep), target_.cache_bytes / 4);
    const int64_t each = CeilDiv(tiles, RoundUp(fewest_bands, TasksAcross(work, 1))),
                  across = CeilDiv(tiles, each);
    band_columns_ = each * width;
    sums_ = kernel_.Scratch(product_.a->rep, rows * band_columns_);
    kernel_.ForTasks(batch_ * across, [&](Expr task) {
      const Substitution at = Placed({}, product_.batch, FloorDiv(task, across));
      PackA(at, rows, groups * tile_steps_);
      const Axis place = Axis::Make(pool_, rows * band_columns_);
      EmitPacking(kernel_, {place}, {sums_, place.variable, Like(sums_, 0)}, target_);
      const Expr first = Mod(task, across) * each;
      kernel_.For(groups, [&](Expr group) {
        kernel_.For(pool_.Index(0), Min(-first + tiles, each), [&](Expr tile) {
          AddTile(at, group * tile_steps_, first * width, tile * width);
        });
      });
      Finish(at, sums_, first * width, band_columns_);
    });
    return work;
  }

 private:
  static constexpr int64_t kTileVectors = 3;
  static constexpr int64_t kMostSteps = 8;  // each is a stream from memory

  void AddTile(const Substitution& at, Expr first_step, Expr band, Expr column) {
    const Expr lane = pool_.Lane(lanes_);
    const int64_t last_vector = (product_.column_count() - 1) / lanes_;
    const auto b_at = [&](Expr step, int64_t vector) {
      const Expr start = Min(FloorDiv(band + column, lanes_) + vector, last_vector) * lanes_;
      return Inside(Placed(at, product_.columns, start + lane), product_.depth, step)(product_.b);
    };
    Exprs tile;
    for (int64_t i = 0; i < tile_steps_ * kTileVectors; ++i) {
      const Expr step = first_step + i / kTileVectors;
      if (i % kTileVectors == 0)
        PrefetchUpcoming(kernel_, LargeLoadsOf(b_at(step + tile_steps_, 0)), {}, kTileVectors);
      tile.push_back(
          kernel_.Compute(Select(step < depth_.extent, b_at(step, i % kTileVectors), 0)));
    }
    kernel_.For(product_.row_count(), [&](Expr row) {
      const Expr now = kernel_.Now();
      std::vector<Write> sums;
      for (int64_t i = 0; i < kTileVectors; ++i) {
        const Expr place = row * band_columns_ + column + i * lanes_ + lane;
        sums.push_back({sums_, place, LoadAfter(now, sums_, place)});
      }
      for (int64_t i = 0; i < std::ssize(tile); ++i) {
        Expr& sum = sums[i % kTileVectors].value;
        sum = kernel_.Compute(
            MultiplyAdd(PackedA(now, row, first_step + i / kTileVectors), tile[i], sum));
      }
      kernel_.Store(sums, lanes_);
    });
  }

  // The registers also hold one row's sums, and an element of A.
  int64_t tile_steps_ = std::min(kMostSteps, (target_.vector_registers - 1) / kTileVectors - 1);
  int64_t band_columns_ = 0;
  Expr sums_;
};

bool HasFewRows(const Contraction& product, const Target& target) {
  constexpr int64_t kMostPackedBytes = 1 << 20;
  const int64_t rows = product.row_count();
  // With one row, a reduction does as well unless B is too large for any cache.
  const bool is_large = product.column_count() * Product(ExtentsOf(product.depth)) >=
                        8 * target.fewest_streamed_bytes;
  return (rows > 1 || is_large) && rows <= target.most_thin_rows &&
         product.column_count() >= 4 * rows && product.depth.size() == 1 &&
         8 * product.depth[0].extent >= target.shortest_thin_axis && IsFloat(product.a->rep) &&
         rows * product.depth[0].extent * ByteWidth(product.a->rep) <= kMostPackedBytes;
}

// Whether vectors along `axes` take plain loads, and there are enough of them.
bool LiesAlong(Expr factor, const Axes& axes, const Target& target) {
  const auto is_plain = [&](Expr x) {
    if (!x->Is(Code::kLoad)) return true;
    const std::optional<int64_t> stride = StrideAlong(x->operands[1], axes[0].variable);
    return stride == 0 || stride == 1;
  };
  return axes.size() == 1 && IsContiguousAlong({factor}, axes) &&
         axes[0].extent >= target.shortest_thin_axis &&
         std::ranges::all_of(NodesOf(Exprs{factor}), is_plain);
}

// The matrix multiply reads such a factor in place too, and has less to set up.
bool IsPlainAndCached(Expr factor, const Target& target) {
  return factor->Is(Code::kLoad) && factor->operands[0]->element_count() * ByteWidth(factor->rep) <=
                                        target.fewest_streamed_bytes;
}

}  // namespace

std::optional<double> EmitThinProduct(KernelBuilder& kernel, const Formula& formula,
                                      const Target& target) {
  const Exprs& factors = formula.reduction.value().factors;
  if (kernel.has_tasks() || MaskOf(formula)) return std::nullopt;
  for (const Contraction& product : {Contraction::Of(formula, factors[0], factors[1]),
                                     Contraction::Of(formula, factors[1], factors[0])}) {
    if (!HasFewRows(product, target)) continue;
    const bool is_along_depth = LiesAlong(product.b, product.depth, target);
    if (!is_along_depth &&
        (!LiesAlong(product.b, product.columns, target) || IsPlainAndCached(product.b, target)))
      continue;
    kernel.NameSchedule(is_along_depth ? "thin-by-depth" : "thin-by-columns");
    kernel.PromiseToWriteOnce();
    return is_along_depth ? AlongDepth(kernel, formula, product, target).Run()
                          : AlongColumns(kernel, formula, product, target).Run();
  }
  return std::nullopt;
}

}  // namespace hlorun::codegen::cpu
