#include "codegen/gpu/kernels.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "codegen/llvm/control_flow.h"
#include "codegen/llvm/emitter.h"

namespace hlorun::codegen::gpu {
namespace {

using llvm::Value;

std::string LibdeviceSymbol(std::string_view name, Rep rep, int64_t lanes) {
  return lanes > 1 ? "" : fmt::format("__nv_{}{}", name, rep == Rep::kF32 ? "f" : "");
}

class EntryEmitter {
 public:
  EntryEmitter(llvm::Module& module, const ScheduledPlan& plan, const Entry& entry)
      : plan_(plan), entry_(entry), b_(module.getContext()) {
    function_ = llvm::Function::Create(
        llvm::FunctionType::get(b_.getVoidTy(),
                                std::vector<llvm::Type*>(entry.slots.size(), b_.getPtrTy()), false),
        llvm::Function::ExternalLinkage, entry.name, module);
    function_->setCallingConv(llvm::CallingConv::PTX_Kernel);
    function_->addFnAttr(llvm::Attribute::NoUnwind);
    function_->addFnAttr("nvvm.reqntid", fmt::format("{},1,1", entry.block_size));
    if (entry.kernel != nullptr && entry.kernel->needs_all_registers)
      function_->addFnAttr("nvvm.minctasm", "1");  // or ptxas may spill a few to fit one more block
    b_.SetInsertPoint(NewBlock("entry"));
    thread_ = Register(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x);
    for (size_t i = 0; i < entry.slots.size(); ++i)
      parameters_[entry.slots[i]] = function_->getArg(i);
  }

  void Run() && {
    if (entry_.kernel != nullptr) {
      if (entry_.kernel->scratch_bytes > 0) parameters_[Pool::kScratchSlot] = SharedMemory();
      Value* first = b_.CreateMul(Register(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x),
                                  b_.getInt64(entry_.block_size));
      EmitTask(*entry_.kernel, {parameters_, b_.CreateAdd(first, thread_)},
               entry_.blocks * entry_.block_size);
    } else {
      EmitControlFlow(
          b_, *entry_.control, [&](const Step& step) { EmitInBlock(step); },
          [&](BufferId buffer, int bits) {
            Value* value = b_.CreateLoad(b_.getIntNTy(bits), AddressOf(buffer));
            Synchronize();
            return value;
          });
    }
    b_.CreateRetVoid();
  }

 private:
  llvm::BasicBlock* NewBlock(const char* name) {
    return llvm::BasicBlock::Create(b_.getContext(), name, function_);
  }
  Value* AddressOf(BufferId buffer) const {
    return parameters_.at(std::ranges::lower_bound(entry_.buffers, buffer) -
                          entry_.buffers.begin());
  }

  Value* Register(llvm::Intrinsic::ID id) {
    return b_.CreateZExt(b_.CreateIntrinsic(id, {}), b_.getInt64Ty());
  }

  void Synchronize() {
    if (entry_.block_size > 1)
      b_.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b_.getInt32(0)});
  }

  // An external array of no size is the dynamic shared memory.
  Value* SharedMemory() {
    const int64_t bytes = entry_.kernel->scratch_bytes - entry_.dynamic_shared_bytes();
    llvm::Type* type = llvm::ArrayType::get(b_.getInt8Ty(), bytes);
    auto* memory = new llvm::GlobalVariable(
        *function_->getParent(), type, false,
        bytes > 0 ? llvm::GlobalValue::InternalLinkage : llvm::GlobalValue::ExternalLinkage,
        bytes > 0 ? llvm::UndefValue::get(type) : nullptr, entry_.name + "_shared", nullptr,
        llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
    memory->setAlignment(llvm::Align(16));
    return b_.Insert(new llvm::AddrSpaceCastInst(memory, b_.getPtrTy()));
  }

  // There are `threads` of them, of which the last may have no task.
  void EmitTask(const Kernel& kernel, const KernelArguments& arguments, int64_t threads) {
    llvm::BasicBlock *work = NewBlock("work"), *done = NewBlock("done");
    if (threads == kernel.task_count) {
      b_.CreateBr(work);
    } else {
      b_.CreateCondBr(b_.CreateICmpULT(arguments.first_task, b_.getInt64(kernel.task_count)), work,
                      done);
    }
    b_.SetInsertPoint(
        EmitKernel(kernel, {.is_gpu = true, .library_symbol = LibdeviceSymbol}, arguments, work));
    b_.CreateBr(done);
    b_.SetInsertPoint(done);
  }

  // Each thread takes a run of the tasks.
  void ShareOut(const Kernel& kernel, KernelArguments arguments) {
    const int64_t each = CeilDiv(kernel.task_count, entry_.block_size);
    arguments.first_task = b_.CreateMul(thread_, b_.getInt64(each));
    if (each > 1) {
      arguments.end_task = b_.CreateBinaryIntrinsic(
          llvm::Intrinsic::umin, b_.CreateAdd(arguments.first_task, b_.getInt64(each)),
          b_.getInt64(kernel.task_count));
    }
    EmitTask(kernel, arguments, each * entry_.block_size);
    Synchronize();
  }

  void EmitInBlock(const Step& step) {
    const BufferIds buffers = BuffersOf(step);
    KernelArguments arguments;
    for (int64_t slot = 0; slot < std::ssize(buffers); ++slot)
      arguments.buffers[slot] = AddressOf(buffers[slot]);
    if (const auto* launch = std::get_if<Launch>(&step.form)) {
      for (const Kernel& kernel : plan_.routines[launch->routine].kernels)
        ShareOut(kernel, arguments);
      return;
    }
    const int64_t bytes = plan_.buffers[buffers[0]].bytes(), word = std::gcd(bytes, 8);
    const Rep rep = IntegerRep(static_cast<int>(8 * word), false);
    Pool pool;
    KernelBuilder copy(pool);
    const Expr i = copy.Tasks(bytes / word);
    copy.Store(pool.Array(rep, 1, bytes / word), i, Load(pool.Array(rep, 0, bytes / word), i));
    ShareOut(std::move(copy).Finish(0), arguments);
  }

  const ScheduledPlan& plan_;
  const Entry& entry_;
  llvm::IRBuilder<> b_;
  llvm::Function* function_;
  Value* thread_;
  absl::flat_hash_map<int64_t, Value*> parameters_;
};

}  // namespace

void EmitEntries(llvm::Module& module, const ScheduledPlan& plan,
                 const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    if (entry.has_code()) EntryEmitter(module, plan, entry).Run();
  }
}

}  // namespace hlorun::codegen::gpu
