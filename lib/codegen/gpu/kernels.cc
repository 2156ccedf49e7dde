#include "codegen/gpu/kernels.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "codegen/llvm_emitter.h"

namespace hlorun::codegen::gpu {
namespace {

std::string LibdeviceSymbol(std::string_view name, Rep rep, int64_t) {
  return fmt::format("__nv_{}{}", name, rep == Rep::kF32 ? "f" : "");
}

void EmitEntry(llvm::Module& module, const std::string& name, const Kernel& kernel) {
  llvm::IRBuilder<> b(module.getContext());
  const Dims slots = SlotsOf(kernel);
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), std::vector<llvm::Type*>(slots.size(), b.getPtrTy()),
                              false),
      llvm::Function::ExternalLinkage, name, module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr("nvvm.reqntid", fmt::format("{},1,1", BlockSizeOf(kernel)));

  const auto block = [&](const char* label) {
    return llvm::BasicBlock::Create(b.getContext(), label, function);
  };
  const auto special = [&](llvm::Intrinsic::ID id) {
    return b.CreateZExt(b.CreateIntrinsic(id, {}), b.getInt64Ty());
  };
  llvm::BasicBlock *entry = block("entry"), *work = block("work"), *done = block("done");
  b.SetInsertPoint(entry);
  llvm::Value* first = b.CreateMul(special(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x),
                                   b.getInt64(BlockSizeOf(kernel)));
  KernelArguments arguments{
      .first_task = b.CreateAdd(first, special(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x))};
  for (size_t i = 0; i < slots.size(); ++i) arguments.buffers[slots[i]] = function->getArg(i);
  b.CreateCondBr(b.CreateICmpULT(arguments.first_task, b.getInt64(kernel.task_count)), work, done);
  b.SetInsertPoint(EmitKernel(kernel, {.narrows_indices = true, .library_symbol = LibdeviceSymbol},
                              arguments, work));
  b.CreateBr(done);
  b.SetInsertPoint(done);
  b.CreateRetVoid();
}

}  // namespace

std::string KernelName(int64_t routine, int64_t part) {
  return fmt::format("routine{}_{}", routine, part);
}

int64_t BlockSizeOf(const Kernel& kernel) {
  constexpr int64_t kUsualBlockSize = 256;
  return std::min(kernel.task_count, kUsualBlockSize);
}

void EmitKernels(llvm::Module& module, const Program& program) {
  for (int64_t routine = 0; routine < std::ssize(program.routines); ++routine) {
    for (int64_t part = 0; const Kernel& kernel : program.routines[routine].kernels)
      EmitEntry(module, KernelName(routine, part++), kernel);
  }
}

}  // namespace hlorun::codegen::gpu
