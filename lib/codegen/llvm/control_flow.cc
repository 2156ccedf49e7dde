#include "codegen/llvm/control_flow.h"

#include <llvm/IR/IRBuilder.h>

namespace hlorun::codegen {

void EmitControlFlow(llvm::IRBuilderBase& b, const Step& step,
                     absl::FunctionRef<void(const Step&)> emit,
                     absl::FunctionRef<llvm::Value*(BufferId, int)> read,
                     absl::FunctionRef<void(const WhileStep&)> start_trip) {
  if (!IsControl(step)) return emit(step);
  const auto new_block = [&](const char* name) {
    return llvm::BasicBlock::Create(b.getContext(), name, b.GetInsertBlock()->getParent());
  };
  const auto fill = [&](llvm::BasicBlock* block, const Steps& steps) {
    b.SetInsertPoint(block);
    for (const Step& inner : steps) EmitControlFlow(b, inner, emit, read, start_trip);
  };
  llvm::BasicBlock* after = new_block("after");
  if (const auto* loop = std::get_if<WhileStep>(&step.form)) {
    llvm::BasicBlock *test = new_block("while"), *body = new_block("do");
    b.CreateBr(test);
    fill(test, loop->condition);
    b.CreateCondBr(b.CreateIsNotNull(read(loop->predicate, 8)), body, after);
    b.SetInsertPoint(body);
    start_trip(*loop);
    fill(b.GetInsertBlock(), loop->body);
    b.CreateBr(test);
  } else {
    const ConditionalStep& conditional = std::get<ConditionalStep>(step.form);
    llvm::Value* selector =
        conditional.is_by_predicate
            ? b.CreateZExt(b.CreateIsNull(read(conditional.selector, 8)), b.getInt32Ty())
            : read(conditional.selector, 32);
    llvm::BasicBlock* last = new_block("otherwise");
    llvm::SwitchInst* dispatch = b.CreateSwitch(selector, last);
    for (size_t i = 0; i < conditional.branches.size(); ++i) {
      llvm::BasicBlock* block = i + 1 == conditional.branches.size() ? last : new_block("case");
      if (block != last) dispatch->addCase(b.getInt32(i), block);
      fill(block, conditional.branches[i]);
      b.CreateBr(after);
    }
  }
  b.SetInsertPoint(after);
}

}  // namespace hlorun::codegen
