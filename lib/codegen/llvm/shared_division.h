// Correctly rounded f32 division by a divisor whose reciprocal is at hand. A GPU's own division
// finds the reciprocal again for each quotient, and takes a slow path for a zero numerator.
#pragma once

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace hlorun::codegen {

// All three have the same lanes. `reciprocal` is correctly rounded.
llvm::Value* DivideByShared(llvm::IRBuilderBase& b, llvm::Value* dividend, llvm::Value* divisor,
                            llvm::Value* reciprocal);

}  // namespace hlorun::codegen
