// A kernel becomes the function of one thread. Its addresses are the host's in every space, and
// whatever involves other threads becomes a call of its simulator::ThreadContext.
#include "codegen/gpu/simulator/ptx_translator.h"

#include <absl/container/flat_hash_set.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "codegen/gpu/simulator/ptx_registers.h"
#include "codegen/llvm/jit.h"

namespace hlorun::codegen::gpu::ptx {
namespace {

using llvm::Value;
using simulator::Primitive;
using simulator::ThreadContext;

// Registers of ours, which gather the faults of all accesses until the function returns.
constexpr Term kMisalignment = {"misalignment"}, kLeavesSharedMemory = {"leaves shared memory"};

// An instruction with any other modifier might mean something else.
bool HasKnownModifiers(const Instruction& x) {
  static const absl::flat_hash_set<std::string_view> known = {
      "rn",     "rz", "rm", "rp",   "rni", "rzi", "rmi", "rpi",  "ftz",   "sat", "NaN", "relu",
      "approx", "lo", "hi", "wide", "cc",  "l",   "r",   "wrap", "clamp", "eq",  "ne",  "lt",
      "le",     "gt", "ge", "equ",  "neu", "ltu", "leu", "gtu",  "geu",   "num", "nan"};
  return std::ranges::all_of(x.modifiers,
                             [](std::string_view word) { return known.contains(word); });
}

std::optional<Primitive> PrimitiveOf(std::string_view opcode) {
  using enum Primitive;
  static const absl::flat_hash_map<std::string_view, Primitive> primitives = {
      {"bar.sync", kBarrier},
      {"shfl.sync.idx.b32", kShuffle},
      {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", kMultiplyBF16},
      {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", kMultiplyF16},
      {"ldmatrix.sync.aligned.m8n8.x4.shared.b16", kLoadMatrices},
      {"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", kLoadTransposed},
      {"cp.async.cg.shared.global", kStartCopy},
      {"cp.async.wait_all", kAwaitCopies}};
  const auto entry = primitives.find(opcode);
  return entry != primitives.end() ? std::optional(entry->second) : std::nullopt;
}

// A kernel takes its ThreadContext. Any other function takes that and the addresses of its
// parameters.
llvm::Function* Declare(llvm::Module& host, const Function& function) {
  llvm::IRBuilder<> b(host.getContext());
  const std::vector<llvm::Type*> types(function.is_kernel ? 1 : 1 + function.parameters.size(),
                                       b.getPtrTy());
  llvm::Function* declared =
      llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), types, false),
                             llvm::Function::ExternalLinkage, function.name, host);
  declared->addFnAttr(llvm::Attribute::NoUnwind);
  return declared;
}

// libdevice's tables.
void Define(llvm::Module& host, const Variable& table) {
  std::string bytes(table.bytes(), 0);
  const size_t each = table.type.bits / 8;
  for (size_t i = 0; i < table.initializer.size(); ++i)
    std::memcpy(&bytes[i * each], &table.initializer[i], each);
  llvm::Constant* data = llvm::ConstantDataArray::getString(host.getContext(), bytes, false);
  (new llvm::GlobalVariable(host, data->getType(), true, llvm::GlobalValue::InternalLinkage, data,
                            table.name))
      ->setAlignment(llvm::Align(table.alignment));
}

class FunctionTranslator {
 public:
  FunctionTranslator(llvm::Function& host, SimulatedFault fault)
      : host_(host), fault_(fault), b_(llvm::BasicBlock::Create(host.getContext(), "", &host)) {}

  // Returns all but its code, if it is a kernel.
  simulator::Kernel Run(const Module& module, const Function& function) && {
    kernel_ = {.block_size = function.block_size,
               .parameter_count = std::ssize(function.parameters)};
    Begin(module, function);
    for (const Statement& statement : function.body)
      std::visit([&](const auto& each) { Translate(each); }, statement);
    Return();
    b_.CreateUnreachable();
    registers_.Promote();
    return kernel_;
  }

 private:
  Value* Place(size_t offset) {
    return b_.CreateConstGEP1_64(b_.getInt8Ty(), host_.getArg(0), offset);
  }
  Value* Field(size_t offset, unsigned bits) {
    return b_.CreateLoad(b_.getIntNTy(bits), Place(offset));
  }
  Value* AsInteger(Value* pointer) { return b_.CreatePtrToInt(pointer, b_.getInt64Ty()); }
  Value* Pointer(const Term& term) {
    return b_.CreateIntToPtr(registers_.Read(term, 64), b_.getPtrTy());
  }

