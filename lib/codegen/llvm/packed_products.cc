#include "codegen/llvm/packed_products.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

namespace hlorun::codegen {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

bool FillsARegister(const EmitterTarget& target, int64_t words) {
  return words >= 4 && 4 * words <= target.vector_bytes;
}

// LLVM would find x86's instruction in the general form too, but that doubles a kernel's compile
// time.
Value* AddPairProducts(llvm::IRBuilderBase& b, const EmitterTarget& target, Value* x, Value* y,
                       Value* sums) {
  const int64_t lanes = llvm::cast<llvm::FixedVectorType>(x->getType())->getNumElements();
  const auto halves = [&](Value* pairs) {
    return b.CreateBitCast(pairs, llvm::FixedVectorType::get(b.getInt16Ty(), 2 * lanes));
  };
  if (b.GetInsertBlock()->getModule()->getTargetTriple().isX86() && FillsARegister(target, lanes)) {
    return b.CreateAdd(sums, b.CreateIntrinsic(lanes == 4   ? Intrinsic::x86_sse2_pmadd_wd
                                               : lanes == 8 ? Intrinsic::x86_avx2_pmadd_wd
                                                            : Intrinsic::x86_avx512_pmaddw_d_512,
                                               {halves(x), halves(y)}));
  }
  const auto widened = [&](Value* pairs) {
    return b.CreateSExt(halves(pairs), llvm::FixedVectorType::get(b.getInt32Ty(), 2 * lanes));
  };
  Value* products = b.CreateMul(widened(x), widened(y));
  return b.CreateAdd(sums, b.CreateAdd(b.CreateShuffleVector(products, Picks(lanes, 0, 2)),
                                       b.CreateShuffleVector(products, Picks(lanes, 1, 2))));
}

Value* AddByteProducts(llvm::IRBuilderBase& b, const EmitterTarget& target, Value* x, Value* y,
                       Value* sums) {
  const int64_t lanes = llvm::cast<llvm::FixedVectorType>(x->getType())->getNumElements();
  llvm::Type* bytes = llvm::FixedVectorType::get(b.getInt8Ty(), 4 * lanes);
  x = b.CreateBitCast(x, bytes);
  y = b.CreateBitCast(y, bytes);
  if (target.has_vnni && FillsARegister(target, lanes)) {
    return b.CreateIntrinsic(lanes == 4   ? Intrinsic::x86_avx512_vpdpbusd_128
                             : lanes == 8 ? Intrinsic::x86_avx512_vpdpbusd_256
                                          : Intrinsic::x86_avx512_vpdpbusd_512,
                             {sums, x, y});
  }
  llvm::Type* wide = bytes->getWithNewBitWidth(32);
  Value* products = b.CreateMul(b.CreateZExt(x, wide), b.CreateSExt(y, wide));
  for (int64_t byte = 0; byte < 4; ++byte)
    sums = b.CreateAdd(sums, b.CreateShuffleVector(products, Picks(lanes, byte, 4)));
  return sums;
}

// The f32 with these bits, or a zero of its sign in place of a denormal.
Value* Flushed(llvm::IRBuilderBase& b, Value* bits) {
  constexpr uint32_t kSign = 0x80000000, kExponent = 0x7f800000;
  return b.CreateBitCast(
      b.CreateSelect(b.CreateIsNull(b.CreateAnd(bits, kExponent)), b.CreateAnd(bits, kSign), bits),
      bits->getType()->getWithNewType(b.getFloatTy()));
}

Value* AddBF16Products(llvm::IRBuilderBase& b, const EmitterTarget& target, Value* x, Value* y,
                       Value* sums) {
  const int64_t lanes = llvm::cast<llvm::FixedVectorType>(x->getType())->getNumElements();
  if (target.has_bf16_products && FillsARegister(target, lanes)) {
    llvm::Type* halves = llvm::FixedVectorType::get(b.getBFloatTy(), 2 * lanes);
    return b.CreateIntrinsic(lanes == 4   ? Intrinsic::x86_avx512bf16_dpbf16ps_128
                             : lanes == 8 ? Intrinsic::x86_avx512bf16_dpbf16ps_256
                                          : Intrinsic::x86_avx512bf16_dpbf16ps_512,
                             {sums, b.CreateBitCast(x, halves), b.CreateBitCast(y, halves)});
  }
  const auto flushed = [&](Value* f32) { return Flushed(b, b.CreateBitCast(f32, x->getType())); };
  for (const int shift : {0, 16}) {
    const auto half = [&](Value* pair) {
      return Flushed(b, b.CreateAnd(b.CreateShl(pair, shift), 0xffff0000));
    };
    sums = b.CreateIntrinsic(Intrinsic::fma, {sums->getType()}, {half(x), half(y), flushed(sums)});
  }
  return flushed(sums);
}

}  // namespace

Value* AddPackedProducts(llvm::IRBuilderBase& b, const EmitterTarget& target, Code code, Value* x,
                         Value* y, Value* sums) {
  if (code == Code::kAddPairProducts) return AddPairProducts(b, target, x, y, sums);
  if (code == Code::kAddByteProducts) return AddByteProducts(b, target, x, y, sums);
  return AddBF16Products(b, target, x, y, sums);
}

}  // namespace hlorun::codegen
