// What is particular to NVPTX in a kernel becomes a use of its simulator::ThreadContext.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "codegen/gpu/kernels.h"
#include "runtime/gpu/simulator/simulator.h"

namespace hlorun::codegen::gpu {
namespace {

using llvm::Value;
using simulator::ThreadContext;

class Retargeter {
 public:
  Retargeter(llvm::Function& kernel, SimulatedFault fault)
      : fault_(fault), b_(kernel.getContext()) {
    thread_ =
        llvm::Function::Create(llvm::FunctionType::get(b_.getVoidTy(), {b_.getPtrTy()}, false),
                               llvm::Function::ExternalLinkage, "", kernel.getParent());
    thread_->addFnAttr(llvm::Attribute::NoUnwind);
    thread_->takeName(&kernel);
    thread_->splice(thread_->end(), &kernel);
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(thread_)))
      Retarget(instruction);
    b_.SetInsertPoint(thread_->front().begin());
    Value* parameters = Field(offsetof(ThreadContext, parameters), b_.getPtrTy());
    for (llvm::Argument& argument : kernel.args()) {
      argument.replaceAllUsesWith(b_.CreateLoad(
          b_.getPtrTy(), b_.CreateConstGEP1_64(b_.getPtrTy(), parameters, argument.getArgNo())));
    }
    kernel.eraseFromParent();
  }

 private:
  Value* Place(size_t offset) {
    return b_.CreateConstGEP1_64(b_.getInt8Ty(), thread_->getArg(0), offset);
  }
  Value* Field(size_t offset, llvm::Type* type) { return b_.CreateLoad(type, Place(offset)); }

  Value* CallBack(size_t offset, llvm::Type* result, std::vector<Value*> arguments) {
    arguments.insert(arguments.begin(), {thread_->getArg(0), b_.getInt32(next_site_++)});
    std::vector<llvm::Type*> types(arguments.size(), b_.getInt32Ty());
    types[0] = b_.getPtrTy();
    return b_.CreateCall(llvm::FunctionType::get(result, types, false),
                         Field(offset, b_.getPtrTy()), arguments);
  }

  // Only vectors claim more than their elements' alignment. The host must not rely on the claim.
  void CheckAlignment(llvm::Instruction& access) {
    if (!llvm::getLoadStoreType(&access)->isVectorTy()) return;
    const uint64_t claimed = llvm::getLoadStoreAlignment(&access).value() *
                             (fault_ == SimulatedFault::kFalseAlignment ? 2 : 1);
    Value* low_bits = b_.CreateAnd(
        b_.CreatePtrToInt(llvm::getLoadStorePointerOperand(&access), b_.getInt64Ty()), claimed - 1);
    constexpr size_t kOffset = offsetof(ThreadContext, misalignment);
    b_.CreateStore(b_.CreateOr(Field(kOffset, b_.getInt64Ty()), low_bits), Place(kOffset));
    llvm::setLoadStoreAlignment(&access, llvm::Align(1));
  }

  void Retarget(llvm::Instruction& instruction) {
    b_.SetInsertPoint(&instruction);
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) return CheckAlignment(instruction);
    Value* replacement = nullptr;
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    switch (call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic) {
      case llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x:
        replacement = Field(offsetof(ThreadContext, block), b_.getInt32Ty());
        break;
      case llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x:
        replacement = Field(offsetof(ThreadContext, thread), b_.getInt32Ty());
        break;
      case llvm::Intrinsic::nvvm_shfl_sync_idx_i32:
        replacement = CallBack(offsetof(ThreadContext, exchange), b_.getInt32Ty(),
                               {call->getArgOperand(1), call->getArgOperand(2)});
        break;
      case llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all:
        if (fault_ != SimulatedFault::kMissingBarrier)
          CallBack(offsetof(ThreadContext, barrier), b_.getVoidTy(), {});
        break;
      default:
        if (!llvm::isa<llvm::AddrSpaceCastInst>(instruction)) return;
        replacement = Field(offsetof(ThreadContext, shared_memory), b_.getPtrTy());
    }
    if (replacement != nullptr) instruction.replaceAllUsesWith(replacement);
    instruction.eraseFromParent();
  }

  SimulatedFault fault_;
  llvm::IRBuilder<> b_;
  llvm::Function* thread_;
  int32_t next_site_ = 0;
};

}  // namespace

void RetargetToHost(llvm::Module& module, SimulatedFault fault) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (function.getCallingConv() == llvm::CallingConv::PTX_Kernel)
      std::ignore = Retargeter(function, fault);
  }
  for (llvm::Function& function : module) {
    if (llvm::StringRef name = function.getName(); name.consume_front("__nv_"))
      function.setName(name.str());
  }
  for (llvm::GlobalVariable& shared : llvm::make_early_inc_range(module.globals()))
    shared.eraseFromParent();
}

}  // namespace hlorun::codegen::gpu
