// The instructions that multiply the halves or the bytes of 32-bit words and add up the products.
// A machine that lacks one gets plain instructions with the same result.
#pragma once

#include "codegen/llvm/operations.h"

namespace hlorun::codegen {

// `code` is kAddPairProducts, kAddByteProducts or kAddBF16Products. The operands are vectors.
llvm::Value* AddPackedProducts(llvm::IRBuilderBase& b, const EmitterTarget& target, Code code,
                               llvm::Value* x, llvm::Value* y, llvm::Value* sums);

}  // namespace hlorun::codegen
