// PTX's instructions on floats. Those of 16 bits are computed in f32.
//
// The ISA says which NaN results only for arithmetic in f64. Elsewhere, and so for `neg` and `abs`
// too, cards give the one whose bits are all ones but the sign, and so does this.
#include <llvm/IR/IRBuilder.h>

#include "codegen/gpu/simulator/float_units.h"
#include "codegen/gpu/simulator/ptx_registers.h"

namespace hlorun::codegen::gpu::ptx {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

class FloatOperation {
 public:
  FloatOperation(const Instruction& x, Registers& registers)
      : x_(x),
        to_(x.types.front()),
        from_(x.types.back()),
        registers_(registers),
        b_(registers.builder()) {}

  bool Run() && {
    const Operand& result = x_.operands[0];
    if (x_.name == "setp") {
      for (; lane_ < result.size(); ++lane_) registers_.Write(result[lane_], Comparison());
      return true;
    }
    if (x_.name == "copysign") {
      const llvm::APInt sign = llvm::APInt::getSignMask(to_.bits);
      registers_.Write(result[0],
                       b_.CreateOr(b_.CreateAnd(Bits(1), sign), b_.CreateAnd(Bits(2), ~sign)));
      return true;
    }
    if (!to_.is_float()) {
      registers_.Write(result[0], ToInteger(), to_.is_signed());
      return true;
    }
    std::vector<Value*> lanes;
    for (; lane_ < to_.lanes; ++lane_) {
      Value* value = x_.name == "cvt" ? ToFloat() : x_.Has("approx") ? Approximation() : Rounded();
      if (value == nullptr) return false;
      value = Flushed(x_.Has("sat") ? Saturated(value) : value);
      lanes.push_back(BitsOf(value));
      if (to_.lanes == 1 && to_.bits > 16) {
        registers_.WriteFloat(result[0], value, lanes[0]);
        return true;
      }
    }
    registers_.Write(result[0], registers_.Joined(lanes));
    return true;
  }

 private:
  llvm::Type* Real(Type type) const { return type.bits == 64 ? b_.getDoubleTy() : b_.getFloatTy(); }
  Value* Bits(size_t i) {
    return registers_.ReadLane(x_.operands[i][0], from_, from_.lanes > 1 ? lane_ : 0);
  }
  Value* Call(Intrinsic::ID id, std::initializer_list<Value*> arguments) {
    return b_.CreateIntrinsic(id, {(*arguments.begin())->getType()}, arguments);
  }
  // Of one of our own functions, which takes a kind and floats.
  Value* Call(auto* function, auto kind, std::vector<Value*> arguments) {
    std::vector<llvm::Type*> types(arguments.size() + 1, b_.getFloatTy());
    types[0] = b_.getInt32Ty();
    arguments.insert(arguments.begin(), b_.getInt32(static_cast<uint32_t>(kind)));
    return b_.CreateCall(
        llvm::FunctionType::get(b_.getFloatTy(), types, false),
        b_.CreateIntToPtr(b_.getInt64(reinterpret_cast<uintptr_t>(function)), b_.getPtrTy()),
        arguments);
  }
  static Value* Like(Value* x, double value) { return llvm::ConstantFP::get(x->getType(), value); }

  Value* Float(size_t i) {
    if (from_.kind == Type::Kind::kBFloat)
      return b_.CreateBitCast(registers_.Joined({b_.getInt16(0), Bits(i)}), b_.getFloatTy());
    if (from_.bits == 16)
      return b_.CreateFPExt(b_.CreateBitCast(Bits(i), b_.getHalfTy()), b_.getFloatTy());
    return Flushed(from_.lanes > 1 ? b_.CreateBitCast(Bits(i), Real(from_))
                                   : registers_.ReadFloat(x_.operands[i][0], Real(from_)));
  }

  Value* BitsOf(Value* value) {
    llvm::Type* type = b_.getIntNTy(to_.bits);
    Value* bits = nullptr;
    if (to_.kind ==
        Type::Kind::kBFloat) {  // by hand, since the host's instruction flushes denormals
      Value* wide = b_.CreateBitCast(value, b_.getInt32Ty());
      Value* bias = b_.CreateAdd(b_.CreateAnd(b_.CreateLShr(wide, 16), 1), b_.getInt32(0x7fff));
      bits = b_.CreateTrunc(b_.CreateLShr(b_.CreateAdd(wide, bias), 16), type);
    } else {
      bits =
          b_.CreateBitCast(to_.bits == 16 ? b_.CreateFPTrunc(value, b_.getHalfTy()) : value, type);
    }
    if (to_.bits == 64 && x_.name != "neg" && x_.name != "abs") return bits;
    return b_.CreateSelect(b_.CreateFCmpUNO(value, value),
                           b_.getInt(llvm::APInt::getSignedMaxValue(to_.bits)), bits);
  }

  Value* Flushed(Value* x) {
    if (!x_.Has("ftz")) return x;
    const double least = x->getType()->isDoubleTy() ? 0x1p-1022 : 0x1p-126;
    return b_.CreateSelect(b_.CreateFCmpOLT(Call(Intrinsic::fabs, {x}), Like(x, least)),
                           Call(Intrinsic::copysign, {Like(x, 0), x}), x);
  }