  void Begin(const Module& module, const Function& function) {
    registers_.Declare({.name = kCarry.name, .type = {.bits = 1}});
    for (const Term& faults : {kMisalignment, kLeavesSharedMemory}) {
      registers_.Declare({.name = faults.name, .type = {.bits = 64}});
      registers_.Write(faults, b_.getInt64(0));
    }
    registers_.Bind("%tid.x", Field(offsetof(ThreadContext, thread), 32));
    registers_.Bind("%ctaid.x", Field(offsetof(ThreadContext, block), 32));
    shared_memory_ = Field(offsetof(ThreadContext, shared_memory), 64);
    shared_bytes_ = Field(offsetof(ThreadContext, shared_bytes), 64);
    for (const Variable& variable : module.variables) {
      registers_.Bind(variable.name,
                      variable.space == "shared"
                          ? shared_memory_
                          : AsInteger(host_.getParent()->getNamedValue(variable.name)));
    }
    Value* parameters = Field(offsetof(ThreadContext, parameters), 64);
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      registers_.Bind(function.parameters[i].name,
                      function.is_kernel ? b_.CreateAdd(parameters, b_.getInt64(i * sizeof(void*)))
                                         : AsInteger(host_.getArg(i + 1)));
    }
  }

  llvm::BasicBlock* BlockAt(std::string_view label) {
    llvm::BasicBlock*& block = blocks_[label];
    return block != nullptr ? block : block = llvm::BasicBlock::Create(host_.getContext());
  }
  void Enter(llvm::BasicBlock* block) {
    block->insertInto(&host_);
    b_.SetInsertPoint(block);
    registers_.ForgetValues();
  }
  void EnterNewBlock() { Enter(llvm::BasicBlock::Create(host_.getContext())); }

  void Return() {
    for (const auto& [faults, offset] :
         {std::pair(kMisalignment, offsetof(ThreadContext, misalignment)),
          {kLeavesSharedMemory, offsetof(ThreadContext, leaves_shared_memory)}})
      b_.CreateStore(b_.CreateOr(Field(offset, 64), registers_.Read(faults, 64)), Place(offset));
    b_.CreateRetVoid();
    EnterNewBlock();
  }

  void Translate(const Variable& variable) {
    if (variable.space == "reg") return registers_.Declare(variable);
    if (variable.space == "shared") {
      Check(std::exchange(kernel_.shared_bytes, variable.bytes()) == 0,
            "a kernel has one shared array");
      return registers_.Bind(variable.name, shared_memory_);
    }
    llvm::Type* type = llvm::ArrayType::get(b_.getInt8Ty(), variable.bytes());
    registers_.Bind(variable.name,
                    AsInteger(registers_.Allocate(type, std::max<int64_t>(variable.alignment, 8))));
  }

  void Translate(const Label& label) {
    if (!label.targets.empty()) {
      branch_targets_[label.name] = label.targets;
      return;
    }
    b_.CreateBr(BlockAt(label.name));
    Enter(BlockAt(label.name));
  }

  void Translate(const Instruction& x) {
    if (x.guard.empty()) return Execute(x);
    Value* guard = registers_.Read({x.guard}, 1);
    llvm::BasicBlock* after = llvm::BasicBlock::Create(host_.getContext());
    const bool is_branch = x.name == "bra";
    llvm::BasicBlock* guarded =
        is_branch ? BlockAt(x.operands[0][0].name) : llvm::BasicBlock::Create(host_.getContext());
    b_.CreateCondBr(x.negates_guard ? b_.CreateNot(guard) : guard, guarded, after);
    if (!is_branch) {
      Enter(guarded);
      Execute(x);
      b_.CreateBr(after);
    }
    Enter(after);
  }

