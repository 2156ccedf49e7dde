// Each value is emitted once, in the outermost loop that binds all of its variables. That makes
// common-subexpression elimination and code motion free, and LLVM need only select instructions.
#include "codegen/llvm/emitter.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <bit>

#include "codegen/kernel/index.h"
#include "codegen/llvm/operations.h"
#include "codegen/llvm/tensor_ops.h"
#include "support/error.h"
#include "support/memory.h"

namespace hlorun::codegen {
namespace {

using llvm::BasicBlock;
using llvm::Value;

// The index of one lane, given that it has this stride from lane to lane.
Expr IndexOfLane(Expr index, int64_t stride, int64_t lane) {
  return index - index->pool->Lane(index->lanes) * stride + lane * stride;
}

bool IsArithmeticOnLanes(Expr index) {
  return std::ranges::all_of(NodesOf(Exprs{index}), [](Expr x) {
    return x->lanes == 1 || x->Is(Code::kLane) || x->Is(Code::kSum) || x->Is(Code::kFloorDiv) ||
           x->Is(Code::kMod) || x->Is(Code::kMin) || x->Is(Code::kMax);
  });
}

// A GPU has no gather, and parts of a load may be contiguous where the whole is not.
Expr InHalves(Expr load) {
  const int64_t lanes = load->lanes / 2;
  Exprs halves;
  for (const int64_t first : {int64_t{0}, lanes}) {
    Exprs operands = load->operands;
    operands[1] = Transformed({operands[1]}, [&](Expr x) {
      return x == x->pool->Lane(load->lanes) ? x->pool->Lane(lanes) + first : x;
    })[0];
    halves.push_back(Spread(Make(Code::kLoad, load->rep, operands, load->immediates), lanes));
  }
  return lanes == 1 ? Vector(halves) : Shuffle(halves, Sequence(2 * lanes));
}

// A vector or zeros, by one condition for all lanes. As a select, the condition would be spread as
// bits and then widened, step by step.
Expr AsMasking(Expr x) {
  if (!x->Is(Code::kSelect) || x->lanes == 1 || x->operands[0]->lanes > 1 ||
      !x->operands[2]->IsConstant(0) || x->rep == Rep::kIndex || x->rep == Rep::kBool)
    return {};
  const Rep bits = IntegerRep(BitWidth(x->rep), false);
  return Bitcast(Bitcast(x->operands[1], bits) & -Convert(x->operands[0], bits), x->rep);
}

// Other threads see such a store after the next atomic operation, which is how they learn that the
// kernel has ended.
void Bypass(llvm::StoreInst& store, int64_t alignment) {
  llvm::LLVMContext& context = store.getContext();
  llvm::Constant* one = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), 1);
  store.setAlignment(llvm::Align(std::gcd(alignment, kBufferAlignment)));
  store.setMetadata(llvm::LLVMContext::MD_nontemporal,
                    llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(one)));
}

llvm::AtomicRMWInst::BinOp AtomicOperation(Code code, Rep rep) {
  using enum llvm::AtomicRMWInst::BinOp;
  switch (code) {
    case Code::kAdd: return Add;
    case Code::kMin: return IsSigned(rep) ? Min : UMin;
    case Code::kMax: return IsSigned(rep) ? Max : UMax;
    case Code::kAnd: return And;
    case Code::kOr: return Or;
    case Code::kXor: return Xor;
    default: Bug("no atomic instruction has this operation");
  }
}

class Emitter {
 public:
  Emitter(const EmitterTarget& target, const KernelArguments& arguments, BasicBlock* block)
      : target_(target), arguments_(arguments), b_(block), scopes_{{block}} {}

