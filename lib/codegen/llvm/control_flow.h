#pragma once

#include "runtime/plan.h"

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace hlorun::codegen {

// Emits the loops and branches of `step`. The caller emits every other step, and reads the integer
// of so many bits that a buffer holds. It may also add to the start of each trip of a loop.
void EmitControlFlow(
    llvm::IRBuilderBase& b, const Step& step, absl::FunctionRef<void(const Step&)> emit,
    absl::FunctionRef<llvm::Value*(BufferId buffer, int bits)> read,
    absl::FunctionRef<void(const WhileStep&)> start_trip = [](const WhileStep&) {});

}  // namespace hlorun::codegen
