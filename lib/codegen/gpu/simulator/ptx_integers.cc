// PTX's instructions on integers, bits and predicates. Where LLVM would leave a result undefined,
// they give what the ISA says, or else a value that nobody could want.
#include <llvm/IR/IRBuilder.h>

#include "codegen/gpu/simulator/ptx_registers.h"

namespace hlorun::codegen::gpu::ptx {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

constexpr uint64_t kUnspecified = 0x5bad'5bad'5bad'5bad;

// One lane of one instruction.
class IntegerOperation {
 public:
  IntegerOperation(const Instruction& x, Registers& registers, unsigned lane)
      : x_(x), type_(x.types.back()), registers_(registers), b_(registers.builder()), lane_(lane) {}

  // Null if it is no such instruction.
  Value* Result() {
    const std::string_view name = x_.name;
    if (name == "add" || name == "addc") return Sum(Lane(1), Lane(2), false);
    if (name == "sub" || name == "subc") return Sum(Lane(1), Lane(2), true);
    if (name == "mul") return Product();
    if (name == "mad" || name == "madc") {
      Value* product = Product();
      return Sum(product, Whole(3, product->getType()->getIntegerBitWidth()), false);
    }
    if (name == "div" || name == "rem") return Division();
    if (name == "neg") return b_.CreateNeg(Lane(1));
    if (name == "abs") return b_.CreateBinaryIntrinsic(Intrinsic::abs, Lane(1), b_.getFalse());
    if (name == "min" || name == "max") return Extreme();
    if (name == "not") return b_.CreateNot(Lane(1));
    if (name == "and") return b_.CreateAnd(Lane(1), Lane(2));
    if (name == "or") return b_.CreateOr(Lane(1), Lane(2));
    if (name == "xor") return b_.CreateXor(Lane(1), Lane(2));
    if (name == "shl") return ShiftedLeft(Lane(1), Whole(2));
    if (name == "shr") return ShiftedRight(Lane(1), Whole(2));
    if (name == "shf") return FunnelShift();
    if (name == "bfe") return Field();
    if (name == "bfi") return WithField();
    if (name == "prmt") return PermutedBytes();
    if (name == "popc") return b_.CreateUnaryIntrinsic(Intrinsic::ctpop, Lane(1));
    if (name == "brev") return b_.CreateUnaryIntrinsic(Intrinsic::bitreverse, Lane(1));
    if (name == "clz") return b_.CreateBinaryIntrinsic(Intrinsic::ctlz, Lane(1), b_.getFalse());
    if (name == "setp") return Comparison();
    if (name == "cvt") return Extended(Lane(1), x_.types[0].bits);
    return nullptr;
  }

 private:
  Value* Lane(size_t i) { return registers_.ReadLane(x_.operands[i][0], type_, lane_); }
  Value* Whole(size_t i, unsigned bits = 32) { return registers_.Read(x_.operands[i][0], bits); }
  Value* Constant(uint64_t value) { return registers_.Read({.number = value}, type_.bits); }
  Value* Extended(Value* value, unsigned bits) {
    return b_.CreateIntCast(value, b_.getIntNTy(bits), type_.is_signed());
  }

  // A name that ends in c takes the carry or the borrow, and `.cc` leaves it.
  Value* Sum(Value* x, Value* y, bool subtracts) {
    const auto operation = subtracts ? llvm::Instruction::Sub : llvm::Instruction::Add;
    const bool takes_carry = x_.name.ends_with('c');
    if (!takes_carry && !x_.Has("cc")) return b_.CreateBinOp(operation, x, y);
    llvm::Type* wide = b_.getIntNTy(2 * type_.bits);
    Value* sum = b_.CreateBinOp(operation, b_.CreateZExt(x, wide), b_.CreateZExt(y, wide));
    if (takes_carry)
      sum = b_.CreateBinOp(operation, sum, b_.CreateZExt(registers_.Read(kCarry, 1), wide));
    if (x_.Has("cc")) registers_.Write(kCarry, b_.CreateLShr(sum, type_.bits));
    return b_.CreateTrunc(sum, x->getType());
  }

  Value* Product() {
    if (x_.Has("lo")) return b_.CreateMul(Lane(1), Lane(2));
    Value* wide =
        b_.CreateMul(Extended(Lane(1), 2 * type_.bits), Extended(Lane(2), 2 * type_.bits));
    return x_.Has("wide") ? wide : Extended(b_.CreateLShr(wide, type_.bits), type_.bits);
  }

  // A GPU does not trap.
  Value* Division() {
    Value *x = Lane(1), *y = Lane(2), *is_open = b_.CreateIsNull(y);
    if (type_.is_signed()) {
      Value* overflows = b_.CreateAnd(b_.CreateICmpEQ(x, Constant(uint64_t{1} << (type_.bits - 1))),
                                      b_.CreateICmpEQ(y, Constant(-1)));
      is_open = b_.CreateOr(is_open, overflows);
    }
    using enum llvm::Instruction::BinaryOps;
    const auto operation =
        x_.name == "div" ? (type_.is_signed() ? SDiv : UDiv) : (type_.is_signed() ? SRem : URem);
    Value* result = b_.CreateBinOp(operation, x, b_.CreateSelect(is_open, Constant(1), y));
    return b_.CreateSelect(is_open, Constant(kUnspecified), result);
  }

