#include "ir/equality.h"

#include <absl/hash/hash.h>

namespace hlorun {
namespace {

// A bitcast or a copy is about its layouts, and so is the bias of a library's matrix product.
bool LayoutMatters(const Instruction& x) {
  return x.Is(Op::kBitcast) || x.Is(Op::kCopy) || x.Is(Op::kCustomCall);
}

}  // namespace

bool SameOperation(const Instruction& a, const Instruction& b, int64_t largest_callee) {
  const auto same_callee = [&](const Computation* x, const Computation* y) {
    const auto is_small = [&] { return x->size() <= largest_callee && x->callers().empty(); };
    return x == y || ((largest_callee == INT64_MAX || is_small()) && SameComputation(*x, *y));
  };
  const auto shape_of = [](const Instruction* x) -> const Shape& { return x->shape; };
  if (a.op != b.op || !Compatible(a.shape, b.shape) || a.shape.bounded_dims != b.shape.bounded_dims)
    return false;
  if (LayoutMatters(a) &&
      (a.shape != b.shape || !std::ranges::equal(a.operands, b.operands, {}, shape_of, shape_of)))
    return false;
  return a.attributes == b.attributes && std::ranges::equal(a.called, b.called, same_callee);
}

bool SameComputation(const Computation& a, const Computation& b) {
  const auto same = [](const Instruction* x, const Instruction* y) {
    return std::ranges::equal(x->operands, y->operands, {}, &Instruction::id, &Instruction::id) &&
           SameOperation(*x, *y);
  };
  return &a == &b ||
         (a.root->id == b.root->id && std::ranges::equal(a.instructions(), b.instructions(), same));
}

size_t HashOperation(const Instruction& x) {
  // Tuples and unrolled loops make many instructions that differ in nothing but these.
  uint64_t detail = x.Is(Op::kGetTupleElement) ? x.tuple_index() : 0;
  if (x.Is(Op::kSlice)) {
    for (const SliceDim& range : x.attrs<SliceAttrs>().slice)
      detail = absl::HashOf(detail, range.start);
  } else if (x.IsLiteral() && x.shape.is_array()) {
    detail = std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(x.literal().data()), static_cast<size_t>(x.shape.bytes())});
  }
  return absl::HashOf(x.op, x.type(), x.dims(), detail);
}

size_t HashComputation(const Computation& computation) {
  size_t hash = 0;
  for (const Instruction* x : computation.instructions()) {
    hash = absl::HashOf(hash, HashOperation(*x));
    for (const Instruction* operand : x->operands) hash = absl::HashOf(hash, operand->id);
  }
  return hash;
}

}  // namespace hlorun
