#include "codegen/kernel/kernel.h"

#include "codegen/kernel/index.h"
#include "support/memory.h"

namespace hlorun::codegen {
namespace {

void AddRoots(const Block& block, Exprs& roots) {
  for (const auto& [form] : block) {
    if (const auto* store = std::get_if<Store>(&form)) {
      for (const Write& write : store->writes)
        roots.insert(roots.end(), {write.array, write.index, write.value});
    } else if (const auto* update = std::get_if<AtomicUpdate>(&form)) {
      roots.insert(roots.end(), {update->write.array, update->write.index, update->write.value});
    } else if (const auto* let = std::get_if<Let>(&form)) {
      if (let->value) roots.push_back(let->value);
    } else if (const auto* prefetch = std::get_if<Prefetch>(&form)) {
      roots.insert(roots.end(), {prefetch->array, prefetch->index});
    } else if (const auto* branch = std::get_if<Branch>(&form)) {
      roots.push_back(branch->condition);
      AddRoots(branch->if_true, roots);
      AddRoots(branch->if_false, roots);
    } else if (const auto* exchange = std::get_if<Exchange>(&form)) {
      roots.insert(roots.end(), {exchange->value, exchange->source_lane});
    } else if (const auto* op = std::get_if<TensorOp>(&form)) {
      for (const auto& [array, index] : op->places) roots.insert(roots.end(), {array, index});
      roots = Join(std::move(roots), op->operands);
    } else if (const auto* loop = std::get_if<Loop>(&form)) {
      roots = Join(std::move(roots), loop->initial, loop->next, Exprs{loop->condition});
      AddRoots(loop->body, roots);
    }
  }
}

}  // namespace

Expr Routine::AddWorkspace(Rep rep, int64_t size) {
  const int64_t slot = first_workspace_slot + std::ssize(workspace_bytes);
  workspace_bytes.push_back(size * ByteWidth(rep));
  return pool->Array(rep, slot, size);
}

std::vector<Expr> NodesOf(const Kernel& kernel) {
  Exprs roots = kernel.sort ? kernel.sort->arrays : Exprs();
  AddRoots(kernel.body, roots);
  return NodesOf(roots);
}

Dims SlotsOf(const Kernel& kernel) {
  Dims slots;
  for (const Expr x : NodesOf(kernel)) {
    if (x->Is(Code::kArray) && x->slot() != Pool::kScratchSlot) slots.push_back(x->slot());
  }
  std::ranges::sort(slots);
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  return slots;
}

void KernelBuilder::ForTasks(int64_t count, absl::FunctionRef<void(Expr)> body) {
  if (has_tasks_) {
    For(count, body);
  } else {
    body(Tasks(count));
  }
}

std::pair<Expr, Expr> KernelBuilder::Blocks(int64_t count, int64_t block_size) {
  kernel_.block_size = block_size;
  const Expr task = Tasks(count * block_size);
  return {FloorDiv(task, block_size), Mod(task, block_size)};
}

Expr KernelBuilder::Exchange(Expr value, Expr source_lane) {
  // The hardware moves 32 bits at a time.
  const Rep bits = value->rep == Rep::kBool ? Rep::kBool : IntegerRep(BitWidth(value->rep), false);
  const auto move = [&](Expr word) {
    const Expr variable = pool_.Variable("other", Rep::kU32);
    kernel_.body.push_back(
        {codegen::Exchange{variable, Convert(word, Rep::kU32), Convert(source_lane, Rep::kU32)}});
    return Convert(variable, bits);
  };
  const Expr raw = Bitcast(value, bits), low = move(raw);
  return Bitcast(bits == Rep::kU64 ? low | (move(raw >> 32) << 32) : low, value->rep);
}

void KernelBuilder::Barrier() { kernel_.body.push_back({codegen::Barrier{}}); }

Exprs KernelBuilder::Issue(TensorOp::Kind kind, std::vector<TensorOp::Place> places,
                           Exprs operands) {
  Exprs results;
  while (kind < TensorOp::Kind::kStartCopy && results.size() < 4)
    results.push_back(pool_.Variable("fragment", places.empty() ? Rep::kF32 : Rep::kU32));
  kernel_.body.push_back({TensorOp{kind, std::move(places), std::move(operands), results}});
  return results;
}

Expr KernelBuilder::Tasks(int64_t count) {
  has_tasks_ = true;
  if (count == 1) return pool_.Index(0);
  kernel_.task_count = count;
  return kernel_.task = pool_.Variable("task", Rep::kIndex, 1, {0, count - 1});
}

Expr KernelBuilder::Scratch(Rep rep, int64_t size) {
  const int64_t offset = scratch_in_use_;
  scratch_in_use_ += RoundUp(size * ByteWidth(rep), kBufferAlignment);
  kernel_.scratch_bytes = std::max(kernel_.scratch_bytes, scratch_in_use_);
  return pool_.Array(rep, Pool::kScratchSlot, size, offset);
}

void KernelBuilder::WithOwnScratch(Body body) {
  const int64_t before = scratch_in_use_;
  body();
  Barrier();
  scratch_in_use_ = before;
}

Kernel KernelBuilder::Finish(double work) && {
  kernel_.work = work;
  return std::move(kernel_);
}

void KernelBuilder::Store(std::vector<Write> writes, int64_t lanes, bool bypasses_cache) {
  kernel_.body.push_back({codegen::Store{std::move(writes), lanes, bypasses_cache}});
}

void KernelBuilder::AtomicUpdate(Code operation, const Write& write) {
  kernel_.body.push_back({codegen::AtomicUpdate{operation, write}});
}

Expr KernelBuilder::Compute(Expr value) {
  const Expr variable = pool_.Variable("value", value->rep, value->lanes, value->range);
  kernel_.body.push_back({Let{variable, value}});
  return variable;
}

Expr KernelBuilder::Now() {
  const Expr moment = pool_.Variable("now", Rep::kBool);
  kernel_.body.push_back({Let{moment, {}}});
  return moment;
}

Expr KernelBuilder::Read(Expr array, Expr index) { return Compute(LoadAfter(Now(), array, index)); }

void KernelBuilder::Prefetch(Expr array, Expr index) {
  kernel_.body.push_back({codegen::Prefetch{array, index}});
}

void KernelBuilder::If(Expr condition, Body if_true, Body if_false) {
  if (condition->Is(Code::kConstant)) return condition->IsConstant(1) ? if_true() : if_false();
  Branch branch{condition, Collect(if_true), Collect(if_false)};
  kernel_.body.push_back({std::move(branch)});
}

Exprs KernelBuilder::Where(Expr condition, const Exprs& otherwise,
                           absl::FunctionRef<Exprs()> values) {
  return Fold(pool_.Index(0), Select(condition, pool_.Index(1), 0), otherwise,
              [&](Expr, const Exprs&) { return values(); });
}

Exprs KernelBuilder::Fold(Expr begin, Expr end, const Exprs& initial, Step step) {
  const Range trips = (end - begin)->range;
  if (trips.max <= 0) return initial;
  if (trips.Within(1, 1)) return step(begin, initial);

  // The body sees the counter with a range that leaves out its last value, which ends the loop.
  const Expr counter = pool_.Variable(
      "next", Rep::kIndex, 1, {begin->range.min, std::max(begin->range.max, end->range.max)});
  const Expr inside = pool_.Variable("i", Rep::kIndex, 1, {begin->range.min, end->range.max - 1});
  const Exprs state = VariablesLike(initial, "state"), results = VariablesLike(initial, "final");
  Loop loop{.state = Join(state, Exprs{counter}),
            .initial = Join(initial, Exprs{begin}),
            .results = results,
            .condition = counter < end,
            .runs_at_least_once = trips.min > 0,
            .most_trips = trips.max};
  loop.body = Collect([&] {
    kernel_.body.push_back({Let{inside, counter}});
    loop.next = Join(step(inside, state), Exprs{counter + 1});
  });
  kernel_.body.push_back({std::move(loop)});
  return results;
}

void KernelBuilder::For(Expr begin, Expr end, absl::FunctionRef<void(Expr)> body) {
  Fold(begin, end, {}, [&](Expr counter, const Exprs& state) {
    body(counter);
    return state;
  });
}

Exprs KernelBuilder::While(int64_t most_trips, const Exprs& initial,
                           absl::FunctionRef<Expr(const Exprs&)> condition,
                           absl::FunctionRef<Exprs(const Exprs&)> step) {
  const Exprs results = VariablesLike(initial, "final");
  Loop loop{.state = VariablesLike(initial, "state"),
            .initial = initial,
            .results = results,
            .most_trips = most_trips};
  loop.condition = condition(loop.state);
  loop.body = Collect([&] { loop.next = step(loop.state); });
  kernel_.body.push_back({std::move(loop)});
  return results;
}

Block KernelBuilder::Collect(Body body) {
  Block outer = std::exchange(kernel_.body, {});
  body();
  return std::exchange(kernel_.body, std::move(outer));
}

Exprs KernelBuilder::VariablesLike(const Exprs& values, std::string_view name) {
  Exprs variables;
  for (const Expr value : values)
    variables.push_back(pool_.Variable(name, value->rep, value->lanes));
  return variables;
}

}  // namespace hlorun::codegen
