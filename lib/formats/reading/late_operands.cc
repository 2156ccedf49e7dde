#include "formats/reading/late_operands.h"

#include <absl/container/flat_hash_map.h>

#include "ir/rewrite.h"

namespace hlorun {
namespace {

struct PendingStart {
  Computation* callee;
  Operands operands;

  bool LacksOperands() const { return operands.size() < callee->parameters().size(); }
  // Until it is bound, the result is a tuple that is too short.
  bool LacksResult(const Shape& state) const {
    if (state.elements.size() < 2 || !state.elements[1].is_tuple()) return false;
    return state.elements[1].LeafCount() < callee->root->shape.LeafCount();
  }
  bool IsWaiting(const Shape& state) const { return LacksOperands() || LacksResult(state); }
};

bool IsLateStart(const Instruction* x) {
  return x->Is(Op::kAsyncStart) && PendingStart{x->called[0], x->operands}.IsWaiting(x->shape);
}

void BindIn(Computation& computation) {
  absl::flat_hash_map<const Instruction*, PendingStart> pending;  // by its latest step
  Rewrite(computation, [&](Builder& b, Instruction& x) -> Instruction* {
    if (IsLateStart(&x)) {
      pending[&x] = {x.called[0], x.operands};
      x.called.clear();  // so that a side effect in there does not keep this step alive
      return &x;
    }
    const bool continues = (x.Is(Op::kAsyncUpdate) || x.Is(Op::kAsyncDone)) && !x.operands.empty();
    if (!continues || !pending.contains(x.operand(0))) return nullptr;
    PendingStart start = std::move(pending.extract(x.operand(0)).mapped());
    start.operands.insert(start.operands.end(), x.operands.begin() + 1, x.operands.end());
    if (x.Is(Op::kAsyncUpdate) && start.IsWaiting(x.shape)) {
      pending[&x] = std::move(start);
      return nullptr;
    }
    const Shape state = x.Is(Op::kAsyncDone) ? Shape::Tuple({Shape(), x.shape}) : x.shape;
    Instruction* whole = b.Make(Op::kAsyncStart, start.operands, NoAttrs(), state, {start.callee});
    return x.Is(Op::kAsyncDone) ? b.Unary(Op::kAsyncDone, whole) : whole;
  });
  for (const Instruction* x : computation.instructions()) {
    if (x->Is(Op::kAsyncStart) && x->called.empty()) {
      Unsupported(x->location,
                  "async-start with late operands is supported only where each step is the operand "
                  "of the next one and of nothing else");
    }
  }
}

}  // namespace

void BindLateOperands(Module& module) {
  for (Computation* computation : module.Computations()) {
    if (std::ranges::any_of(computation->callers(), IsLateStart)) BindIn(*computation);
  }
}

}  // namespace hlorun
