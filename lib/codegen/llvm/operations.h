// The LLVM instructions for each arithmetic operation of the kernel IR.
#pragma once

#include <span>
#include <vector>

#include "codegen/llvm/emitter.h"

namespace llvm {
class IRBuilderBase;
class Type;
}  // namespace llvm

namespace hlorun::codegen {

// The operands have one number of lanes, and the indices among them one width. A result that is
// an index may have that width instead of `type`'s.
llvm::Value* EmitInstructions(llvm::IRBuilderBase& b, const EmitterTarget& target, Expr x,
                              std::span<llvm::Value* const> operands, llvm::Type* type);

// A shuffle mask.
std::vector<int> Picks(int64_t count, int64_t first = 0, int64_t step = 1);

}  // namespace hlorun::codegen
