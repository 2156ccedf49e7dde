#pragma once

#include <vector>

#include "codegen/kernel/kernel.h"

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace hlorun::codegen {

// `arguments` are the addresses of the op's places, and then its operands. Returns its results as
// one structure.
llvm::Value* EmitTensorOp(llvm::IRBuilderBase& b, TensorOp::Kind kind,
                          std::vector<llvm::Value*> arguments);

}  // namespace hlorun::codegen
