#include <absl/container/flat_hash_set.h>

#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// Computations of more instructions than this are equal only if they are the same one.
constexpr int64_t kLargestComparedCallee = 16;

bool SameComputation(const Computation* a, const Computation* b);

bool SameOperation(const Instruction& a, const Instruction& b) {
  // A bitcast or a copy is about its layout, and so is the bias of a library's matrix product.
  const bool layout_matters = a.Is(Op::kBitcast) || a.Is(Op::kCopy) || a.Is(Op::kCustomCall);
  return a.op == b.op && (layout_matters ? a.shape == b.shape : Compatible(a.shape, b.shape)) &&
         a.shape.bounded_dims == b.shape.bounded_dims && a.attributes == b.attributes &&
         std::ranges::equal(a.called, b.called, SameComputation);
}

bool SameComputation(const Computation* a, const Computation* b) {
  const auto same = [](const Instruction* x, const Instruction* y) {
    return x->called.empty() && x->shape == y->shape && SameOperation(*x, *y) &&
           std::ranges::equal(x->operands, y->operands, {}, &Instruction::id, &Instruction::id);
  };
  return a == b || (a->size() <= kLargestComparedCallee && a->root->id == b->root->id &&
                    std::ranges::equal(a->instructions(), b->instructions(), same));
}

struct HashInstruction {
  size_t operator()(const Instruction* x) const {
    // Without this, all the elements of a tuple, or all scalar constants, would collide.
    uint64_t detail = x->Is(Op::kGetTupleElement) ? x->tuple_index() : 0;
    if (x->Is(Op::kSlice)) {
      for (const SliceDim& range : x->attrs<SliceAttrs>().slice)
        detail = detail * 8191 + range.start;
    } else if (x->IsLiteral() && x->shape.is_array()) {
      detail = std::hash<std::string_view>()({reinterpret_cast<const char*>(x->literal().data()),
                                              static_cast<size_t>(x->shape.bytes())});
    }
    return absl::HashOf(x->op, x->type(), x->dims(), x->operands, detail);
  }
};

struct SameValue {
  bool operator()(const Instruction* a, const Instruction* b) const {
    return a->operands == b->operands && SameOperation(*a, *b);
  }
};

bool CanMerge(const Instruction& x) {
  return !x.Is(Op::kParameter) && !x.HasSideEffect() && !x.Has(kCollective) &&
         x.control_predecessors.empty() && (!x.Is(Op::kConstant) || x.IsLiteral());
}

}  // namespace

bool EliminateCommonSubexpressions(Module& module) {
  bool changed = false;
  for (Computation* computation : module.CalledComputations()) {
    absl::flat_hash_set<Instruction*, HashInstruction, SameValue> seen;
    seen.reserve(computation->size());
    changed |= Rewrite(*computation, [&](Builder&, Instruction& x) -> Instruction* {
      if (!CanMerge(x)) return nullptr;
      const auto [first, is_new] = seen.insert(&x);
      return is_new ? nullptr : *first;
    });
  }
  return changed;
}

}  // namespace hlorun
