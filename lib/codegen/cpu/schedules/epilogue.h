#pragma once

#include "codegen/kernel/contraction.h"

namespace hlorun::codegen::cpu {

// Finished sums of a product, row by row in scratch memory. They may hang over the product's ends.
struct BlockOfSums {
  Substitution batch;
  Expr array, start;
  Expr first_row, first_column;
  int64_t rows, columns;  // the second is a multiple of the lanes, as is the first column
};

// Makes the formula's writes for them.
void EmitEpilogue(KernelBuilder& kernel, const Formula& formula, const Contraction& product,
                  const BlockOfSums& block, int64_t lanes);

}  // namespace hlorun::codegen::cpu
