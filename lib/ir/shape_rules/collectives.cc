#include "ir/shape_rules/collectives.h"

namespace hlorun {
namespace {

int64_t GroupSizeOf(const Instruction& x) {
  const std::vector<Dims>& groups = x.attrs<CollectiveAttrs>().groups->listed;
  const bool must_be_alike = !x.Is(Op::kAllReduce) && !x.Is(Op::kCollectiveBroadcast);
  for (const Dims& group : groups)
    Require(!must_be_alike || group.size() == groups[0].size(), x, "needs groups of one size");
  return groups.empty() ? 1 : std::ssize(groups[0]);
}

Shape InferRagged(const Instruction& x, int64_t group_size) {
  const Shape &input = ArrayOperand(x, 0), &output = ArrayOperand(x, 1), &list = ArrayOperand(x, 2);
  Require(input.rank() > 0 && output.rank() > 0, x, "needs arrays with rows");
  RequireOperandShape(x, 1,
                      Shape(input.type, Join(Dims{output.dims[0]},
                                             Dims(input.dims.begin() + 1, input.dims.end()))));
  Require(IsInteger(list.type) && list.rank() > 0 && list.size() % group_size == 0, x,
          "needs as many offsets for each of {} devices, but has {}", group_size, list);
  for (int64_t i = 3; i < x.operand_count(); ++i) RequireOperandShape(x, i, list);
  return output;
}

}  // namespace

Shape InferResolved(const Instruction& x) {
  if (x.Is(Op::kPartitionId)) return Shape(Type::kU32);
  if (x.Is(Op::kSend)) return Shape(Type::kToken);
  if (x.Is(Op::kRecv)) return x.shape;
  const int64_t count = GroupSizeOf(x);
  if (x.Is(Op::kRaggedAllToAll)) return InferRagged(x, count);
  const Dims& dimensions = x.attrs<CollectiveAttrs>().dimensions;
  const bool swaps_operands = x.Is(Op::kAllToAll) && dimensions.empty();
  Require(swaps_operands ? x.operand_count() == count : x.operand_count() > 0, x,
          "has {} operands for {} devices", x.operand_count(), count);
  std::vector<Shape> results;
  for (const Instruction* operand : x.operands) {
    for (const Shape* leaf : operand->shape.Leaves()) {
      Require(leaf->is_array(), x, "needs arrays, but has {}", operand->shape);
      Shape& result = results.emplace_back(leaf->type, leaf->dims);
      if (!x.called.empty()) RequireCombiner(x, *x.called[0], {leaf, 1});
      if (swaps_operands) {
        RequireOperandShape(x, 0, operand->shape);
        ArrayOperand(x, 0);
      } else if (x.Is(Op::kAllGather)) {
        result.dims[SingleDimOf(x, dimensions, result)] *= count;
      } else if (x.Is(Op::kReduceScatter) || x.Is(Op::kAllToAll)) {
        int64_t& size = result.dims[SingleDimOf(x, dimensions, result)];
        Require(size % count == 0, x, "cannot share dimension {} of {} among {} devices",
                dimensions[0], result, count);
        if (x.Is(Op::kReduceScatter)) size /= count;
      }
    }
  }
  return x.shape.is_tuple() ? Shape::Tuple(results) : Shape::TupleUnlessSingle(results);
}

}  // namespace hlorun
