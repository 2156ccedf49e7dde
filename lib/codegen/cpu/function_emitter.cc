#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "codegen/cpu/functions.h"
#include "codegen/llvm/control_flow.h"

namespace hlorun::codegen::cpu {
namespace {

using llvm::BasicBlock;
using llvm::Value;

llvm::Function* StartFunction(llvm::IRBuilder<>& b, llvm::Module& module, const std::string& name,
                              llvm::ArrayRef<llvm::Type*> parameters) {
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), parameters, false),
                             llvm::Function::ExternalLinkage, name, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr("prefer-vector-width", "512");
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", function));
  return function;
}

Value* LoadPointer(llvm::IRBuilder<>& b, Value* table, int64_t index) {
  return b.CreateLoad(b.getPtrTy(), b.CreateConstGEP1_64(b.getPtrTy(), table, index));
}

class ControlEmitter {
 public:
  ControlEmitter(llvm::Module& module, const std::string& name, const EmitterTarget& target,
                 const ScheduledPlan& plan, const Functions& functions)
      : target_(target),
        plan_(plan),
        functions_(functions),
        b_(module.getContext()),
        function_(StartFunction(b_, module, name, std::vector<llvm::Type*>(5, b_.getPtrTy()))) {}

  void Run(const Step& control) {
    ForEachStep({&control, 1}, [&](const Step& step) {
      for (const BufferId buffer :
           functions_.callback_numbers.contains(&step) ? BuffersOf(step) : ReadAsVectors(step))
        in_memory_.insert(buffer);
    });
    BasicBlock* start = BasicBlock::Create(b_.getContext(), "start", function_);
    set_up_ = b_.CreateBr(start);
    b_.SetInsertPoint(start);
    EmitControlFlow(
        b_, control, [&](const Step& step) { Emit(step); },
        [&](BufferId buffer, int bits) { return Read(buffer, bits); },
        [&](const WhileStep& loop) { AssumeBoundsOfCounter(loop); });
    const auto* loop = std::get_if<WhileStep>(&control.form);
    for (const BufferId buffer :
         loop != nullptr ? loop->outputs : std::get<ConditionalStep>(control.form).outputs) {
      if (in_registers_.contains(buffer)) Move(b_, Address(buffer), MemoryOf(b_, buffer), buffer);
    }
    b_.CreateRetVoid();
  }

 private:
  enum Parameter : uint8_t { kAddresses, kArena, kScratch, kPerform, kRunner };

  // Such loads may hang over the ends of a buffer, which a stack slot does not allow.
  BufferIds ReadAsVectors(const Step& step) const {
    BufferIds buffers;
    const auto* launch = std::get_if<Launch>(&step.form);
    if (launch == nullptr) return buffers;
    for (const Kernel& kernel : plan_.routines[launch->routine].kernels) {
      for (const Expr x : NodesOf(kernel)) {
        if (x->Is(Code::kLoad) && x->lanes > 1 && x->operands[0]->slot() != Pool::kScratchSlot)
          buffers.push_back(launch->buffers[x->operands[0]->slot()]);
      }
    }
    return buffers;
  }

  bool FitsInRegisters(BufferId buffer) const {
    // The time that LLVM takes grows with the square of their number.
    constexpr size_t kMostBuffers = 256;
    const Shape& shape = plan_.buffers[buffer].shape;
    return shape.is_array() && shape.size() > 0 && shape.size() <= kMostScalars &&
           !in_memory_.contains(buffer) && in_registers_.size() < kMostBuffers;
  }

  Value* MemoryOf(llvm::IRBuilder<>& b, BufferId id) {
    const Buffer& buffer = plan_.buffers[id];
    if (buffer.kind != Buffer::Kind::kArena)
      return LoadPointer(b, function_->getArg(kAddresses), static_cast<int64_t>(id));
    return b.CreateConstGEP1_64(b.getInt8Ty(), function_->getArg(kArena), buffer.offset);
  }

  void Move(llvm::IRBuilder<>& b, Value* from, Value* to, BufferId buffer) {
    b.CreateMemCpy(to, llvm::Align(1), from, llvm::Align(1), plan_.buffers[buffer].bytes());
  }