  void Execute(const Instruction& x) {
    if (x.name == "ld" || x.name == "st") return Access(x);
    if (x.name == "mov" || x.name == "cvta") return Move(x);
    if (x.name == "selp") return Select(x);
    if (x.name == "bra" || x.name == "brx") return Branch(x);
    if (x.name == "ret" || x.name == "exit") return Return();
    if (x.name == "call") return Call(x);
    if (x.name == "atom") return Update(x);
    if (const std::optional<Primitive> primitive = PrimitiveOf(x.opcode))
      return Perform(*primitive, x);
    const auto compute =
        std::ranges::any_of(x.types, &Type::is_float) ? ComputeOnFloats : ComputeOnIntegers;
    if (x.types.empty() || !HasKnownModifiers(x) || !compute(x, registers_))
      Bug(fmt::format("gpu-sim does not know PTX's {}", x.opcode));
  }

  // Either side may be a vector of the other's pieces.
  void Move(const Instruction& x) {
    const Operand &to = x.operands[0], &from = x.operands[1];
    const unsigned bits = x.types[0].bits * x.types[0].lanes;
    std::vector<Value*> pieces;
    for (const Term& term : from) pieces.push_back(registers_.Read(term, bits / from.size()));
    Value* whole = registers_.Joined(pieces);
    for (size_t i = 0; i < to.size(); ++i)
      registers_.Write(to[i], i == 0 ? whole : b_.CreateLShr(whole, i * bits / to.size()));
  }

  void Select(const Instruction& x) {
    const auto operand = [&](size_t i, unsigned bits) {
      return registers_.Read(x.operands[i][0], bits);
    };
    const unsigned bits = x.types[0].bits;
    registers_.Write(x.operands[0][0],
                     b_.CreateSelect(operand(3, 1), operand(1, bits), operand(2, bits)));
  }

  void Branch(const Instruction& x) {
    if (x.name == "bra") {
      b_.CreateBr(BlockAt(x.operands[0][0].name));
    } else {
      const std::vector<std::string_view>& targets = branch_targets_.at(x.operands[1][0].name);
      llvm::SwitchInst* table =
          b_.CreateSwitch(registers_.Read(x.operands[0][0], 32), BlockAt(targets[0]));
      for (size_t i = 1; i < targets.size(); ++i)
        table->addCase(b_.getInt32(i), BlockAt(targets[i]));
    }
    EnterNewBlock();
  }

  // `call (result), name, (arguments)`
  void Call(const Instruction& x) {
    llvm::Function* callee = nullptr;
    std::vector<Value*> arguments = {host_.getArg(0)};
    for (const Term& term : x.operands | std::views::join) {
      if (llvm::Function* named = host_.getParent()->getFunction(term.name)) {
        callee = named;
      } else {
        arguments.push_back(Pointer(term));
      }
    }
    b_.CreateCall(callee, arguments);
  }

  // A card needs every access to be aligned to its size. One outside shared memory goes to a
  // harmless place instead.
  Value* Checked(const Instruction& x, const Term& term, uint64_t bytes) {
    Value* address = registers_.Read(term, 64);
    const auto gather = [&](const Term& faults, Value* found) {
      registers_.Write(
          faults, b_.CreateOr(registers_.Read(faults, 64), b_.CreateZExt(found, b_.getInt64Ty())));
    };
    const bool is_doubted = fault_ == SimulatedFault::kFalseAlignment && bytes >= 16;
    if (bytes > 1 && !x.Has("param"))
      gather(kMisalignment, b_.CreateAnd(address, (is_doubted ? 2 * bytes : bytes) - 1));
    if (x.Has("shared")) {
      Value* is_outside = b_.CreateICmpUGE(b_.CreateSub(address, shared_memory_), shared_bytes_);
      gather(kLeavesSharedMemory, is_outside);
      address = b_.CreateSelect(is_outside, AsInteger(Place(offsetof(ThreadContext, registers))),
                                address);
    }
    return b_.CreateIntToPtr(address, b_.getPtrTy());
  }

  void Access(const Instruction& x) {
    const bool loads = x.name == "ld";
    const Operand& values = x.operands[loads ? 0 : 1];
    const Type type = x.types[0];
    Value* first = Checked(x, x.operands[loads ? 1 : 0][0], values.size() * type.bits / 8);
    llvm::Type* element = b_.getIntNTy(type.bits);
    for (size_t i = 0; i < values.size(); ++i) {
      Value* address = i == 0 ? first : b_.CreateConstGEP1_64(element, first, i);
      if (loads) {
        registers_.Write(values[i], b_.CreateAlignedLoad(element, address, llvm::Align(1)),
                         type.is_signed());
      } else {
        b_.CreateAlignedStore(registers_.Read(values[i], type.bits), address, llvm::Align(1));
      }
    }
  }

