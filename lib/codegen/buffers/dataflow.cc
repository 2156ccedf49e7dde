#include "codegen/buffers/dataflow.h"

#include <set>

#include "ir/values/leaf_index.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun::codegen {
namespace {

using Action = Dataflow::Action;

class Tracer {
 public:
  Tracer(const Computation& computation, DataflowCache& cache)
      : cache_(cache), leaves_(computation.size()) {
    for (const Instruction* x : computation.instructions()) leaves_[x->id] = Trace(*x);
    for (const Instruction* parameter : computation.parameters())
      flow.parameters = Join(std::move(flow.parameters), leaves_[parameter->id]);
    flow.results = leaves_[computation.root->id];
  }

  Dataflow flow;

 private:
  Dims Trace(const Instruction& x) {
    switch (x.op) {
      case Op::kParameter: return NewValues(x);
      case Op::kConstant:
      case Op::kAfterAll: return Constants(x, x.Is(Op::kConstant) ? x.literal() : Literal(x.shape));
      case Op::kTuple: return Inputs(x);
      case Op::kGetTupleElement: return Element(*x.operand(0), x.tuple_index());
      case Op::kFusion:
      case Op::kCustomCall:
      case Op::kFft:
      case Op::kWhile:
      case Op::kConditional: return AddAction(x);
      default:
        if (x.Has(kSideEffect)) return AddAction(x);
        if (x.Has(kAliases) || x.Is(Op::kReshape)) return leaves_[x.operand(0)->id];
        Unsupported(x.location, "{} of shape {} is supported only by --backend=interpreter",
                    Name(x.op), ToString(x.shape));
    }
  }

  Dims NewValues(const Instruction& x) {
    Dims values;
    for (const Shape* leaf : x.shape.Leaves()) {
      values.push_back(std::ssize(flow.values));
      flow.values.push_back({leaf, &x});
    }
    return values;
  }

  Dims Constants(const Instruction& x, const Literal& literal) {
    Dims values = NewValues(x);
    for (size_t i = 0; const Literal& leaf : literal.Leaves())
      flow.values[values[i++]].constant = leaf;
    return values;
  }

  Dims Inputs(const Instruction& x) {
    Dims inputs;
    for (const Instruction* operand : x.operands)
      inputs = Join(std::move(inputs), leaves_[operand->id]);
    return inputs;
  }

  Dims Element(const Instruction& tuple, int64_t index) {
    const int64_t first = index_.FirstLeafOf(tuple.shape, index);
    return Pick(leaves_[tuple.id],
                Sequence(index_.FirstLeafOf(tuple.shape, index + 1) - first, first));
  }

  Dims AddAction(const Instruction& x) {
    Action action{&x, Inputs(x), NewValues(x)};
    action.updated.assign(action.outputs.size(), -1);
    if (x.Is(Op::kFusion)) {
      const Instruction& root = *x.called[0]->root;
      for (int64_t i = 0; i < UpdatedOperandCount(root); ++i)
        action.updated[i] = root.operand(i)->parameter_number();
    } else if (x.Is(Op::kWhile)) {
      const Dataflow& body = cache_.Of(*x.called[kLoopBody]);
      for (int64_t i = 0; i < std::ssize(action.inputs); ++i) {
        if (body.results[i] == body.parameters[i]) {
          action.outputs[i] = action.inputs[i];
        } else {
          action.updated[i] = i;
        }
      }
    }
    return flow.actions.emplace_back(std::move(action)).outputs;
  }

  DataflowCache& cache_;
  std::vector<Dims> leaves_;  // by instruction
  LeafIndex index_;
};

// Keeps the written order, except that an action which could overwrite a value waits, if it can,
// for the value's other readers. Otherwise the value would have to be copied.
class Orderer {
 public:
  Orderer(const Dataflow& flow, bool carries_state)
      : flow_(flow),
        reads_(flow.actions.size()),
        overwrites_(flow.actions.size()),
        followers_(flow.actions.size()),
        missing_(flow.actions.size()),
        readers_left_(flow.values.size()),
        waiting_(flow.values.size()) {
    std::vector<int64_t> maker(flow.values.size(), -1);
    int64_t last_effect = -1;
    for (int64_t id = 0; const Action& action : flow.actions) {
      const std::set<int64_t> distinct(action.inputs.begin(), action.inputs.end());
      reads_[id].assign(distinct.begin(), distinct.end());
      for (const int64_t value : distinct) {
        ++readers_left_[value];
        Order(maker[value], id);
      }
      if (action.instruction->HasSideEffect()) Order(std::exchange(last_effect, id), id);
      for (size_t i = 0; i < action.outputs.size(); ++i) {
        if (!distinct.contains(action.outputs[i])) maker[action.outputs[i]] = id;
        if (action.updated[i] >= 0) overwrites_[id].push_back(action.inputs[action.updated[i]]);
      }
      ++id;
    }
    for (size_t i = 0; carries_state && i < flow.results.size(); ++i) {
      if (maker[flow.results[i]] >= 0)
        overwrites_[maker[flow.results[i]]].push_back(flow.parameters[i]);
    }
  }

  std::vector<Action> Run() && {
    std::vector<Action> ordered;
    for (int64_t id = 0; id < std::ssize(missing_); ++id) {
      if (missing_[id] == 0) ready_.insert(id);
    }
    while (!ready_.empty() || !deferred_.empty()) {
      const bool is_forced = ready_.empty();
      std::set<int64_t>& queue = is_forced ? deferred_ : ready_;
      const int64_t id = queue.extract(queue.begin()).value();
      if (!is_forced && Defer(id)) continue;
      ordered.push_back(flow_.actions[id]);
      Finish(id);
    }
    return ordered;
  }

 private:
  void Order(int64_t before, int64_t after) {
    if (before < 0) return;
    followers_[before].push_back(after);
    ++missing_[after];
  }

  bool Defer(int64_t id) {
    for (const int64_t value : overwrites_[id]) {
      if (readers_left_[value] <= (std::ranges::binary_search(reads_[id], value) ? 1 : 0)) continue;
      waiting_[value].push_back(id);
      deferred_.insert(id);
      return true;
    }
    return false;
  }

  void Finish(int64_t id) {
    for (const int64_t follower : followers_[id]) {
      if (--missing_[follower] == 0) ready_.insert(follower);
    }
    for (const int64_t value : reads_[id]) {
      if (--readers_left_[value] > 1) continue;
      for (const int64_t waiter : std::exchange(waiting_[value], {}))
        ready_.insert(deferred_.extract(waiter));
    }
  }

  const Dataflow& flow_;
  std::vector<Dims> reads_, overwrites_, followers_;  // by action
  std::vector<int64_t> missing_;                      // by action: how many must still come first
  std::vector<int64_t> readers_left_;                 // by value
  std::vector<Dims> waiting_;                         // by value
  std::set<int64_t> ready_, deferred_;
};

}  // namespace

const Dataflow& DataflowCache::Of(const Computation& computation) {
  if (const auto found = traced_.find(&computation); found != traced_.end()) return found->second;
  Dataflow flow = Tracer(computation, *this).flow;
  const bool carries_state =
      &computation != computation.module().entry && computation.parameters().size() == 1 &&
      Compatible(computation.parameters()[0]->shape, computation.root->shape);
  flow.actions = Orderer(flow, carries_state).Run();
  return traced_[&computation] = std::move(flow);
}

}  // namespace hlorun::codegen