  // A few scalars live in a stack slot, which LLVM turns into registers.
  Value* Address(BufferId buffer) {
    Value*& address = addresses_[buffer];
    if (address != nullptr) return address;
    llvm::IRBuilder<> entry(set_up_);
    address = MemoryOf(entry, buffer);
    if (FitsInRegisters(buffer)) {
      in_registers_.insert(buffer);
      Value* memory =
          std::exchange(address, entry.CreateAlloca(llvm::ArrayType::get(
                                     entry.getInt8Ty(), plan_.buffers[buffer].bytes())));
      llvm::cast<llvm::AllocaInst>(address)->setAlignment(llvm::Align(8));
      Move(entry, memory, address, buffer);
    }
    return address;
  }

  Value* Read(BufferId buffer, int bits) {
    return b_.CreateLoad(b_.getIntNTy(bits), Address(buffer));
  }

  // From these LLVM sees that a scan's index need be neither wrapped nor clamped.
  void AssumeBoundsOfCounter(const WhileStep& loop) {
    if (!loop.counter) return;
    const auto [buffer, bits, lowest, highest] = *loop.counter;
    Value* count = Read(buffer, bits);
    b_.CreateAssumption(
        b_.CreateICmpSGE(count, llvm::ConstantInt::getSigned(count->getType(), lowest)));
    b_.CreateAssumption(
        b_.CreateICmpSLE(count, llvm::ConstantInt::getSigned(count->getType(), highest)));
  }

  void Emit(const Step& step) {
    if (const auto callback = functions_.callback_numbers.find(&step);
        callback != functions_.callback_numbers.end()) {
      CallBack(callback->second);
    } else if (const auto* copy = std::get_if<Copy>(&step.form)) {
      Move(b_, Address(copy->from), Address(copy->to), copy->to);
    } else {
      Emit(std::get<Launch>(step.form));
    }
  }

  // Steps that follow one another share a call, so that a long body stays a short function.
  void CallBack(int64_t number) {
    llvm::BasicBlock* block = b_.GetInsertBlock();
    if (!block->empty() && &block->back() == last_callback_)
      return last_callback_->setArgOperand(2, b_.getInt64(number + 1));
    last_callback_ =
        b_.CreateCall(llvm::FunctionType::get(
                          b_.getVoidTy(), {b_.getPtrTy(), b_.getInt64Ty(), b_.getInt64Ty()}, false),
                      function_->getArg(kPerform),
                      {function_->getArg(kRunner), b_.getInt64(number), b_.getInt64(number + 1)});
  }

  void Emit(const Launch& launch) {
    for (const Kernel& kernel : plan_.routines[launch.routine].kernels) {
      KernelArguments arguments{{{Pool::kScratchSlot, function_->getArg(kScratch)}},
                                b_.getInt64(0),
                                b_.getInt64(kernel.task_count)};
      for (const int64_t slot : SlotsOf(kernel))
        arguments.buffers[slot] = Address(launch.buffers[slot]);
      b_.SetInsertPoint(EmitKernel(kernel, target_, arguments, b_.GetInsertBlock()));
    }
  }

  const EmitterTarget& target_;
  const ScheduledPlan& plan_;
  const Functions& functions_;
  llvm::IRBuilder<> b_;
  llvm::Function* function_;
  llvm::Instruction* set_up_ = nullptr;  // ends the entry block
  llvm::CallInst* last_callback_ = nullptr;
  absl::flat_hash_set<BufferId> in_memory_, in_registers_;
  absl::flat_hash_map<BufferId, Value*> addresses_;
};

}  // namespace

void EmitKernelFunction(llvm::Module& module, const Function& function,
                        const EmitterTarget& target) {
  llvm::IRBuilder<> b(module.getContext());
  llvm::Function* native = StartFunction(
      b, module, function.name, {b.getPtrTy(), b.getInt64Ty(), b.getInt64Ty(), b.getPtrTy()});
  KernelArguments arguments{
      {{Pool::kScratchSlot, native->getArg(3)}}, native->getArg(1), native->getArg(2)};
  for (int64_t i = 0; const int64_t slot : SlotsOf(*function.kernel))
    arguments.buffers[slot] = LoadPointer(b, native->getArg(0), i++);
  b.SetInsertPoint(EmitKernel(*function.kernel, target, arguments, b.GetInsertBlock()));
  b.CreateRetVoid();
}

void EmitControlFunction(llvm::Module& module, const Function& function,
                         const EmitterTarget& target, const ScheduledPlan& plan,
                         const Functions& functions) {
  ControlEmitter(module, function.name, target, plan, functions).Run(*function.control);
}

}  // namespace hlorun::codegen::cpu