  void Update(const Instruction& x) {
    using enum llvm::AtomicRMWInst::BinOp;
    const Type type = x.types[0];
    const auto operation = x.Has("add")   ? Add
                           : x.Has("min") ? (type.is_signed() ? Min : UMin)
                           : x.Has("max") ? (type.is_signed() ? Max : UMax)
                           : x.Has("and") ? And
                           : x.Has("or")  ? Or
                                          : Xor;
    Check(!type.is_float() && (operation != Xor || x.Has("xor")),
          "gpu-sim knows this atomic update");
    registers_.Write(
        x.operands[0][0],
        b_.CreateAtomicRMW(operation, Checked(x, x.operands[1][0], type.bits / 8),
                           registers_.Read(x.operands[2][0], type.bits), llvm::Align(type.bits / 8),
                           llvm::AtomicOrdering::Monotonic));
  }

  void Perform(Primitive primitive, const Instruction& x) {
    kernel_.synchronizes = true;
    if ((primitive == Primitive::kBarrier && fault_ == SimulatedFault::kMissingBarrier) ||
        (primitive == Primitive::kAwaitCopies && fault_ == SimulatedFault::kMissingWait))
      return;
    const bool has_results = x.name == "shfl" || x.name == "mma" || x.name == "ldmatrix";
    size_t next_address = offsetof(ThreadContext, addresses),
           next_register = offsetof(ThreadContext, registers);
    for (const Term& term : x.operands | std::views::drop(has_results ? 1 : 0) | std::views::join) {
      const bool is_address = (x.name == "cp" || x.name == "ldmatrix") && !term.name.empty();
      size_t& next = is_address ? next_address : next_register;
      b_.CreateStore(registers_.Read(term, is_address ? 64 : 32), Place(next));
      next += is_address ? sizeof(void*) : sizeof(uint32_t);
    }
    b_.CreateCall(llvm::FunctionType::get(b_.getVoidTy(),
                                          {b_.getPtrTy(), b_.getInt32Ty(), b_.getInt32Ty()}, false),
                  b_.CreateLoad(b_.getPtrTy(), Place(offsetof(ThreadContext, perform))),
                  {host_.getArg(0), b_.getInt32(static_cast<uint32_t>(primitive)),
                   b_.getInt32(next_site_++)});
    for (size_t i = 0; has_results && i < x.operands[0].size(); ++i)
      registers_.Write(x.operands[0][i],
                       Field(offsetof(ThreadContext, registers) + i * sizeof(uint32_t), 32));
  }

  llvm::Function& host_;
  const SimulatedFault fault_;
  llvm::IRBuilder<> b_;
  Registers registers_{b_};
  Value *shared_memory_ = nullptr, *shared_bytes_ = nullptr;
  absl::flat_hash_map<std::string_view, llvm::BasicBlock*> blocks_;
  absl::flat_hash_map<std::string_view, std::vector<std::string_view>> branch_targets_;
  simulator::Kernel kernel_{};
  int32_t next_site_ = 0;
};

struct HostImage {
  simulator::Image kernels;
  std::optional<LoadedCode> code;
};

}  // namespace

std::shared_ptr<const simulator::Image> TranslateForHost(std::string_view ptx, Effort effort,
                                                         SimulatedFault fault) {
  const Module module = Parse(ptx);
  LlvmCompiler compiler(HostMachine(), effort);
  llvm::Module& host = compiler.module();
  for (const Variable& variable : module.variables) {
    if (variable.space != "shared") Define(host, variable);
  }
  for (const Function& function : module.functions) Declare(host, function);
  const auto image = std::make_shared<HostImage>();
  for (const Function& function : module.functions) {
    const simulator::Kernel kernel =
        FunctionTranslator(*host.getFunction(function.name), fault).Run(module, function);
    if (function.is_kernel) image->kernels[std::string(function.name)] = kernel;
  }
  image->code.emplace(std::vector{compiler.Object()});
  for (auto& [name, kernel] : image->kernels)
    kernel.run = image->code->Find<simulator::Kernel::Thread>(name);
  return {image, &image->kernels};
}

}  // namespace hlorun::codegen::gpu::ptx
