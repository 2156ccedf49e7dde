// Kernel IR to LLVM IR, for every target.
#pragma once

#include <functional>
#include <span>

#include "codegen/kernel/kernel.h"

namespace llvm {
class BasicBlock;
class Value;
}  // namespace llvm

namespace hlorun::codegen {

struct EmitterTarget {
  // A GPU has 32-bit indices where their ranges allow, needs its vectors aligned, and has no slack
  // around its buffers.
  bool is_gpu = false;
  int64_t vector_bytes = 0;  // of a CPU
  bool has_vnni = false, has_bf16_products = false;
  // The symbol of the C function `name` on `lanes` lanes of `rep`, or empty if there is none.
  std::function<std::string(std::string_view name, Rep rep, int64_t lanes)> library_symbol;
};

struct KernelArguments {
  absl::flat_hash_map<int64_t, llvm::Value*> buffers;  // by slot, Pool::kScratchSlot included
  llvm::Value* first_task = nullptr;  // these two are i64, and span at least one task
  llvm::Value* end_task = nullptr;    // null for just one
};

// Appends the kernel to `block`, which has no terminator yet. Returns the block that it ends in.
llvm::BasicBlock* EmitKernel(const Kernel& kernel, const EmitterTarget& target,
                             const KernelArguments& arguments, llvm::BasicBlock* block);

}  // namespace hlorun::codegen
