// Each group is covered by tiles of about a mean group's length, so the work is at most twice what
// the groups need. What a tile holds of other groups is selected away rather than multiplied by
// zero, so that one group's NaN does not reach another.
#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {
namespace {

class RaggedProduct {
 public:
  explicit RaggedProduct(const Instruction& x)
      : x_(x),
        attrs_(x.attrs<RaggedDotAttrs>()),
        dot_(attrs_.dot),
        ragged_(attrs_.lhs_ragged[0]),
        length_(x.operand(0)->dims()[ragged_]),
        contracts_(Contains(dot_.lhs_contracting, ragged_)),
        lhs_dims_(Join(dot_.lhs_batch,
                       contracts_ ? dot_.lhs_contracting : dot_.LhsFree(x.operand(0)->rank()))),
        place_(PositionOf(lhs_dims_, ragged_)) {}

  Value Build(Builder& outer) const {
    constexpr int64_t kTileStep = 16;
    Value sizes = outer.Convert(x_.operand(2), Type::kS64);
    const int64_t groups = sizes->dims().back();
    if (groups == 0 || length_ == 0) return outer.Zeros(x_.shape);
    const int64_t tile = std::min(length_, RoundUp(CeilDiv(length_, groups), kTileStep));
    const Dims per_group(sizes->dims().begin(), sizes->dims().end() - 1);
    const Type type = contracts_ ? WorkingType(x_.type()) : x_.type();
    const Operands initial = {x_.operand(0), x_.operand(1), outer.Zeros(Shape(type, x_.dims())),
                              sizes, outer.Zeros(Shape(Type::kS64, per_group))};
    const Operands final =
        outer.CountedLoop(groups, initial, [&](Builder& b, Value group, Operands state) {
          Value start = state[4];
          Value size = b.DynamicSlice(state[3], sizes->rank() - 1, group, 1);
          state[4] = b.Add(start, b.Reshape(size, per_group));
          state[2] = AddGroup(b, {state[0], state[1], state[2], group, start, state[4]}, tile);
          return state;
        });
    return outer.Convert(final[2], x_.type());
  }

 private:
  // The state of the loop over one group's tiles. kStart and kEnd may differ along the dimensions
  // before the ragged one, and kNext and kLimit span them all.
  enum Part : uint8_t { kLhs, kRhs, kResult, kGroup, kStart, kEnd, kNext, kLimit };

  Value AddGroup(Builder& outer, Operands parts, int64_t tile) const {
    Value zero = outer.Zeros(Shape(Type::kS64)),
          all = outer.Like(zero, static_cast<double>(length_));
    const auto bound = [&](Op op, Value init, Value bounds) {
      Value within = outer.Binary(Op::kMinimum, outer.Binary(Op::kMaximum, bounds, zero), all);
      return bounds->rank() == 0 ? within
                                 : outer.Reduce(within, init, Sequence(bounds->rank()),
                                                outer.Combiner(op, Type::kS64));
    };
    parts.push_back(bound(Op::kMinimum, all, parts[kStart]));
    parts.push_back(bound(Op::kMaximum, zero, parts[kEnd]));
    Value state = outer.Tuple(parts);
    Computation* condition =
        outer.Subcomputation("more_tiles", {state->shape}, [&](Builder& b, const Operands& given) {
          return b.Compare(Direction::kLt, b.Element(given[0], kNext), b.Element(given[0], kLimit));
        });
    Computation* body =
        outer.Subcomputation("next_tile", {state->shape}, [&](Builder& b, const Operands& given) {
          Operands next = b.Elements(given[0]);
          next[kResult] = AddTile(b, next, tile);
          next[kNext] = b.Add(next[kNext], b.Like(next[kNext], static_cast<double>(tile)));
          return b.Tuple(next);
        });
    return outer.Element(outer.Make(Op::kWhile, {state}, NoAttrs(), {}, {condition, body}),
                         kResult);
  }

  Value AddTile(Builder& b, const Operands& parts, int64_t tile) const {
    // The last tile of the array overlaps the one before.
    Value first = b.Binary(Op::kMinimum, parts[kNext],
                           b.Like(parts[kNext], static_cast<double>(length_ - tile)));
    Value start = b.Subtract(b.Binary(Op::kMaximum, parts[kStart], parts[kNext]), first),
          end = b.Subtract(parts[kEnd], first);
    // `dims` are the array's own numbers for lhs_dims_.
    const auto masked = [&](Value array, const Dims& dims, Value otherwise) {
      Value at = b.Iota(Shape(Type::kS64, array->dims()), dims[place_]);
      const auto spread = [&](Value bound) {
        return b.Broadcast(bound, array->dims(), Pick(dims, Sequence(bound->rank())));
      };
      return b.Select(b.Binary(Op::kAnd, b.Compare(Direction::kGe, at, spread(start)),
                               b.Compare(Direction::kLt, at, spread(end))),
                      array, otherwise);
    };
    Value lhs = b.DynamicSlice(parts[kLhs], ragged_, first, tile), result = parts[kResult];
    if (contracts_) {
      const Dims rhs_dims = Join(dot_.rhs_batch, dot_.rhs_contracting);
      Value rhs = b.DynamicSlice(parts[kRhs], rhs_dims[place_], first, tile);
      Value product = b.Dot(masked(lhs, lhs_dims_, b.Like(lhs, 0)),
                            masked(rhs, rhs_dims, b.Like(rhs, 0)), dot_, result->type());
      Value sum = b.DynamicSlice(result, 0, parts[kGroup], 1);
      return b.DynamicUpdateSlice(result, b.Add(sum, b.Reshape(product, sum->dims())), 0,
                                  parts[kGroup]);
    }
    Value product = b.Dot(lhs, b.DynamicSlice(parts[kRhs], attrs_.rhs_group[0], parts[kGroup], 1),
                          dot_, result->type());
    Value rows = b.DynamicSlice(result, place_, first, tile);
    return b.DynamicUpdateSlice(
        result, masked(b.Reshape(product, rows->dims()), Sequence(std::ssize(lhs_dims_)), rows),
        place_, first);
  }

  const Instruction& x_;
  const RaggedDotAttrs& attrs_;
  const DotAttrs& dot_;
  int64_t ragged_, length_;
  bool contracts_;
  Dims lhs_dims_;  // the first of which index the group sizes
  int64_t place_;  // of the ragged one among them
};

}  // namespace

Value RaggedDot(Builder& b, const Instruction& x) {
  const RaggedDotAttrs& attrs = x.attrs<RaggedDotAttrs>();
  return Contains(attrs.dot.lhs_batch, attrs.lhs_ragged[0])
             ? b.Dot(x.operand(0), x.operand(1), attrs.dot, x.type())
             : RaggedProduct(x).Build(b);
}

}  // namespace hlorun::expanders