  Value* Extreme() {
    const Intrinsic::ID id = x_.name == "min"
                                 ? (type_.is_signed() ? Intrinsic::smin : Intrinsic::umin)
                                 : (type_.is_signed() ? Intrinsic::smax : Intrinsic::umax);
    Value* extreme = b_.CreateBinaryIntrinsic(id, Lane(1), Lane(2));
    return x_.Has("relu") ? b_.CreateBinaryIntrinsic(Intrinsic::smax, extreme, Constant(0))
                          : extreme;
  }

  // A shift past the width shifts everything out.
  Value* Shifted(llvm::Instruction::BinaryOps operation, Value* x, Value* count,
                 Value* past_width) {
    Value* is_within = b_.CreateICmpULT(count, b_.getInt32(type_.bits));
    Value* shifted = b_.CreateBinOp(operation, x, b_.CreateZExtOrTrunc(count, x->getType()));
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(is_within))
      return known->isOne() ? shifted : past_width;
    return b_.CreateSelect(is_within, shifted, past_width);
  }
  Value* ShiftedLeft(Value* x, Value* count) {
    return Shifted(llvm::Instruction::Shl, x, count, Constant(0));
  }
  Value* ShiftedRight(Value* x, Value* count) {
    return type_.is_signed()
               ? Shifted(llvm::Instruction::AShr, x, count, b_.CreateAShr(x, type_.bits - 1))
               : Shifted(llvm::Instruction::LShr, x, count, Constant(0));
  }
  Value* LowOnes(Value* count) { return b_.CreateNot(ShiftedLeft(Constant(-1), count)); }

  Value* FunnelShift() {
    Value* count = x_.Has("wrap")
                       ? b_.CreateAnd(Whole(3), 31)
                       : b_.CreateBinaryIntrinsic(Intrinsic::umin, Whole(3), Constant(32));
    count = b_.CreateZExt(count, b_.getInt64Ty());
    Value* both = registers_.Joined({Lane(1), Lane(2)});
    return Extended(
        x_.Has("l") ? b_.CreateLShr(b_.CreateShl(both, count), 32) : b_.CreateLShr(both, count),
        32);
  }

  Value* Field() {
    Value *shifted = ShiftedRight(Lane(1), b_.CreateAnd(Whole(2), 0xff)),
          *mask = LowOnes(b_.CreateAnd(Whole(3), 0xff)), *field = b_.CreateAnd(shifted, mask);
    if (!type_.is_signed()) return field;
    Value* sign_bit = b_.CreateXor(mask, b_.CreateLShr(mask, 1));
    return b_.CreateSub(b_.CreateXor(field, sign_bit), sign_bit);
  }

  Value* WithField() {
    Value* first = b_.CreateAnd(Whole(3), 0xff);
    Value* mask = ShiftedLeft(LowOnes(b_.CreateAnd(Whole(4), 0xff)), first);
    return b_.CreateOr(b_.CreateAnd(ShiftedLeft(Lane(1), first), mask),
                       b_.CreateAnd(Lane(2), b_.CreateNot(mask)));
  }

  // Each nibble picks one of eight bytes, or with its high bit that byte's sign.
  Value* PermutedBytes() {
    Value* both = registers_.Joined({Lane(1), Lane(2)});
    std::vector<Value*> bytes;
    for (int i = 0; i < 4; ++i) {
      Value* nibble = b_.CreateLShr(b_.CreateZExt(Whole(3), b_.getInt64Ty()), 4 * i);
      Value* byte = Extended(b_.CreateLShr(both, b_.CreateShl(b_.CreateAnd(nibble, 7), 3)), 8);
      bytes.push_back(b_.CreateAShr(byte, b_.CreateSelect(b_.CreateIsNull(b_.CreateAnd(nibble, 8)),
                                                          b_.getInt8(0), b_.getInt8(7))));
    }
    return registers_.Joined(bytes);
  }

  Value* Comparison() {
    using enum llvm::CmpInst::Predicate;
    const auto predicate = x_.Has("eq")   ? ICMP_EQ
                           : x_.Has("ne") ? ICMP_NE
                           : x_.Has("lt") ? ICMP_ULT
                           : x_.Has("le") ? ICMP_ULE
                           : x_.Has("gt") ? ICMP_UGT
                                          : ICMP_UGE;
    return b_.CreateICmp(
        type_.is_signed() ? llvm::ICmpInst::getSignedPredicate(predicate) : predicate, Lane(1),
        Lane(2));
  }

  const Instruction& x_;
  const Type type_;  // of the operands
  Registers& registers_;
  llvm::IRBuilderBase& b_;
  const unsigned lane_;
};

}  // namespace

bool ComputeOnIntegers(const Instruction& x, Registers& registers) {
  if (x.Has("sat")) return false;
  std::vector<Value*> lanes;
  for (unsigned lane = 0; lane < x.types.back().lanes; ++lane)
    lanes.push_back(IntegerOperation(x, registers, lane).Result());
  if (lanes[0] == nullptr) return false;
  registers.Write(x.operands[0][0], registers.Joined(lanes), x.types[0].is_signed());
  return true;
}

}  // namespace hlorun::codegen::gpu::ptx
