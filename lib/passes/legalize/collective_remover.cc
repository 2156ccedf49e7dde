// A collective that involves no device but replica 0 of partition 0 hands its operands back. The
// rest stay.
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// The operands under the instruction's shape, or null if they do not have that shape.
Instruction* AsResult(Builder& b, const Operands& values, const Shape& shape) {
  if (values.size() == 1 && Compatible(values[0]->shape, shape)) return values[0];
  const auto fits = [](const Instruction* value, const Shape& s) {
    return Compatible(value->shape, s);
  };
  return shape.is_tuple() && std::ranges::equal(values, shape.elements, fits) ? b.Tuple(values)
                                                                              : nullptr;
}

// What a collective computes, given the shape of that value.
Instruction* Received(Builder& b, const Instruction& x, const Shape& shape) {
  Instruction* own = AsResult(b, x.operands, shape);
  const bool is_permute = x.Is(Op::kCollectivePermute) || x.Is(Op::kCollectivePermuteStart);
  const bool is_target = !x.attrs<CollectiveAttrs>().source_target_pairs.empty();
  return own != nullptr && is_permute && !is_target ? b.Zeros(shape) : own;
}

// Copies input[input_offsets[i] ...] to output[output_offsets[i] ...], sizes[i] rows for each i.
Instruction* RaggedCopy(Builder& b, const Instruction& x) {
  Instruction *input = x.operand(0), *output = x.operand(1);
  const auto is_list = [&](const Instruction* list) {
    return IsInteger(list->type()) && list->rank() == 1 && list->dims() == x.operand(2)->dims();
  };
  if (!Compatible(output->shape, x.shape) || x.rank() == 0 || input->rank() != x.rank() ||
      !std::all_of(x.operands.begin() + 2, x.operands.end(), is_list)) {
    return nullptr;
  }
  Instruction* row = b.Iota(Shape(Type::kS64, {x.dims()[0]}), 0);
  GatherAttrs rows{{Sequence(x.rank() - 1, 1), {0}, {0}, {}, {}, 1}, x.dims()};
  rows.slice_sizes[0] = 1;
  for (int64_t i = 0; i < x.operand(2)->dims()[0]; ++i) {
    const auto entry = [&](int64_t list) {
      return b.Convert(b.Reshape(b.Slice(x.operand(list), 0, i, i + 1), {}), Type::kS64);
    };
    Instruction* step = b.Subtract(row, entry(4));
    Instruction* inside = b.Binary(Op::kAnd, b.Compare(Direction::kGe, step, b.Like(step, 0)),
                                   b.Compare(Direction::kLt, step, entry(3)));
    output = b.Select(b.Broadcast(inside, x.dims(), {0}),
                      b.Make(Op::kGather, {input, b.Add(step, entry(2))}, rows), output);
  }
  return output;
}

}  // namespace

bool RemoveCollectives(Module& module, const PassContext&) {
  return Rewrite(module, [&](Builder& b, Instruction& x) -> Instruction* {
    if (!x.Has(kCollective) || x.HasSideEffect() || !InvolvesOneDevice(module.config, x))
      return nullptr;
    switch (x.op) {
      case Op::kReplicaId:
      case Op::kPartitionId: return b.Zeros(x.shape);
      case Op::kRaggedAllToAll: return RaggedCopy(b, x);
      case Op::kAllGatherStart:
      case Op::kCollectivePermuteStart:  // (operands, result, context...)
        if (x.shape.elements.size() >= 2) {
          Operands parts = b.Elements(b.Zeros(x.shape));
          parts[1] = Received(b, x, x.shape.elements[1]);
          return parts[1] != nullptr ? b.Tuple(parts) : nullptr;
        }
        return Received(b, x, x.shape);
      case Op::kAllGatherDone:
      case Op::kCollectivePermuteDone:
        if (const auto& parts = x.operand(0)->shape.elements; parts.size() >= 2) {
          return AsResult(b, {b.Element(x.operand(0), 1)}, x.shape);
        }
        [[fallthrough]];
      default: return Received(b, x, x.shape);
    }
  });
}

}  // namespace hlorun
