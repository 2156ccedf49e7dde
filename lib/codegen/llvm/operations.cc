#include "codegen/llvm/operations.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <bit>

#include "codegen/llvm/packed_products.h"
#include "codegen/llvm/shared_division.h"
#include "support/error.h"

namespace hlorun::codegen {
namespace {

using llvm::Value;
using Values = std::span<Value* const>;
namespace Intrinsic = llvm::Intrinsic;

// A negative index is first raised by a multiple of the divisor, so the division can be unsigned.
Value* Division(llvm::IRBuilderBase& b, Expr x, Value* dividend) {
  const int64_t divisor = x->divisor();
  llvm::Type* own = dividend->getType();
  if (std::has_single_bit(static_cast<uint64_t>(divisor)) && divisor <= INT32_MAX) {
    if (x->Is(Code::kMod)) return b.CreateAnd(dividend, divisor - 1);
    return b.CreateAShr(dividend, std::countr_zero(static_cast<uint64_t>(divisor)));
  }
  const Range range = x->operands[0]->range;
  const int64_t raised = CeilDiv(std::max<int64_t>(-range.min, 0), divisor);
  const bool fits = range.Within(INT32_MIN / 2, INT32_MAX / 2) && divisor <= INT32_MAX / 2;
  llvm::Type* type = own->getWithNewBitWidth(fits ? 32 : 64);
  const auto constant = [&](int64_t value) { return llvm::ConstantInt::get(type, value); };
  Value* natural = b.CreateAdd(b.CreateSExtOrTrunc(dividend, type), constant(raised * divisor));
  if (x->Is(Code::kMod)) return b.CreateURem(natural, constant(divisor));
  return b.CreateSub(b.CreateUDiv(natural, constant(divisor)), constant(raised));
}

Value* Conversion(llvm::IRBuilderBase& b, Rep from, Rep to, Value* value, llvm::Type* type) {
  if (IsFloat(from) && IsFloat(to)) return b.CreateFPCast(value, type);
  if (IsFloat(from))
    return b.CreateFreeze(IsSigned(to) ? b.CreateFPToSI(value, type) : b.CreateFPToUI(value, type));
  if (IsFloat(to))
    return IsSigned(from) ? b.CreateSIToFP(value, type) : b.CreateUIToFP(value, type);
  return b.CreateIntCast(value, type, IsSigned(from));
}

Value* Comparison(llvm::IRBuilderBase& b, Code code, Rep rep, Value* x, Value* y) {
  using enum llvm::CmpInst::Predicate;
  if (IsFloat(rep))
    return b.CreateFCmp(code == Code::kEqual  ? FCMP_OEQ
                        : code == Code::kLess ? FCMP_OLT
                                              : FCMP_OLE,
                        x, y);
  if (code == Code::kEqual) return b.CreateICmpEQ(x, y);
  if (code == Code::kLess) return b.CreateICmp(IsSigned(rep) ? ICMP_SLT : ICMP_ULT, x, y);
  return b.CreateICmp(IsSigned(rep) ? ICMP_SLE : ICMP_ULE, x, y);
}

// Uses the widest form that the library has, as many times as it takes.
Value* LibraryCall(llvm::IRBuilderBase& b, const EmitterTarget& target, Expr x, Values operands) {
  int64_t width = x->lanes;
  while (width > 1 && target.library_symbol(x->name, x->rep, width).empty()) width /= 2;
  llvm::Type* whole = operands[0]->getType();
  llvm::Type* type = width == 1 ? whole->getScalarType()
                                : llvm::FixedVectorType::get(whole->getScalarType(), width);
  const llvm::FunctionCallee function = b.GetInsertBlock()->getModule()->getOrInsertFunction(
      target.library_symbol(x->name, x->rep, width),
      llvm::FunctionType::get(type, std::vector(operands.size(), type), false));

  std::vector<Value*> pieces;
  for (int64_t first = 0; first < x->lanes; first += width) {
    std::vector<Value*> arguments;
    for (Value* operand : operands) {
      arguments.push_back(width == x->lanes ? operand
                          : width == 1      ? b.CreateExtractElement(operand, first)
                                            : b.CreateShuffleVector(operand, Picks(width, first)));
    }
    pieces.push_back(b.CreateCall(function, arguments));
  }
  if (width == x->lanes) return pieces[0];
  if (width > 1) return llvm::concatenateVectors(b, pieces);
  Value* result = llvm::PoisonValue::get(whole);
  for (int64_t lane = 0; lane < x->lanes; ++lane)
    result = b.CreateInsertElement(result, pieces[lane], lane);
  return result;
}

Value* Shuffled(llvm::IRBuilderBase& b, const EmitterTarget& target, Expr x, Values operands) {
  if (!operands[0]->getType()->isVectorTy()) return operands[0];
  if (x->lanes == 1) return b.CreateExtractElement(operands[0], x->picks()[0]);
  Value* shuffled = b.CreateShuffleVector(operands.front(), operands.back(),
                                          std::vector<int>(x->picks().begin(), x->picks().end()));
  // LLVM would spend a third of all its time looking for a better network than a transpose's.
  return operands.size() == 2 && IsFloat(x->rep) && !target.is_gpu
             ? b.CreateArithmeticFence(shuffled, shuffled->getType())
             : shuffled;
}

Value* FloatArithmetic(llvm::IRBuilderBase& b, Code code, Values operands) {
  Value *x = operands.front(), *y = operands.back();
  const auto intrinsic = [&](Intrinsic::ID id) {
    return b.CreateIntrinsic(id, {x->getType()}, {operands.data(), operands.size()});
  };
  switch (code) {
    case Code::kAdd: return b.CreateFAdd(x, y);
    case Code::kSubtract: return b.CreateFSub(x, y);
    case Code::kMultiply: return b.CreateFMul(x, y);
    case Code::kDivide: return b.CreateFDiv(x, y);
    // Without the fence, LLVM makes x * -2 of -(x * 2), which leaves a NaN's sign as it was.
    case Code::kNegate: return b.CreateFNeg(b.CreateArithmeticFence(x, x->getType()));
    case Code::kMultiplyAdd: return intrinsic(Intrinsic::fmuladd);
    case Code::kFusedMultiplyAdd: return intrinsic(Intrinsic::fma);
    case Code::kMin: return intrinsic(Intrinsic::minimum);
    case Code::kMax: return intrinsic(Intrinsic::maximum);
    case Code::kAbs: return intrinsic(Intrinsic::fabs);
    case Code::kCopySign: return intrinsic(Intrinsic::copysign);
    case Code::kSqrt: return intrinsic(Intrinsic::sqrt);
    case Code::kFloor: return intrinsic(Intrinsic::floor);
    case Code::kCeil: return intrinsic(Intrinsic::ceil);
    case Code::kRound: return intrinsic(Intrinsic::round);
    case Code::kRoundEven: return intrinsic(Intrinsic::roundeven);
    default: Bug("not an operation on floats");
  }
}

// AVX-512 has an instruction. Elsewhere it takes two steps, so that the result can be a denormal or
// infinity.
Value* Scaled(llvm::IRBuilderBase& b, const EmitterTarget& target, Value* x, Value* exponent) {
  llvm::Type* integer = exponent->getType();
  if (target.vector_bytes == 64 && integer->getPrimitiveSizeInBits() >= 128)
    return b.CreateIntrinsic(Intrinsic::ldexp, {x->getType(), integer}, {x, exponent});
  Value* half = b.CreateAShr(exponent, 1);
  for (Value* step : {half, b.CreateSub(exponent, half)}) {
    Value* power = b.CreateShl(b.CreateAdd(step, llvm::ConstantInt::get(integer, 127)), 23);
    x = b.CreateFMul(x, b.CreateBitCast(power, x->getType()));
  }
  return x;
}

// No vector unit divides integers. Up to 32 bits, a quotient in f64 is never close enough to the
// next integer to round to it.
Value* Quotient(llvm::IRBuilderBase& b, bool is_signed, Value* x, Value* y) {
  llvm::Type* type = x->getType();
  const unsigned width = type->getScalarSizeInBits();
  if (!type->isVectorTy() || width > 32 || llvm::isa<llvm::Constant>(y) ||
      b.GetInsertBlock()->getModule()->getTargetTriple().isNVPTX())
    return is_signed ? b.CreateSDiv(x, y) : b.CreateUDiv(x, y);
  llvm::Type* real = type->getWithNewType(width > 16 ? b.getDoubleTy() : b.getFloatTy());
  return is_signed
             ? b.CreateFPToSI(b.CreateFDiv(b.CreateSIToFP(x, real), b.CreateSIToFP(y, real)), type)
             : b.CreateFPToUI(b.CreateFDiv(b.CreateUIToFP(x, real), b.CreateUIToFP(y, real)), type);
}

Value* IntegerArithmetic(llvm::IRBuilderBase& b, Code code, bool is_signed, Values operands) {
  Value *x = operands.front(), *y = operands.back();
  switch (code) {
    case Code::kAdd: return b.CreateAdd(x, y);
    case Code::kSubtract: return b.CreateSub(x, y);
    case Code::kMultiply: return b.CreateMul(x, y);
    case Code::kMultiplyAdd: return b.CreateAdd(b.CreateMul(x, operands[1]), y);
    case Code::kDivide: return Quotient(b, is_signed, x, y);
    case Code::kRemainder: return b.CreateSub(x, b.CreateMul(Quotient(b, is_signed, x, y), y));
    case Code::kNegate: return b.CreateNeg(x);
    case Code::kMin:
      return b.CreateBinaryIntrinsic(is_signed ? Intrinsic::smin : Intrinsic::umin, x, y);
    case Code::kMax:
      return b.CreateBinaryIntrinsic(is_signed ? Intrinsic::smax : Intrinsic::umax, x, y);
    case Code::kAnd: return b.CreateAnd(x, y);
    case Code::kOr: return b.CreateOr(x, y);
    case Code::kXor: return b.CreateXor(x, y);
    case Code::kShiftLeft: return b.CreateShl(x, y);
    case Code::kShiftRight: return is_signed ? b.CreateAShr(x, y) : b.CreateLShr(x, y);
    case Code::kLeadingZeros: return b.CreateBinaryIntrinsic(Intrinsic::ctlz, x, b.getFalse());
    case Code::kPopcount: return b.CreateUnaryIntrinsic(Intrinsic::ctpop, x);
    case Code::kMultiplyHigh: {
      const unsigned width = x->getType()->getScalarSizeInBits();
      llvm::Type* wide = x->getType()->getWithNewBitWidth(2 * width);
      Value* product =
          b.CreateMul(b.CreateIntCast(x, wide, is_signed), b.CreateIntCast(y, wide, is_signed));
      return b.CreateTrunc(b.CreateLShr(product, width), x->getType());
    }
    default: Bug("not an operation on integers");
  }
}

}  // namespace

Value* EmitInstructions(llvm::IRBuilderBase& b, const EmitterTarget& target, Expr x,
                        Values operands, llvm::Type* type) {
  const Rep from = x->operands[0]->rep;
  switch (x->code) {
    case Code::kFloorDiv:
    case Code::kMod: return Division(b, x, operands[0]);
    case Code::kShuffle: return Shuffled(b, target, x, operands);
    case Code::kVector: {
      Value* vector = llvm::PoisonValue::get(type);
      for (size_t lane = 0; lane < operands.size(); ++lane)
        vector = b.CreateInsertElement(vector, operands[lane], lane);
      return vector;
    }
    case Code::kRoundToBF16:
      return b.CreateBitCast(b.CreateFPTrunc(operands[0], type->getWithNewType(b.getBFloatTy())),
                             type);
    case Code::kAnyLane:
      return b.CreateIsNotNull(b.CreateBitCast(operands[0], b.getIntNTy(x->operands[0]->lanes)));
    case Code::kDivideByShared: return DivideByShared(b, operands[0], operands[1], operands[2]);
    case Code::kAddPairProducts:
    case Code::kAddByteProducts:
    case Code::kAddBF16Products:
      return AddPackedProducts(b, target, x->code, operands[0], operands[1], operands[2]);
    case Code::kScale: return Scaled(b, target, operands[0], operands[1]);
    case Code::kCall: return LibraryCall(b, target, x, operands);
    case Code::kEqual:
    case Code::kLess:
    case Code::kLessEqual: return Comparison(b, x->code, from, operands[0], operands[1]);
    case Code::kSelect: return b.CreateSelect(operands[0], operands[1], operands[2]);
    case Code::kConvert: return Conversion(b, from, x->rep, operands[0], type);
    case Code::kBitcast: return b.CreateBitCast(operands[0], type);
    default:
      return IsFloat(from) ? FloatArithmetic(b, x->code, operands)
                           : IntegerArithmetic(b, x->code, IsSigned(from), operands);
  }
}

std::vector<int> Picks(int64_t count, int64_t first, int64_t step) {
  std::vector<int> picks(count);
  for (int64_t i = 0; i < count; ++i) picks[i] = static_cast<int>(first + i * step);
  return picks;
}

}  // namespace hlorun::codegen
