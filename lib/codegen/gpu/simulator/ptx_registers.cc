#include "codegen/gpu/simulator/ptx_registers.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "support/error.h"

namespace hlorun::codegen::gpu::ptx {

using llvm::Value;

void Registers::Declare(const Variable& variable) {
  widths_[variable.name] = variable.type.bits * variable.type.lanes;
  slots_.erase(variable.name);
  known_.erase(variable.name);
}

llvm::AllocaInst* Registers::Allocate(llvm::Type* type, int64_t alignment) {
  return new llvm::AllocaInst(type, 0, nullptr, llvm::Align(alignment), "",
                              b_.GetInsertBlock()->getParent()->front().begin());
}

llvm::AllocaInst* Registers::SlotOf(std::string_view name) {
  llvm::AllocaInst*& slot = slots_[name];
  if (slot != nullptr) return slot;
  auto width = widths_.find(name);
  if (width == widths_.end())
    width = widths_.find(name.substr(0, name.find_last_not_of("0123456789") + 1));
  if (width == widths_.end()) Bug(fmt::format("gpu-sim does not know PTX's {}", name));
  return slot = all_slots_.emplace_back(Allocate(b_.getIntNTy(width->second), 8));
}

Value* Registers::Read(const Term& term, unsigned bits) {
  llvm::IntegerType* type = b_.getIntNTy(bits);
  Value* number = b_.getInt(llvm::APInt(64, term.number).trunc(bits));
  if (term.name.empty()) return number;
  Value* value = nullptr;
  if (const auto known = known_.find(term.name); known != known_.end()) {
    value = known->second.bits;
  } else if (const auto constant = constants_.find(term.name); constant != constants_.end()) {
    value = constant->second;
  } else {
    llvm::AllocaInst* slot = SlotOf(term.name);
    value = b_.CreateLoad(slot->getAllocatedType(), slot);
    known_[term.name] = {value};
  }
  value = b_.CreateZExtOrTrunc(value, type);
  return term.number == 0 ? value : b_.CreateAdd(value, number);
}

void Registers::Write(const Term& term, Value* value, bool is_signed) {
  if (term.name == "_") return;
  llvm::AllocaInst* slot = SlotOf(term.name);
  value = b_.CreateIntCast(value, slot->getAllocatedType(), is_signed);
  b_.CreateStore(value, slot);
  known_[term.name] = {value};
}

void Registers::WriteFloat(const Term& term, Value* value, Value* bits) {
  Write(term, bits);
  known_[term.name].as_float = value;
}

Value* Registers::ReadFloat(const Term& term, llvm::Type* type) {
  const auto known = known_.find(term.name);
  Value* value = known != known_.end() ? known->second.as_float : nullptr;
  if (value != nullptr && value->getType() == type) return value;
  return b_.CreateBitCast(Read(term, type->getScalarSizeInBits()), type);
}

Value* Registers::ReadLane(const Term& term, Type type, unsigned lane) {
  Value* whole = Read(term, type.bits * type.lanes);
  return b_.CreateTrunc(lane > 0 ? b_.CreateLShr(whole, lane * type.bits) : whole,
                        b_.getIntNTy(type.bits));
}

Value* Registers::Joined(const std::vector<Value*>& lanes) {
  const unsigned bits = lanes[0]->getType()->getIntegerBitWidth();
  llvm::Type* type = b_.getIntNTy(bits * lanes.size());
  Value* whole = b_.CreateZExt(lanes[0], type);
  for (size_t lane = 1; lane < lanes.size(); ++lane)
    whole = b_.CreateOr(whole, b_.CreateShl(b_.CreateZExt(lanes[lane], type), lane * bits));
  return whole;
}

void Registers::Promote() {
  llvm::DominatorTree dominators(*b_.GetInsertBlock()->getParent());
  llvm::PromoteMemToReg(all_slots_, dominators);
}

}  // namespace hlorun::codegen::gpu::ptx
