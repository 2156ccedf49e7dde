// The sizes of a matrix multiply's tiles, panels and blocks.
#pragma once

#include "codegen/cpu/lanes.h"
#include "codegen/kernel/contraction.h"

namespace hlorun::codegen::cpu {

struct MatmulPlan : Contraction {
  static constexpr uint32_t kRaisedZeros = 0x80808080;

  Rep sum_rep;
  // Each element of A and B may hold two or four steps of the depth, in its halves or its bytes.
  Code multiply_add = Code::kMultiplyAdd;
  // Those bytes of A must be unsigned, so signed ones are raised by 128.
  bool is_a_raised = false;
  // With few rows to use it on, B takes about as long to arrive as to multiply. Its panels are then
  // kept small, so that the next one fits in the cache beside the current one.
  bool streams_b = false;
  // With very few, packing is most of the time, so it is what prefetches the next panel.
  bool prefetches_while_packing = false;
  // A tile of C stays in registers.
  int64_t lanes = 1, tile_rows = 1, tile_vectors = 1;
  int64_t unrolled_steps = 1;
  // The depth is cut into panels, whose extent along each of its axes is this.
  Dims panel;
  bool is_a_by_column = false;  // in memory
  // An operand that lies well in memory need not be packed.
  bool reads_a_in_place = false, reads_b_in_place = false;
  // A task is a block of this many tiles. Its panel of B stays in the second-level cache.
  int64_t block_row_tiles = 1, block_column_tiles = 1;
  // See masked_products.h. Tiles where this is false throughout are not multiplied.
  Expr is_visible;
  // A sliver of A is multiplied only up to its last step that is not all zeros.
  bool trims_zeros = false;
  double work = 0;

  bool has_bf16_pairs() const { return multiply_add == Code::kAddBF16Products; }
  int64_t tile_columns() const { return tile_vectors * lanes; }
  int64_t block_columns() const { return block_column_tiles * tile_columns(); }
  int64_t panel_steps() const { return Product(panel); }
  int64_t row_tiles() const { return CeilDiv(row_count(), tile_rows); }
  int64_t column_tiles() const { return CeilDiv(column_count(), tile_columns()); }
  // Along each axis of the depth.
  Dims panel_counts() const;
};

// The order of each sum follows from the shapes and the instruction set alone.
MatmulPlan PlanMatmul(const Formula& formula, const Target& target);

}  // namespace hlorun::codegen::cpu
