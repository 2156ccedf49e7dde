#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "codegen/gpu/kernels.h"

namespace hlorun::codegen::gpu {
namespace {

enum ThreadParameter : uint8_t { kParameters, kBlock, kThread };

void MakeThreadFunction(llvm::Function& kernel) {
  llvm::IRBuilder<> b(kernel.getContext());
  llvm::Function* thread = llvm::Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getInt32Ty(), b.getInt32Ty()}, false),
      llvm::Function::ExternalLinkage, "", kernel.getParent());
  thread->addFnAttr(llvm::Attribute::NoUnwind);
  thread->takeName(&kernel);
  thread->splice(thread->end(), &kernel);
  b.SetInsertPoint(thread->front().begin());
  for (llvm::Argument& argument : kernel.args()) {
    llvm::Value* place = b.CreateLoad(
        b.getPtrTy(),
        b.CreateConstGEP1_64(b.getPtrTy(), thread->getArg(kParameters), argument.getArgNo()));
    argument.replaceAllUsesWith(b.CreateLoad(argument.getType(), place));
  }
  kernel.eraseFromParent();
}

void ReplaceRegister(llvm::Function& reader, ThreadParameter parameter) {
  while (!reader.use_empty()) {
    auto* call = llvm::cast<llvm::Instruction>(reader.user_back());
    call->replaceAllUsesWith(call->getFunction()->getArg(parameter));
    call->eraseFromParent();
  }
}

}  // namespace

void RetargetToHost(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (function.getCallingConv() == llvm::CallingConv::PTX_Kernel) MakeThreadFunction(function);
  }
  for (llvm::Function& function : module) {
    if (llvm::StringRef name = function.getName(); name.consume_front("__nv_"))
      function.setName(name.str());
    if (function.getIntrinsicID() == llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x)
      ReplaceRegister(function, kBlock);
    if (function.getIntrinsicID() == llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x)
      ReplaceRegister(function, kThread);
  }
}

}  // namespace hlorun::codegen::gpu
