#include "codegen/buffers/dataflow.h"

#include <set>

#include "codegen/buffers/donation.h"
#include "ir/custom_call.h"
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
  ValueIds Trace(const Instruction& x) {
    switch (x.op) {
      case Op::kParameter: return NewValues(x);
      case Op::kConstant:
      case Op::kAfterAll: return Constants(x, x.Is(Op::kConstant) ? x.literal() : Literal(x.shape));
      case Op::kTuple: return Inputs(x);
      case Op::kGetTupleElement: return Element(*x.operand(0), x.tuple_index());
      case Op::kCustomCall:
        if (LibraryRoutineOf(x) == LibraryRoutine::kNone && !DefinitionOf(x)->call_on_host) {
          Unsupported(x.location,
                      "custom-call to \"{}\" is supported only by --backend=interpreter",
                      x.attrs<CustomCallAttrs>().target);
        }
        return AddAction(x);
      case Op::kFusion:
      case Op::kFft:
      case Op::kOnDevices:
      case Op::kWhile:
      case Op::kConditional: return AddAction(x);
      default:
        if (x.Has(kSideEffect) || x.Has(kCollective)) return AddAction(x);
        if (x.Has(kAliases) || x.Is(Op::kReshape)) return leaves_[x.operand(0)->id];
        Unsupported(x.location, "{} of shape {} is supported only by --backend=interpreter",
                    Name(x.op), ToString(x.shape));
    }
  }

  ValueIds NewValues(const Instruction& x) {
    ValueIds values;
    for (const Shape* leaf : x.shape.Leaves()) values.push_back(flow.values.Add({leaf, &x}));
    return values;
  }

  ValueIds Constants(const Instruction& x, const Literal& literal) {
    ValueIds values = NewValues(x);
    for (size_t i = 0; const Literal& leaf : literal.Leaves())
      flow.values[values[i++]].constant = leaf;
    return values;
  }

  ValueIds Inputs(const Instruction& x) {
    ValueIds inputs;
    for (const Instruction* operand : x.operands)
      inputs = Join(std::move(inputs), leaves_[operand->id]);
    return inputs;
  }

  ValueIds Element(const Instruction& tuple, int64_t index) {
    const int64_t first = index_.FirstLeafOf(tuple.shape, index);
    return Pick(leaves_[tuple.id],
                Sequence(index_.FirstLeafOf(tuple.shape, index + 1) - first, first));
  }

  ValueIds AddAction(const Instruction& x) {
    Action action{&x, Inputs(x), NewValues(x)};
    action.updated.resize(action.outputs.size());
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
  std::vector<ValueIds> leaves_;  // by instruction
  LeafIndex index_;
};

enum class ActionId : int32_t {};  // its place in the written order

// Keeps the written order, except that an action which could overwrite a value waits, if it can,
// for the value's other readers. Otherwise the value would have to be copied.
class Orderer {
 public:
  // Each of the `overwritten` parameters is where the result of its position will end up.
  Orderer(const Dataflow& flow, const std::vector<std::optional<size_t>>& overwritten)
      : uses_(flow.values.size()) {
    std::optional<ActionId> last_effect;
    for (const Action& action : flow.actions) {
      const ActionId id = nodes_.Add({&action});
      const std::set<ValueId> distinct(action.inputs.begin(), action.inputs.end());
      nodes_[id].reads.assign(distinct.begin(), distinct.end());
      for (const ValueId value : distinct) {
        ++uses_[value].readers_left;
        Order(uses_[value].maker, id);
      }
      if (action.instruction->HasSideEffect()) Order(std::exchange(last_effect, id), id);
      for (size_t i = 0; i < action.outputs.size(); ++i) {
        if (!distinct.contains(action.outputs[i])) uses_[action.outputs[i]].maker = id;
        if (action.updated[i]) nodes_[id].overwrites.push_back(action.inputs[*action.updated[i]]);
      }
    }
    for (size_t i = 0; i < overwritten.size(); ++i) {
      if (const std::optional<ActionId> maker = uses_[flow.results[i]].maker;
          maker && overwritten[i])
        nodes_[*maker].overwrites.push_back(flow.parameters[*overwritten[i]]);
    }
  }

  std::vector<Action> Run() && {
    std::vector<Action> ordered;
    for (const ActionId id : nodes_.ids()) {
      if (nodes_[id].predecessors_left == 0) ready_.insert(id);
    }
    while (!ready_.empty() || !deferred_.empty()) {
      const bool is_forced = ready_.empty();
      std::set<ActionId>& queue = is_forced ? deferred_ : ready_;
      const ActionId id = queue.extract(queue.begin()).value();
      if (!is_forced && Defer(id)) continue;
      ordered.push_back(*nodes_[id].action);
      Finish(id);
    }
    return ordered;
  }

 private:
  struct Node {
    const Action* action;
    ValueIds reads, overwrites;
    absl::InlinedVector<ActionId, 4> followers;
    int64_t predecessors_left = 0;
  };

  struct Uses {
    std::optional<ActionId> maker;
    int64_t readers_left = 0;
    std::vector<ActionId> waiting;  // to overwrite it
  };

  void Order(std::optional<ActionId> before, ActionId after) {
    if (!before) return;
    nodes_[*before].followers.push_back(after);
    ++nodes_[after].predecessors_left;
  }

  bool Defer(ActionId id) {
    for (const ValueId value : nodes_[id].overwrites) {
      if (uses_[value].readers_left <=
          (std::ranges::binary_search(nodes_[id].reads, value) ? 1 : 0))
        continue;
      uses_[value].waiting.push_back(id);
      deferred_.insert(id);
      return true;
    }
    return false;
  }

  void Finish(ActionId id) {
    for (const ActionId follower : nodes_[id].followers) {
      if (--nodes_[follower].predecessors_left == 0) ready_.insert(follower);
    }
    for (const ValueId value : nodes_[id].reads) {
      if (--uses_[value].readers_left > 1) continue;
      for (const ActionId waiter : std::exchange(uses_[value].waiting, {}))
        ready_.insert(deferred_.extract(waiter));
    }
  }

  IdVector<ActionId, Node> nodes_;
  IdVector<ValueId, Uses> uses_;
  std::set<ActionId> ready_, deferred_;
};

}  // namespace

const Dataflow& DataflowCache::Of(const Computation& computation) {
  if (const auto found = traced_.find(&computation); found != traced_.end()) return found->second;
  Dataflow flow = Tracer(computation, *this).flow;
  std::vector<std::optional<size_t>> overwritten;
  if (&computation == computation.module().entry) {
    overwritten = DonatedArguments(computation.module());
  } else if (computation.parameters().size() == 1 &&
             Compatible(computation.parameters()[0]->shape, computation.root->shape)) {
    while (overwritten.size() < flow.results.size()) overwritten.emplace_back(overwritten.size());
  }
  flow.actions = Orderer(flow, overwritten).Run();
  return traced_[&computation] = std::move(flow);
}

}  // namespace hlorun::codegen
