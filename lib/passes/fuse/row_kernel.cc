#include "passes/fuse/row_kernel.h"

#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

// The product of the leading dimensions that `operand` and the result have in common, where result
// dimension d runs along operand dimension source[d], or along none if that is negative.
int64_t CommonPrefix(const Dims& operand, const Dims& result, const Dims& source) {
  int64_t rows = 1, next = 0;
  for (size_t d = 0; d < result.size(); ++d) {
    while (next < std::ssize(operand) && operand[next] == 1) ++next;
    if (result[d] == 1) continue;
    if (source[d] != next || next == std::ssize(operand) || operand[next] != result[d]) break;
    ++next;
    rows *= result[d];
  }
  return rows;
}

// The number of rows such that each row of `x` reads just that row of its operand `i`.
int64_t RowsKept(const Instruction& x, int64_t i) {
  const Instruction& operand = *x.operand(i);
  if (x.Is(Op::kTuple) || ReadsSamePosition(x, operand)) return operand.shape.size();
  Dims source(x.rank(), -1);
  if (x.Is(Op::kBroadcast)) {
    Place(source, x.dimensions(), Sequence(operand.rank()));
  } else if (x.Is(Op::kTranspose)) {
    source = x.dimensions();
  } else if (x.Is(Op::kSlice)) {
    source = Sequence(x.rank());
  } else if (x.Is(Op::kReduce) && i == 0) {
    source = OtherDims(operand.rank(), x.dimensions());
  } else if (x.Is(Op::kDot)) {
    const DotAttrs& dot = x.attrs<DotAttrs>();
    std::ranges::copy(i == 0 ? Join(dot.lhs_batch, dot.LhsFree(operand.rank())) : dot.rhs_batch,
                      source.begin());
  }
  return CommonPrefix(operand.dims(), x.dims(), source);
}

// Each row packs the right operand anew, so rows stay tall, or whole matrices if that one is large.
int64_t RowsOfDot(const Instruction& dot) {
  constexpr int64_t kLeastHeight = 96, kLargestRepackedBytes = 512 << 10;
  const DotAttrs& attrs = dot.attrs<DotAttrs>();
  const Instruction &lhs = *dot.operand(0), &rhs = *dot.operand(1);
  const int64_t batch = Product(Pick(lhs.dims(), attrs.lhs_batch)),
                height = Product(Pick(lhs.dims(), attrs.LhsFree(lhs.rank())));
  int64_t cuts = rhs.shape.bytes() / batch > kLargestRepackedBytes
                     ? 1
                     : std::max<int64_t>(1, height / kLeastHeight);
  while (height % cuts != 0) --cuts;
  return batch * cuts;
}

}  // namespace

int64_t RowsOfStage(const Instruction& stage, const std::vector<bool>& is_made_inside,
                    const RowLimits& limits) {
  const std::optional<KernelShape> kernel =
      stage.Is(Op::kFusion) ? ShapeOfKernel(*stage.called[0]) : std::nullopt;
  if (!kernel) return 1;
  int64_t rows = kernel->results[0]->shape.size();
  if (const Instruction* hero = kernel->hero) {
    if (!hero->shape.is_array() ||
        !(hero->Is(Op::kReduce) || (hero->Is(Op::kDot) && limits.takes_dots)))
      return 1;
    rows = hero->Is(Op::kDot) ? RowsOfDot(*hero) : RowsKept(*hero, 0);
  }
  const Computation& fused = *stage.called[0];
  std::vector<bool> is_tied(fused.size());  // to what another stage makes
  for (const Instruction* x : fused.instructions()) {
    is_tied[x->id] = x->Is(Op::kParameter) && is_made_inside[x->parameter_number()];
    for (int64_t i = 0; i < x->operand_count(); ++i) {
      if (!is_tied[x->operand(i)->id]) continue;
      is_tied[x->id] = true;
      rows = std::gcd(rows, RowsKept(*x, i));
    }
  }
  return rows;
}

int64_t PointsOfStage(const Instruction& stage) {
  int64_t points = 0;
  for (const Instruction* x : stage.called[0]->instructions()) {
    if (x->Is(Op::kReduce)) points = std::max(points, x->operand(0)->shape.size());
    if (x->shape.is_array() && !x->Is(Op::kParameter)) points = std::max(points, x->shape.size());
  }
  return points;
}

int64_t RowsOfKernel(const Computation& fused, const RowLimits& limits) {
  int64_t rows = 0, bytes = 0;
  std::vector<bool> is_inside(fused.size());
  for (const Instruction* x : fused.instructions()) {
    std::vector<bool> operands;
    for (const Instruction* operand : x->operands) operands.push_back(is_inside[operand->id]);
    if (x->Is(Op::kParameter)) {
      if (!x->shape.is_array()) return 1;
    } else if (IsRenaming(*x) || (x == fused.root && x->Is(Op::kTuple))) {
      if (std::ranges::count(operands, false) > 0) return 1;
    } else {
      rows = std::gcd(rows, RowsOfStage(*x, operands, limits));
      bytes = CappedSum(bytes, x->shape.TotalBytes());
    }
    is_inside[x->id] = !x->Is(Op::kParameter);
  }
  return is_inside[fused.root->id] && rows >= limits.fewest_rows &&
                 bytes / rows <= limits.most_row_bytes
             ? rows
             : 1;
}

}  // namespace hlorun
