// How the factors of a matrix multiply reach its inner loop: packed into scratch memory, or read
// in place. Packing is a map of the factor's own expression, so whatever is fused into an operand,
// a convolution's padding included, costs nothing in that loop.
#pragma once

#include "codegen/cpu/schedules/matmul_plan.h"
#include "codegen/cpu/schedules/runs.h"

namespace hlorun::codegen::cpu {

// One panel of the depth, in one block. The tiles of a panel are counted from the block's first.
struct Panel {
  Substitution batch;
  Expr first_row_tile, first_column_tile, number;
};

class MatmulFactors {
 public:
  MatmulFactors(KernelBuilder& kernel, const MatmulPlan& plan, const Target& target);

  // A sliver is the part of A that one row of tiles takes from the panel.
  void PackSliver(const Panel& panel, Expr row_tile);
  void PackB(const Panel& panel, const Panel& next);

  // These load after the moment `now`.
  Expr ElementOfA(Expr now, const Panel& panel, Expr row_tile, int64_t row, Expr step) const;
  Expr PlainB(Expr now, const Panel& panel, Expr column_tile, int64_t vector, Expr step) const;
  // Packed B is tile after tile, and within each step after step.
  Expr PackedB(Expr now, Expr place) const { return LoadAfter(now, packed_b_, place); }

  Runs RunsOfSliver(const Panel& panel, Expr row_tile) const;
  Runs RunsOfPackedB(Expr column_tile) const;

  // One of `shares` parts of what to fetch while a sliver is in use: some of the A that follows it,
  // and some of the next panel's B.
  std::vector<Prefetch> LookAhead(const Panel& panel, const Panel& next, Expr row_tile, Expr share,
                                  int64_t shares) const;

 private:
  struct PanelWalk {
    Axes axes;
    Expr step;   // the position in the panel
    Expr value;  // of the factor there
  };

  PanelWalk Walk(Expr factor, const Axes& axes, const Panel& panel, Expr position) const;
  PanelWalk WalkA(const Panel& panel, Expr row) const;
  PanelWalk WalkB(const Panel& panel, Expr column) const;
  Expr InPlace(Expr now, Expr load, const Substitution& at, const Panel& panel, Expr step) const;
  Expr StartOfSliver(Expr row_tile) const;

  KernelBuilder& kernel_;
  const MatmulPlan& plan_;
  const Target& target_;
  Pool& pool_;
  int64_t band_slivers_ = 1, band_rows_;  // of A, that are packed together
  int64_t a_row_stride_ = 1, a_step_stride_ = 1;
  Expr packed_a_, packed_b_;
};

}  // namespace hlorun::codegen::cpu
