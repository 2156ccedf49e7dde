// What is particular to NVPTX in a kernel becomes a use of its simulator::ThreadContext.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "codegen/gpu/simulator/simulated_code.h"
#include "runtime/gpu/simulator/simulator.h"

namespace hlorun::codegen::gpu {
namespace {

using llvm::Value;
using simulator::Primitive;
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

  // Has the simulator carry out `call`, with its arguments from `first` on. Returns its result.
  Value* Perform(Primitive primitive, const llvm::CallInst& call, unsigned first = 0) {
    size_t next_address = offsetof(ThreadContext, addresses),
           next_register = offsetof(ThreadContext, registers);
    for (Value* argument : llvm::drop_begin(call.args(), first)) {
      const bool is_address = argument->getType()->isPointerTy();
      size_t& next = is_address ? next_address : next_register;
      b_.CreateAlignedStore(argument, Place(next), llvm::Align(1));
      next += is_address ? sizeof(void*) : sizeof(uint32_t);
    }
    b_.CreateCall(llvm::FunctionType::get(b_.getVoidTy(),
                                          {b_.getPtrTy(), b_.getInt32Ty(), b_.getInt32Ty()}, false),
                  Field(offsetof(ThreadContext, perform), b_.getPtrTy()),
                  {thread_->getArg(0), b_.getInt32(static_cast<uint32_t>(primitive)),
                   b_.getInt32(next_site_++)});
    return call.getType()->isVoidTy() ? nullptr
                                      : Field(offsetof(ThreadContext, registers), call.getType());
  }

  // As cvt.rn.bf16.f32 does it. The host's instruction would flush denormals.
  Value* RoundedToBF16(Value* x, llvm::Type* type) {
    llvm::Type* wide = type->getWithNewType(b_.getInt32Ty());
    const auto constant = [&](uint32_t value) { return llvm::ConstantInt::get(wide, value); };
    Value* bits = b_.CreateBitCast(x, wide);
    Value* bias = b_.CreateAdd(b_.CreateAnd(b_.CreateLShr(bits, 16), 1), constant(0x7fff));
    Value* rounded = b_.CreateSelect(b_.CreateFCmpUNO(x, x), constant(0x7fff),
                                     b_.CreateLShr(b_.CreateAdd(bits, bias), 16));
    return b_.CreateTrunc(rounded, wide->getWithNewBitWidth(16));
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

  // Empty if the host can do it as it is, and null if nothing takes its place.
  std::optional<Value*> Replacement(const llvm::IntrinsicInst& call) {
    using namespace llvm::Intrinsic;
    switch (call.getIntrinsicID()) {
      case nvvm_read_ptx_sreg_ctaid_x: return Field(offsetof(ThreadContext, block), call.getType());
      case nvvm_read_ptx_sreg_tid_x: return Field(offsetof(ThreadContext, thread), call.getType());
      case nvvm_shfl_sync_idx_i32: return Perform(Primitive::kShuffle, call, 1);
      case nvvm_barrier_cta_sync_aligned_all:
        return fault_ == SimulatedFault::kMissingBarrier ? nullptr
                                                         : Perform(Primitive::kBarrier, call, 1);
      case nvvm_mma_m16n8k16_row_col_bf16: return Perform(Primitive::kMultiplyBF16, call);
      case nvvm_mma_m16n8k16_row_col_f32_f32: return Perform(Primitive::kMultiplyF16, call);
      case nvvm_ldmatrix_sync_aligned_m8n8_x4_b16: return Perform(Primitive::kLoadMatrices, call);
      case nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16:
        return Perform(Primitive::kLoadTransposed, call);
      case nvvm_cp_async_cg_shared_global_16: return Perform(Primitive::kStartCopy, call);
      case nvvm_cp_async_wait_all:
        return fault_ == SimulatedFault::kMissingWait ? nullptr
                                                      : Perform(Primitive::kAwaitCopies, call);
      default: return std::nullopt;
    }
  }

  std::optional<Value*> Replacement(const llvm::CastInst& cast) {
    Value* source = cast.getOperand(0);
    if (llvm::isa<llvm::GlobalVariable>(source))
      return Field(offsetof(ThreadContext, shared_memory), b_.getPtrTy());
    if (source->getType()->getScalarType()->isBFloatTy())
      return RoundedToBF16(llvm::cast<llvm::FPTruncInst>(source)->getOperand(0), cast.getType());
    return std::nullopt;
  }

  void Retarget(llvm::Instruction& instruction) {
    b_.SetInsertPoint(&instruction);
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) return CheckAlignment(instruction);
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction);
    const std::optional<Value*> replacement = call != nullptr   ? Replacement(*call)
                                              : cast != nullptr ? Replacement(*cast)
                                                                : std::nullopt;
    if (!replacement) return;
    if (*replacement != nullptr) instruction.replaceAllUsesWith(*replacement);
    auto* rounding =
        cast != nullptr ? llvm::dyn_cast<llvm::FPTruncInst>(cast->getOperand(0)) : nullptr;
    instruction.eraseFromParent();
    if (rounding != nullptr) rounding->eraseFromParent();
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