  // To [0, 1], and a NaN to 0.
  Value* Saturated(Value* x) {
    x = b_.CreateSelect(b_.CreateFCmpOGT(x, Like(x, 0)), x, Like(x, 0));
    return b_.CreateSelect(b_.CreateFCmpOLT(x, Like(x, 1)), x, Like(x, 1));
  }

  std::optional<Direction> DirectedRounding() const {
    if (x_.Has("rz")) return Direction::kToZero;
    if (x_.Has("rm")) return Direction::kDown;
    return x_.Has("rp") ? std::optional(Direction::kUp) : std::nullopt;
  }

  // These give null for an instruction that they do not know.
  Value* Rounded() {
    const std::string_view name = x_.name;
    Value *a = Float(1), *last = Float(x_.operands.size() - 1);
    if (x_.Has("relu")) return nullptr;
    if (const std::optional<Direction> direction = DirectedRounding()) {
      if (to_.bits != 32 || (name != "fma" && name != "add")) return nullptr;
      return Call(DirectedMultiplyAdd, *direction,
                  {a, name == "fma" ? Float(2) : Like(a, 1), last});
    }
    if (name == "add") return b_.CreateFAdd(a, last);
    if (name == "sub") return b_.CreateFSub(a, last);
    if (name == "mul") return b_.CreateFMul(a, last);
    if (name == "div") return b_.CreateFDiv(a, last);
    if (name == "rcp") return b_.CreateFDiv(Like(a, 1), a);
    if (name == "fma") return Call(Intrinsic::fma, {a, Float(2), last});
    if (name == "sqrt") return Call(Intrinsic::sqrt, {a});
    if (name == "neg") return b_.CreateFNeg(a);
    if (name == "abs") return Call(Intrinsic::fabs, {a});
    if (name != "min" && name != "max") return nullptr;
    const Intrinsic::ID id = name == "min"
                                 ? (x_.Has("NaN") ? Intrinsic::minimum : Intrinsic::minimumnum)
                                 : (x_.Has("NaN") ? Intrinsic::maximum : Intrinsic::maximumnum);
    for (size_t i = 2; i < x_.operands.size(); ++i) a = Call(id, {a, Float(i)});
    return a;
  }

  Value* Approximation() {
    const std::optional<Unit> unit = UnitNamed(x_.name);
    if (!unit || to_.bits == 16) return nullptr;
    if (to_.bits == 32) return Call(Approximate, *unit, {Float(1), Float(x_.operands.size() - 1)});
    // In f64 there are two of them, which see and give only the upper half of the bits.
    const auto upper_half = [&](Value* x) {
      Value* bits = b_.CreateAnd(b_.CreateBitCast(x, b_.getInt64Ty()), ~uint64_t{UINT32_MAX});
      return b_.CreateSelect(b_.CreateFCmpUNO(x, x), x, b_.CreateBitCast(bits, x->getType()));
    };
    Value* a = upper_half(Float(1));
    if (unit == Unit::kReciprocalRoot) a = Call(Intrinsic::sqrt, {a});
    return upper_half(b_.CreateFDiv(Like(a, 1), a));
  }

  Value* Integral(Value* x) {
    if (x_.Has("rni")) return Call(Intrinsic::roundeven, {x});
    if (x_.Has("rzi")) return Call(Intrinsic::trunc, {x});
    if (x_.Has("rmi")) return Call(Intrinsic::floor, {x});
    return x_.Has("rpi") ? Call(Intrinsic::ceil, {x}) : x;
  }

  Value* ToFloat() {
    if (DirectedRounding() || x_.Has("relu")) return nullptr;
    if (!from_.is_float()) {
      return from_.is_signed() ? b_.CreateSIToFP(Bits(1), Real(to_))
                               : b_.CreateUIToFP(Bits(1), Real(to_));
    }
    Value* x = Integral(Float(to_.lanes - lane_));  // of two, the first goes to the upper half
    return to_.bits == 16 && to_.kind == Type::Kind::kFloat ? x : b_.CreateFPCast(x, Real(to_));
  }

  // It saturates. A NaN gives 0, but the sign bit alone if either type has 64 bits.
  Value* ToInteger() {
    Value* x = Integral(Float(1));
    Value* integer =
        b_.CreateIntrinsic(to_.is_signed() ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
                           {b_.getIntNTy(to_.bits), x->getType()}, {x});
    if (to_.bits < 64 && from_.bits < 64) return integer;
    return b_.CreateSelect(b_.CreateFCmpUNO(x, x), b_.getInt(llvm::APInt::getSignMask(to_.bits)),
                           integer);
  }

  Value* Comparison() {
    // In the order of LLVM's predicates, from FCMP_OEQ on.
    static constexpr auto kNames =
        std::to_array<std::string_view>({"eq", "gt", "ge", "lt", "le", "ne", "num", "nan", "equ",
                                         "gtu", "geu", "ltu", "leu", "neu"});
    const auto place = std::ranges::find(kNames, x_.modifiers[0]) - kNames.begin();
    return b_.CreateFCmp(static_cast<llvm::CmpInst::Predicate>(llvm::CmpInst::FCMP_OEQ + place),
                         Float(1), Float(2));
  }

  const Instruction& x_;
  const Type to_, from_;
  Registers& registers_;
  llvm::IRBuilderBase& b_;
  unsigned lane_ = 0;
};

}  // namespace

bool ComputeOnFloats(const Instruction& x, Registers& registers) {
  return FloatOperation(x, registers).Run();
}

}  // namespace hlorun::codegen::gpu::ptx