  BasicBlock* Run(const Kernel& kernel) && {
    if (!kernel.task || arguments_.end_task == nullptr) {
      if (kernel.task) Bind(kernel.task, arguments_.first_task);
      Emit(kernel.body);
      return scopes_[0].block;
    }
    BasicBlock *before = scopes_[0].block, *body = NewBlock("task"), *after = NewBlock("done");
    b_.CreateBr(body);
    Enter(body);
    llvm::PHINode* task = b_.CreatePHI(b_.getInt64Ty(), 2);
    task->addIncoming(arguments_.first_task, before);
    Bind(kernel.task, task);
    Emit(kernel.body);
    Value* next = Here().CreateNSWAdd(task, b_.getInt64(1));
    task->addIncoming(next, scopes_.back().block);
    b_.CreateCondBr(b_.CreateICmpSLT(next, arguments_.end_task), body, after);
    return after;
  }

 private:
  struct Emitted {
    Value* value = nullptr;
    size_t depth = 0;
  };
  struct Scope {
    BasicBlock* block;  // where its next instruction goes: at the end, but before any terminator
    std::vector<Expr> values;
    absl::flat_hash_map<std::pair<Value*, llvm::Type*>, Value*> fitted;
    absl::flat_hash_map<std::pair<Expr, Value*>, Value*> addresses;
  };

  // Scopes.

  BasicBlock* NewBlock(const char* name) {
    return BasicBlock::Create(b_.getContext(), name, scopes_[0].block->getParent());
  }

  llvm::IRBuilder<>& At(size_t depth) {
    BasicBlock* block = scopes_[depth].block;
    llvm::Instruction* terminator = block->getTerminator();
    b_.SetInsertPoint(block, terminator != nullptr ? terminator->getIterator() : block->end());
    return b_;
  }
  llvm::IRBuilder<>& Here() { return At(scopes_.size() - 1); }

  void Enter(BasicBlock* block) {
    scopes_.push_back({block});
    Here();
  }

  void Leave() {
    for (const Expr x : scopes_.back().values) emitted_.erase(x);
    scopes_.pop_back();
  }

  void Record(Expr x, Value* value, size_t depth) {
    emitted_[x] = {value, depth};
    scopes_[depth].values.push_back(x);
  }

  void Bind(Expr variable, Value* value) {
    Here();
    Record(variable, value == nullptr ? nullptr : Fit(value, TypeOf(variable)), scopes_.size() - 1);
  }

  // Statements.

  void Emit(const Block& block) {
    for (const Statement& statement : block)
      std::visit([&](const auto& form) { Emit(form); }, statement.form);
  }

  void Emit(const Let& let) { Bind(let.variable, let.value ? Evaluate(let.value).value : nullptr); }

  void Emit(const AtomicUpdate& update) {
    const auto& [array, index, source] = update.write;
    Value *value = Evaluate(source).value, *address = Address(array, index).value;
    Here().CreateAtomicRMW(AtomicOperation(update.operation, array->rep), address, value,
                           llvm::Align(ByteWidth(array->rep)), llvm::AtomicOrdering::Monotonic,
                           b_.getContext().getOrInsertSyncScopeID("device"));
  }

  void Emit(const Prefetch& prefetch) {
    constexpr int kRead = 0, kSecondLevel = 2, kData = 1;
    Value* address = Address(prefetch.array, prefetch.index).value;
    Here().CreateIntrinsic(
        llvm::Intrinsic::prefetch, {b_.getPtrTy()},
        {address, b_.getInt32(kRead), b_.getInt32(kSecondLevel), b_.getInt32(kData)});
  }

  void Emit(const Exchange& exchange) {
    Value *value = Evaluate(exchange.value).value, *lane = Evaluate(exchange.source_lane).value;
    Bind(exchange.variable, Here().CreateIntrinsic(llvm::Intrinsic::nvvm_shfl_sync_idx_i32,
                                                   {b_.getInt32(UINT32_MAX), value, lane,
                                                    b_.getInt32(kWarpSize - 1)}));
  }

