#include "formats/reading/growth_guard.h"

#include "ir/limits.h"
#include "ir/verifier.h"

namespace hlorun {

void RequireWithinLimits(const Dims& dims, Location where) {
  if (std::ssize(dims) > kMaxRank) BadInput(where, "more than {} dimensions", kMaxRank);
  int64_t elements = 1;
  for (const int64_t size : dims) {
    if (size > kMaxElements / elements) BadInput(where, "more than 2^52 elements");
    elements *= std::max<int64_t>(size, 1);
  }
}

Shape GrowthGuard::InferWithinLimits(const Instruction& x) {
  // A tuple is counted before it is made, since it may repeat a large operand many times.
  if (x.Is(Op::kTuple)) {
    for (const Instruction* operand : x.operands) CountParts(operand->shape, x.location, 2);
    return InferShape(x);
  }
  Shape shape = InferShape(x);
  if (shape.is_tuple()) CountParts(shape, x.location, 1);
  for (const Shape* leaf : shape.Leaves()) RequireWithinLimits(leaf->dims, x.location);
  return shape;
}

void GrowthGuard::CountParts(const Shape& shape, Location where, int nesting) {
  if (nesting > kMaxNesting) BadInput(where, "nested more than {} levels deep", kMaxNesting);
  if (++inferred_parts_ > kMaxInferredShapeParts) {
    BadInput(where, "the tuple shapes that are left to be inferred have more than {} parts in all",
             kMaxInferredShapeParts);
  }
  for (const Shape& element : shape.elements) CountParts(element, where, nesting + 1);
}

void GrowthGuard::Count(const Computation& computation, const Instruction& x) {
  Reach reach = reach_[&computation];
  ++reach.instructions;
  for (const Computation* callee : x.called) {
    reach.call_depth = std::max(reach.call_depth, reach_[callee].call_depth + 1);
    reach.instructions += reach_[callee].instructions;
  }
  if (reach.call_depth > kMaxCallDepth)
    BadInput(x.location, "calls nest more than {} deep", kMaxCallDepth);
  if (reach.instructions > kMaxExpandedInstructions) {
    BadInput(x.location, "with its calls written out, '{}' has more than {} instructions",
             computation.name, kMaxExpandedInstructions);
  }
  reach_[&computation] = reach;
}

}  // namespace hlorun
