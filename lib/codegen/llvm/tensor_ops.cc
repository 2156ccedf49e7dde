#include "codegen/llvm/tensor_ops.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

namespace hlorun::codegen {

llvm::Value* EmitTensorOp(llvm::IRBuilderBase& b, TensorOp::Kind kind,
                          std::vector<llvm::Value*> arguments) {
  using namespace llvm::Intrinsic;
  // In the order of TensorOp::Kind.
  constexpr auto kIntrinsics = std::to_array<ID>(
      {nvvm_mma_m16n8k16_row_col_bf16, nvvm_mma_m16n8k16_row_col_f32_f32,
       nvvm_ldmatrix_sync_aligned_m8n8_x4_b16, nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16,
       nvvm_cp_async_cg_shared_global_16, nvvm_cp_async_wait_all});
  std::vector<llvm::Type*> overloads;
  for (size_t i = 0; i < arguments.size(); ++i) {
    llvm::Value*& argument = arguments[i];
    if (argument->getType()->isPointerTy()) {
      argument =
          b.CreateAddrSpaceCast(argument, b.getPtrTy(i == 0 ? llvm::NVPTXAS::ADDRESS_SPACE_SHARED
                                                            : llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL));
      if (kind != TensorOp::Kind::kStartCopy) overloads = {argument->getType()};
    } else if (kind == TensorOp::Kind::kMultiplyF16 && argument->getType()->isIntegerTy()) {
      argument = b.CreateBitCast(argument, llvm::FixedVectorType::get(b.getHalfTy(), 2));
    }
  }
  llvm::CallInst* call =
      b.CreateIntrinsic(kIntrinsics[static_cast<size_t>(kind)], overloads, arguments);
  call->setConvergent();  // or LLVM may move it into a branch that only some of the warp takes
  return call;
}

}  // namespace hlorun::codegen
