// The product with the reciprocal is corrected by its own residual. That gives the correctly
// rounded quotient while no step overflows or loses bits to underflow, so other operands are really
// divided.
#include "codegen/llvm/shared_division.h"

#include <fmt/format.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace hlorun::codegen {
namespace {

using llvm::Value;

void Define(llvm::Function& function) {
  // With these, the quotient is normal, and the residual's last bit is above the least denormal.
  constexpr double kLargestDividend = 0x1p80, kLargestDivisor = 0x1p40;
  const auto block = [&](const char* name) {
    return llvm::BasicBlock::Create(function.getContext(), name, &function);
  };
  llvm::IRBuilder<> b(block("entry"));
  Value *dividend = function.getArg(0), *divisor = function.getArg(1),
        *reciprocal = function.getArg(2);
  const auto constant = [&](double value) {
    return llvm::ConstantFP::get(dividend->getType(), value);
  };
  const auto is_moderate = [&](Value* x, double largest) {
    Value* size = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
    return b.CreateAnd(b.CreateFCmpOGE(size, constant(1 / largest)),
                       b.CreateFCmpOLE(size, constant(largest)));
  };
  Value* is_safe = b.CreateAnd(
      is_moderate(divisor, kLargestDivisor),
      b.CreateOr(is_moderate(dividend, kLargestDividend), b.CreateFCmpOEQ(dividend, constant(0))));
  llvm::BasicBlock *quick = block("quick"), *slow = block("slow");
  b.CreateCondBr(is_safe->getType()->isVectorTy() ? b.CreateAndReduce(is_safe) : is_safe, quick,
                 slow);

  b.SetInsertPoint(quick);
  Value* estimate = b.CreateFMul(dividend, reciprocal);
  Value* residual = b.CreateFMA(b.CreateFNeg(divisor), estimate, dividend);
  b.CreateRet(b.CreateCopySign(b.CreateFMA(residual, reciprocal, estimate), estimate));

  b.SetInsertPoint(slow);
  b.CreateRet(b.CreateFDiv(dividend, divisor));
}

}  // namespace

// A function of its own, since the emitter places values where it cannot branch.
Value* DivideByShared(llvm::IRBuilderBase& b, Value* dividend, Value* divisor, Value* reciprocal) {
  llvm::Type* type = dividend->getType();
  llvm::Module& module = *b.GetInsertBlock()->getModule();
  const std::string name =
      fmt::format("divide_by_shared_{}", type->getPrimitiveSizeInBits().getFixedValue());
  llvm::Function* function = module.getFunction(name);
  if (function == nullptr) {
    function = llvm::Function::Create(llvm::FunctionType::get(type, {type, type, type}, false),
                                      llvm::Function::InternalLinkage, name, module);
    function->addFnAttr(llvm::Attribute::AlwaysInline);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    Define(*function);
  }
  return b.CreateCall(function, {dividend, divisor, reciprocal});
}

}  // namespace hlorun::codegen
