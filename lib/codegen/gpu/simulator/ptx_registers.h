// What the instructions of one PTX function work on, as values of the host's LLVM IR.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "codegen/gpu/simulator/ptx_parser.h"

namespace llvm {
class AllocaInst;
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace hlorun::codegen::gpu::ptx {

class Registers {
 public:
  // Values are made where `builder` stands.
  explicit Registers(llvm::IRBuilderBase& builder) : b_(builder) {}

  llvm::IRBuilderBase& builder() const { return b_; }

  void Declare(const Variable& variable);
  // Makes `name` stand for an integer that never changes, such as an address.
  void Bind(std::string_view name, llvm::Value* value) { constants_[name] = value; }
  // A place on the stack.
  llvm::AllocaInst* Allocate(llvm::Type* type, int64_t alignment);

  // An operand is cut to the instruction's width, and a result is extended to its register's.
  llvm::Value* Read(const Term& term, unsigned bits);
  void Write(const Term& term, llvm::Value* value, bool is_signed = false);
  // `bits` are those of `value`, but for which NaN it is. Arithmetic does not need them, so most
  // are never computed.
  void WriteFloat(const Term& term, llvm::Value* value, llvm::Value* bits);
  llvm::Value* ReadFloat(const Term& term, llvm::Type* type);

  // Of each of the type's lanes, which lie side by side in one register.
  llvm::Value* ReadLane(const Term& term, Type type, unsigned lane);
  llvm::Value* Joined(const std::vector<llvm::Value*>& lanes);

  // Values that were known until now may not reach what is built next.
  void ForgetValues() { known_.clear(); }
  // Takes the registers off the stack, once the function is whole.
  void Promote();

 private:
  struct Known {
    llvm::Value *bits, *as_float = nullptr;
  };

  llvm::AllocaInst* SlotOf(std::string_view name);

  llvm::IRBuilderBase& b_;
  absl::flat_hash_map<std::string_view, unsigned> widths_;  // by a name, or by how names start
  absl::flat_hash_map<std::string_view, llvm::AllocaInst*> slots_;
  absl::flat_hash_map<std::string_view, llvm::Value*> constants_;
  absl::flat_hash_map<std::string_view, Known> known_;
  std::vector<llvm::AllocaInst*> all_slots_;
};

// The flag that `.cc` sets, which has no name in PTX.
constexpr Term kCarry = {"CC.CF"};

// Each carries out an instruction of its kind, and says whether `x` is one.
bool ComputeOnIntegers(const Instruction& x, Registers& registers);
bool ComputeOnFloats(const Instruction& x, Registers& registers);

}  // namespace hlorun::codegen::gpu::ptx
