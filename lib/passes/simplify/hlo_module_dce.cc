// Finds which leaves of each value the module's result or a side effect depends on, through calls,
// conditionals and loops, and removes the elements of while-loop state that are not among them.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "ir/values/leaf_index.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

class Liveness {
 public:
  explicit Liveness(const Module& module) {
    for (const Computation* computation : module.CalledComputations()) {
      for (const Instruction* x : computation->instructions()) {
        for (const Computation* callee : x->called) {
          for (const Instruction* parameter : callee->parameters())
            callers_[parameter].emplace_back(x, callee);
        }
        if (x->HasSideEffect()) MarkExecuted(*x);
      }
    }
    MarkWhole(module.entry->root);
    while (!pending_.empty()) {
      const auto [x, leaf] = pending_.back();
      pending_.pop_back();
      Propagate(*x, leaf);
    }
  }

  bool IsLive(const Instruction& tuple, int64_t element) {
    const int64_t first = index_.FirstLeafOf(tuple.shape, element);
    for (int64_t i = 0; i < tuple.shape.elements[element].LeafCount(); ++i) {
      if (live_.contains(Leaf(&tuple, first + i))) return true;
    }
    return false;
  }

 private:
  using Leaf = std::pair<const Instruction*, int64_t>;

  void Mark(const Instruction* x, int64_t leaf) {
    if (live_.emplace(x, leaf).second) pending_.emplace_back(x, leaf);
  }

  void MarkWhole(const Instruction* x) {
    for (int64_t leaf = 0, count = x->shape.LeafCount(); leaf < count; ++leaf) Mark(x, leaf);
  }

  // Marks what `x` needs in order to run at all, whichever of its results is wanted.
  void MarkExecuted(const Instruction& x) {
    if (!executed_.insert(&x).second || x.Is(Op::kCall)) return;
    if (x.Is(Op::kWhile)) return MarkWhole(x.called[kLoopCondition]->root);
    if (x.Is(Op::kConditional)) return MarkWhole(x.operand(0));
    for (const Instruction* operand : x.operands) MarkWhole(operand);
    for (const Computation* callee : x.called) MarkWhole(callee->root);
  }

  void Propagate(const Instruction& x, int64_t leaf) {
    switch (x.op) {
      case Op::kGetTupleElement:
        return Mark(x.operand(0), index_.FirstLeafOf(x.operand(0)->shape, x.tuple_index()) + leaf);
      case Op::kTuple: {
        const int64_t element = index_.ElementOf(x.shape, leaf);
        return Mark(x.operand(element), leaf - index_.FirstLeafOf(x.shape, element));
      }
      case Op::kParameter:
        for (const auto& [caller, callee] : callers_[&x]) {
          if (caller->Is(Op::kWhile)) Mark(caller, leaf);
          if (caller->Is(Op::kCall)) Mark(caller->operand(x.parameter_number()), leaf);
          for (size_t i = 0; caller->Is(Op::kConditional) && i < caller->called.size(); ++i) {
            if (caller->called[i] == callee) Mark(caller->operands[i + 1], leaf);
          }
        }
        return;
      case Op::kWhile:
        Mark(x.operand(0), leaf);
        Mark(x.called[kLoopBody]->root, leaf);
        break;
      case Op::kCall:
      case Op::kConditional:
        for (const Computation* callee : x.called) Mark(callee->root, leaf);
        break;
      default: break;
    }
    MarkExecuted(x);
  }

  absl::flat_hash_map<const Instruction*,
                      std::vector<std::pair<const Instruction*, const Computation*>>>
      callers_;
  absl::flat_hash_set<Leaf> live_;
  absl::flat_hash_set<const Instruction*> executed_;
  std::vector<Leaf> pending_;
  LeafIndex index_;
};

// The same loop over only the `kept` elements. Zeros stand in for the others, which no one reads.
Instruction* NarrowLoop(Builder& outer, const Instruction& loop, const Dims& kept) {
  const auto narrow = [&](Builder& b, Instruction* state) {
    return b.Tuple(Pick(b.Elements(state), kept));
  };
  const auto widen = [&](Builder& b, Instruction* state) {
    Operands elements = b.Elements(b.Zeros(loop.shape));
    Place(elements, kept, b.Elements(state));
    return b.Tuple(elements);
  };
  Instruction* initial = narrow(outer, loop.operand(0));
  const auto adapt = [&](const Computation& old) {
    return outer.Subcomputation(old.name, {initial->shape}, [&](Builder& b, const Operands& state) {
      Instruction* result = b.Inline(old, {widen(b, state[0])});
      return &old == loop.called[kLoopBody] ? narrow(b, result) : result;
    });
  };
  Instruction* narrowed = outer.Clone(loop, {initial}, initial->shape);
  narrowed->called = {adapt(*loop.called[kLoopCondition]), adapt(*loop.called[kLoopBody])};
  return widen(outer, narrowed);
}

}  // namespace

bool EliminateDeadLoopState(Module& module, const PassContext& context) {
  const bool removed_instructions = EliminateDeadCode(module, context);
  if (!AnyInstruction(module, [](const Instruction& x) { return x.Is(Op::kWhile); }))
    return removed_instructions;
  Liveness liveness(module);
  const bool narrowed = Rewrite(module, [&](Builder& b, Instruction& x) -> Instruction* {
    const auto has_no_zero = [](const Shape& s) {
      return s.type == Type::kOpaque || s.type == Type::kBuffer || s.bounded_dims != 0 ||
             Contains(s.dims, Shape::kUnbounded);
    };
    if (!x.Is(Op::kWhile) || !x.shape.is_tuple() || x.shape.AnyPart(has_no_zero)) return nullptr;
    Dims kept;
    for (int64_t i = 0; i < std::ssize(x.shape.elements); ++i) {
      if (liveness.IsLive(x, i)) kept.push_back(i);
    }
    return kept.size() < x.shape.elements.size() ? NarrowLoop(b, x, kept) : nullptr;
  });
  if (narrowed) {
    SimplifyTuples(module, context);
    EliminateDeadCode(module, context);
  }
  return narrowed || removed_instructions;
}

}  // namespace hlorun
