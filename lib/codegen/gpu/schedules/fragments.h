// What schedules for the tensor cores are made of. A warp multiplies tiles that are spread over its
// registers. Of each 8x8 part of a tile, thread 4g + t holds elements 2t and 2t + 1 of line g. The
// lines of a factor run along the sum, and those of the sums are rows.
#pragma once

#include "codegen/gpu/schedules/schedules.h"

namespace hlorun::codegen::gpu {

// Of the square that one fragment covers.
inline constexpr int64_t kFragmentSide = 16;

// The bits of an f32 that `type` holds exactly.
Expr HalfBits(Type type, Expr value);

struct ThreadBlock {
  Expr lane() const;
  Expr warp() const;
  // The first of this thread's two rows in a fragment, and of each pair of its columns.
  Expr row() const;
  Expr column() const;

  KernelBuilder& kernel;
  Expr thread;
  int64_t size;
};

// A left factor's 16 rows by 16 steps of the sum. It is made of this thread's part of each of its
// two rows: 4 lanes of `bits`, from the lane `first` on.
Exprs LeftFragment(const std::array<Expr, 2>& bits, int64_t first);

// A warp's f32 sums for 16 rows.
struct Sums {
  static Sums Zeros(Pool& pool, int64_t columns);

  int64_t columns() const { return 2 * std::ssize(registers); }
  // This thread's part of its first or second row, as one vector.
  Expr Row(int64_t which) const;
  // The column of each lane of that.
  static Expr Columns(const ThreadBlock& block, int64_t columns);

  Exprs registers;
};

// A factor on its way through shared memory, a tile at a time. There is room for two tiles, so that
// the next can arrive while one is multiplied. A plain array gets there by cp.async, and any other
// expression is computed on the way.
class Slab {
 public:
  // A tile covers `size` positions of `axes`, a multiple of 16. What lies beyond their end is zero
  // along the sum, and arbitrary across it.
  struct Side {
    Axes axes;
    Expr first;
    int64_t size;
    bool advances = false;  // by its size, from one tile to the next

    int64_t extent() const { return Product(ExtentsOf(axes)); }
  };

  Slab(const ThreadBlock& block, Type type, Expr bits, const Side& across, const Side& depth);

  // Runs `step` on each tile of [begin, end) in turn, once it is there in all of `slabs`. Another
  // stream may go on from `end` at once.
  static Exprs Stream(const ThreadBlock& block, std::span<const Slab> slabs, Expr begin, Expr end,
                      const Exprs& initial, KernelBuilder::Step step);

  // These two take 16 steps of the sum, from a place within the tile.
  Exprs AsLeft(Expr tile, Expr across, Expr depth) const;
  // Adds the product of each of `left` and this to the matching `sums`.
  void Multiply(std::span<const Exprs> left, Expr tile, Expr across, Expr depth,
                std::span<Sums> sums) const;

 private:
  // Returns the stores that are left to do, each with its condition.
  std::vector<std::pair<Expr, Write>> StartFetching(Expr tile, Expr is_wanted) const;
  Expr IndexOf(Expr tile, Expr outer, Expr inner) const;
  Exprs Load(Expr tile, Expr across, Expr depth) const;

  ThreadBlock block_;
  Type type_;
  Expr bits_;
  bool is_depth_inner_;
  Side outer_, inner_;
  Expr array_;
};

// Sums in shared memory, on their way from the warps' registers to coalesced stores.
class SumTile {
 public:
  SumTile(const ThreadBlock& block, int64_t rows, int64_t columns);

  // Where `adds` holds, to what is there.
  void Put(const Sums& sums, Expr first_row, Expr first_column, Expr adds) const;
  // After a barrier. Neighbouring threads take neighbouring columns, or else rows.
  using Use = absl::FunctionRef<void(Expr row, Expr column, Expr sum)>;
  void ForEach(int64_t rows, bool is_by_columns, Use use) const;

 private:
  ThreadBlock block_;
  int64_t columns_;
  Expr array_;
};

}  // namespace hlorun::codegen::gpu
