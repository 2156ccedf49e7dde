#include "codegen/llvm/control_flow.h"

#include <llvm/IR/IRBuilder.h>

namespace hlorun::codegen {

void EmitControlFlow(llvm::IRBuilderBase& b, const Step& step,
                     absl::FunctionRef<void(const Step&)> emit,
                     absl::FunctionRef<llvm::Value*(BufferId, int)> read,
                     absl::FunctionRef<void(const Repeat&)> start_trip) {
  if (!IsControl(step)) return emit(step);
  const auto new_block = [&](const char* name) {
    return llvm::BasicBlock::Create(b.getContext(), name, b.GetInsertBlock()->getParent());
  };
  const auto fill = [&](llvm::BasicBlock* block, const Steps& steps) {
    b.SetInsertPoint(block);
    for (const Step& inner : steps) EmitControlFlow(b, inner, emit, read, start_trip);
  };
  llvm::BasicBlock* after = new_block("after");
  if (const auto* repeat = std::get_if<Repeat>(&step.form)) {
    llvm::BasicBlock *test = new_block("while"), *body = new_block("do");
    b.CreateBr(test);
    fill(test, repeat->condition);
    b.CreateCondBr(b.CreateIsNotNull(read(repeat->predicate, 8)), body, after);
    b.SetInsertPoint(body);
    start_trip(*repeat);
    fill(b.GetInsertBlock(), repeat->body);
    b.CreateBr(test);
  } else {
    const Choice& choice = std::get<Choice>(step.form);
    llvm::Value* selector =
        choice.is_by_predicate
            ? b.CreateZExt(b.CreateIsNull(read(choice.selector, 8)), b.getInt32Ty())
            : read(choice.selector, 32);
    llvm::BasicBlock* last = new_block("otherwise");
    llvm::SwitchInst* dispatch = b.CreateSwitch(selector, last);
    for (size_t i = 0; i < choice.branches.size(); ++i) {
      llvm::BasicBlock* block = i + 1 == choice.branches.size() ? last : new_block("case");
      if (block != last) dispatch->addCase(b.getInt32(i), block);
      fill(block, choice.branches[i]);
      b.CreateBr(after);
    }
  }
  b.SetInsertPoint(after);
}

}  // namespace hlorun::codegen