  void Emit(const Barrier&) {
    Here().CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b_.getInt32(0)});
  }

  void Emit(const TensorOp& op) {
    std::vector<Value*> arguments;
    for (const auto& [array, index] : op.places) arguments.push_back(Address(array, index).value);
    for (const Expr operand : op.operands) arguments.push_back(Evaluate(operand).value);
    Value* results = EmitTensorOp(Here(), op.kind, std::move(arguments));
    for (unsigned i = 0; i < op.results.size(); ++i)
      Bind(op.results[i], Here().CreateExtractValue(results, i));
  }

  void Emit(const Branch& branch) {
    Value* condition = Evaluate(branch.condition).value;
    BasicBlock *if_true = NewBlock("then"), *if_false = NewBlock("else"),
               *after = NewBlock("after");
    Here().CreateCondBr(condition, if_true, if_false);
    for (const auto& [block, body] :
         {std::pair(if_true, &branch.if_true), std::pair(if_false, &branch.if_false)}) {
      Enter(block);
      Emit(*body);
      Here().CreateBr(after);
      Leave();
    }
    scopes_.back().block = after;
  }

  // The test is made before the loop and again at its end, which is the form that LLVM likes.
  void Emit(const Loop& loop) {
    const Expr enters = Substitution().With(loop.state, loop.initial)(loop.condition);
    const std::vector<Value*> initial = EvaluateAs(loop.initial, loop.state);
    Value* condition = loop.runs_at_least_once ? nullptr : Evaluate(enters).value;
    BasicBlock *before = scopes_.back().block, *body = NewBlock("loop"), *after = NewBlock("after");
    if (condition == nullptr) {
      Here().CreateBr(body);
    } else {
      Here().CreateCondBr(condition, body, after);
    }

    Enter(body);
    std::vector<llvm::PHINode*> state;
    for (size_t i = 0; i < initial.size(); ++i) {
      state.push_back(b_.CreatePHI(initial[i]->getType(), 2));
      state[i]->addIncoming(initial[i], before);
      Bind(loop.state[i], state[i]);
    }
    Emit(loop.body);
    const std::vector<Value*> next = EvaluateAs(loop.next, loop.state);
    Value* repeats = Evaluate(Substitution().With(loop.state, loop.next)(loop.condition)).value;
    BasicBlock* last = scopes_.back().block;
    llvm::BranchInst* latch = Here().CreateCondBr(repeats, body, after);
    // Without trip counts, LLVM gives its registers to the deepest loop and not the busiest.
    if (!target_.is_gpu && loop.most_trips > 1) {
      constexpr int64_t kManyTrips = 256;
      latch->setMetadata(llvm::LLVMContext::MD_prof,
                         llvm::MDBuilder(b_.getContext())
                             .createBranchWeights(std::min(loop.most_trips, kManyTrips) - 1, 1));
    }
    for (size_t i = 0; i < next.size(); ++i) state[i]->addIncoming(next[i], last);
    Leave();

    scopes_.back().block = after;
    for (size_t i = 0; i < loop.results.size(); ++i) {
      llvm::PHINode* result = Here().CreatePHI(next[i]->getType(), 2);
      if (condition != nullptr) result->addIncoming(initial[i], before);
      result->addIncoming(next[i], last);
      Bind(loop.results[i], result);
    }
  }

  void Emit(const Store& store) {
    for (const Write& write : store.writes) Evaluate(write.value);
    for (const auto& [array, index, source] : store.writes) {
      Here();
      Value* value = Fit(emitted_.at(source).value, TypeOf(array->rep, index->lanes));
      const llvm::Align alignment(ByteWidth(array->rep));
      const std::optional<int64_t> stride = LaneStride(index);
      if (index->lanes == 1 || stride == 1) {
        if (store.lanes < index->lanes) value = b_.CreateShuffleVector(value, Picks(store.lanes));
        const Expr first = IndexOfLane(index, *stride, 0);
        Value* address = Address(array, first).value;
        llvm::StoreInst* made =
            Here().CreateAlignedStore(value, address, AlignmentOf(array, first, store.lanes));
        if (store.bypasses_cache)
          Bypass(*made, KnownAlignment(first, store.lanes) * ByteWidth(array->rep));
        continue;
      }
      Value* addresses = stride ? nullptr : Address(array, index).value;
      for (int64_t lane = 0; lane < store.lanes; ++lane) {
        Value* address = stride ? Address(array, IndexOfLane(index, *stride, lane)).value
                                : Here().CreateExtractElement(addresses, lane);
        Here().CreateAlignedStore(Here().CreateExtractElement(value, lane), address, alignment);
      }
    }
  }

  // Types.

  llvm::Type* TypeOf(Rep rep, int64_t lanes) {
    llvm::Type* scalar = rep == Rep::kF16   ? b_.getHalfTy()
                         : rep == Rep::kF32 ? b_.getFloatTy()
                         : rep == Rep::kF64 ? b_.getDoubleTy()
                                            : b_.getIntNTy(BitWidth(rep));
    return lanes == 1 ? scalar : llvm::FixedVectorType::get(scalar, lanes);
  }

  Rep RepOf(Expr x) const {
    const bool narrows = x->rep == Rep::kIndex && (x->lanes > 1 || target_.is_gpu);
    return narrows && x->range.Within(INT32_MIN, INT32_MAX) ? Rep::kS32 : x->rep;
  }
  llvm::Type* TypeOf(Expr x) { return TypeOf(RepOf(x), x->lanes); }

  // Changes the width of an index, and spreads one lane over all.
  Value* Fit(Value* value, llvm::Type* type) {
    if (value->getType() == type) return value;
    if (value->getType()->isVectorTy() || !type->isVectorTy())
      return b_.CreateSExtOrTrunc(value, type);
    return b_.CreateVectorSplat(llvm::cast<llvm::VectorType>(type)->getElementCount(),
                                Fit(value, type->getScalarType()));
  }

  // Values.

  std::vector<Value*> EvaluateAs(const Exprs& list, const Exprs& variables) {
    std::vector<Value*> values;
    for (size_t i = 0; i < list.size(); ++i)
      values.push_back(EvaluateAs(list[i], TypeOf(variables[i])).value);
    return values;
  }

  Emitted EvaluateAs(Expr x, llvm::Type* type) {
    const auto [value, depth] = Evaluate(x);
    Value*& fitted = scopes_[depth].fitted[{value, type}];
    At(depth);
    if (fitted == nullptr) fitted = Fit(value, type);
    return {fitted, depth};
  }

  Emitted Evaluate(Expr root) {
    VisitPending(
        root, [&](Expr x) { return !emitted_.contains(x); },
        [](Expr x) { return !x->Is(Code::kLoad) && !x->Is(Code::kSum); },
        [&](Expr x) {
          const Emitted result = x->Is(Code::kLoad)  ? EmitLoad(x)
                                 : x->Is(Code::kSum) ? EmitSum(x)
                                                     : EmitOperation(x);
          Record(x, result.value, result.depth);
        });
    return emitted_.at(root);
  }

  // The term that changes most often is added last, so that the rest is computed further out.
  Emitted EmitSum(Expr sum) {
    Expr last = sum->pool->Index(1);
    int64_t coefficient = sum->constant_term();
    std::pair<bool, size_t> latest;
    for (size_t i = 0; i < sum->operands.size() && sum->constant_term() == 0; ++i) {
      const Expr term = sum->operands[i];
      const std::pair lateness(term->lanes > 1, Evaluate(term).depth + 1);
      if (lateness > latest)
        std::tie(latest, last, coefficient) = std::tuple(lateness, term, sum->coefficient(i));
    }
    llvm::Type* type = TypeOf(sum);
    const Emitted rest = EvaluateAs(sum - last * coefficient, type), term = EvaluateAs(last, type);
    Value* scaled = coefficient == 1
                        ? term.value
                        : At(term.depth).CreateMul(term.value, Constant(type, coefficient));
    if (sum == last * coefficient) return {scaled, term.depth};
    const size_t depth = std::max(rest.depth, term.depth);
    return {At(depth).CreateAdd(rest.value, scaled), depth};
  }

  static Value* Constant(llvm::Type* type, int64_t value) {
    return llvm::ConstantInt::get(type,
                                  llvm::APInt(64, value).sextOrTrunc(type->getScalarSizeInBits()));
  }

  llvm::Align AlignmentOf(Expr array, Expr first, int64_t count) const {
    constexpr int64_t kWidestAccess = 16;
    // Told of a pair's alignment, LLVM makes one access of the two parts of a complex number.
    const int64_t multiple =
        target_.is_gpu ? KnownAlignment(first, std::max<int64_t>(count, 2)) : 1;
    return llvm::Align(std::gcd(ByteWidth(array->rep) * multiple, kWidestAccess));
  }

  // The constant comes last, to end up in the instruction.
  Emitted Address(Expr array, Expr index) {
    const int64_t constant = index->Is(Code::kSum) ? index->constant_term() : 0;
    const auto [offset, depth] = Evaluate(index - constant);
    llvm::Type* element = TypeOf(array->rep, 1);
    Value* base = Evaluate(array).value;
    Value*& address = scopes_[depth].addresses[{array, offset}];
    if (address == nullptr) address = At(depth).CreateGEP(element, base, offset);
    return {constant == 0 ? address : At(depth).CreateGEP(element, address, b_.getInt64(constant)),
            depth};
  }

  // Clamping the index is enough to make a load safe, since buffers have slack at both ends.
  Emitted EmitLoad(Expr load) {
    const Expr array = load->operands[0], index = load->operands[1];
    const bool is_in_range = load->is_in_range();
    const size_t earliest = load->has_moment() ? Evaluate(load->operands[2]).depth : 0;
    const llvm::Align alignment(ByteWidth(load->rep));
    const auto run = [&](Expr first, int64_t count) -> Emitted {
      const int64_t slack = count == 1 ? 0 : kBufferSlack / ByteWidth(load->rep);
      const Expr safe =
          is_in_range ? first : Clamp(first, -slack, array->element_count() + slack - count);
      const auto [address, depth] = Address(array, safe);
      const size_t place = std::max(depth, earliest);
      return {At(place).CreateAlignedLoad(TypeOf(load->rep, count), address,
                                          AlignmentOf(array, safe, count)),
              place};
    };

    const int64_t lanes = index->lanes;
    const std::optional<int64_t> stride = LaneStride(index);
    if (lanes == 1) return run(index, 1);
    if (!stride && target_.is_gpu && IsArithmeticOnLanes(index)) return Evaluate(InHalves(load));
    // Lanes that repeat their neighbours, as in upsampling or between padding, are one load too.
    if (const auto near = stride || target_.is_gpu ? std::nullopt : OffsetsOfLanes(index)) {
      const auto [lowest, highest] = std::ranges::minmax(near->offsets);
      const int64_t span = CeilPowerOfTwo(std::max<int64_t>(highest - lowest + 1, 2));
      if (span <= 2 * lanes && span * ByteWidth(load->rep) <= kBufferSlack) {
        std::vector<int> picks;
        for (const int64_t offset : near->offsets) picks.push_back(offset - lowest);
        const auto [window, depth] = run(near->shared + lowest, span);
        return {At(depth).CreateShuffleVector(window, picks), depth};
      }
    }
    if (!stride) {
      const Expr clamped = Clamp(index, 0, array->element_count() - 1);
      if (clamped->lanes == 1)
        return EvaluateAs(Load(array, clamped, load->has_moment() ? load->operands[2] : Expr()),
                          TypeOf(load));
      const auto [addresses, depth] = Address(array, clamped);
      const size_t place = std::max(depth, earliest);
      return {At(place).CreateMaskedGather(TypeOf(load), addresses, alignment), place};
    }
    const auto span = CeilPowerOfTwo(std::abs(*stride) * lanes);
    const bool is_one_access =
        target_.is_gpu
            ? std::abs(*stride) == 1 && index->range.Within(0, array->element_count() - 1)
            : std::abs(*stride) <= kLargestShuffledStride &&
                  span * ByteWidth(load->rep) <= kBufferSlack;
    if (is_one_access) {
      const int64_t lowest = *stride < 0 ? lanes - 1 : 0;
      const auto [wide, depth] = run(IndexOfLane(index, *stride, lowest), span);
      return {stride == 1 ? wide
                          : b_.CreateShuffleVector(wide, Picks(lanes, -lowest * *stride, *stride)),
              depth};
    }
    Emitted result{llvm::PoisonValue::get(TypeOf(load))};
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const Emitted one =
          run(Clamp(IndexOfLane(index, *stride, lane), 0, array->element_count() - 1), 1);
      result.depth = std::max(result.depth, one.depth);
      result.value = At(result.depth).CreateInsertElement(result.value, one.value, lane);
    }
    return result;
  }

  Emitted EmitLeaf(Expr x) {
    switch (x->code) {
      case Code::kConstant:
        return {b_.CreateBitCast(Constant(b_.getIntNTy(BitWidth(RepOf(x))), x->bits()), TypeOf(x))};
      case Code::kLane: {
        const std::vector<int> lanes = Picks(x->lanes);
        return {llvm::ConstantDataVector::get(b_.getContext(),
                                              std::vector<uint32_t>(lanes.begin(), lanes.end()))};
      }
      case Code::kArray: {
        Value* buffer = arguments_.buffers.at(x->slot());
        return {x->byte_offset() == 0
                    ? buffer
                    : At(0).CreateConstGEP1_64(b_.getInt8Ty(), buffer, x->byte_offset())};
      }
      default: Bug(fmt::format("the variable {} is used outside its scope", x->name));
    }
  }

  Emitted EmitOperation(Expr x) {
    if (x->operands.empty()) return EmitLeaf(x);
    if (const Expr masked = target_.is_gpu ? Expr() : AsMasking(x)) return Evaluate(masked);
    // Indices are brought to the widest of their widths.
    Rep index_rep = x->rep == Rep::kIndex ? RepOf(x) : Rep::kS32;
    int64_t lanes = 1;
    for (const Expr operand : x->operands) {
      const bool fits =
          operand->range.Within(INT32_MIN, INT32_MAX) && (x->lanes > 1 || target_.is_gpu);
      if (operand->rep == Rep::kIndex && !fits) index_rep = Rep::kIndex;
      lanes = std::max(lanes, operand->lanes);
    }
    absl::InlinedVector<Value*, 3> operands;
    size_t depth = 0;
    for (const Expr operand : x->operands) {
      const Emitted value = EvaluateAs(
          operand, TypeOf(operand->rep == Rep::kIndex ? index_rep : operand->rep, lanes));
      operands.push_back(value.value);
      depth = std::max(depth, value.depth);
    }
    At(depth);
    Value* result = EmitInstructions(b_, target_, x, operands, TypeOf(x));
    return {Fit(result, TypeOf(x)), depth};
  }

  const EmitterTarget& target_;
  const KernelArguments& arguments_;
  llvm::IRBuilder<> b_;
  std::vector<Scope> scopes_;
  absl::flat_hash_map<Expr, Emitted> emitted_;
};

}  // namespace

BasicBlock* EmitKernel(const Kernel& kernel, const EmitterTarget& target,
                       const KernelArguments& arguments, BasicBlock* block) {
  return Emitter(target, arguments, block).Run(kernel);
}

}  // namespace hlorun::codegen
