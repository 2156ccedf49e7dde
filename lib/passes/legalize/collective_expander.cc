// Leaves the runtime only bytes to move, in the plain forms. Sums and other combinations are made
// by kernels, in the order of the devices, so they are the same bits wherever the devices are.
#include "ir/patterns.h"
#include "ir/rendezvous.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

using Value = Builder::Value;

class Expansion {
 public:
  Expansion(Builder& b, const Instruction& x, std::vector<Dims> groups)
      : b_(b),
        x_(x),
        attrs_(x.attrs<CollectiveAttrs>()),
        count_(groups.empty() ? 1 : std::ssize(groups[0])),
        d_(attrs_.dimensions.empty() ? 0 : attrs_.dimensions[0]),
        plain_(attrs_) {
    plain_.groups = ReplicaGroups{std::move(groups)};
    plain_.dimensions = {0};
    plain_.form = CollectiveForm::kPlain;
    // So that the steps of two unlike collectives do not meet.
    if (!x.Is(Op::kSend) && !x.Is(Op::kRecv)) plain_.channel = FingerprintOf(x) >> 1;
  }

  Operands Results() const {
    Operands arrays = b_.Leaves(b_.Tuple(x_.operands));
    if (x_.Is(Op::kRaggedAllToAll)) return {Ragged()};
    if (x_.Is(Op::kSend)) {
      for (Value array : b_.Leaves(x_.operand(0)))
        b_.Make(Op::kSend, {Flat(array), x_.operand(1)}, plain_);
      return {x_.operand(1)};
    }
    if (x_.Is(Op::kRecv)) {
      arrays.clear();
      for (const Shape* leaf : x_.shape.Leaves())
        arrays.push_back(
            b_.Reshape(b_.Make(Op::kRecv, x_.operands, plain_, Shape(leaf->type, {leaf->size()})),
                       leaf->dims));
    } else if (x_.Is(Op::kAllToAll) && attrs_.dimensions.empty()) {
      const Dims dims = arrays[0]->dims();
      for (Value& array : arrays) array = b_.Reshape(array, Join(Dims{1}, dims));
      Value received = Moved(Op::kAllToAll, b_.Concatenate(arrays, 0));
      for (int64_t i = 0; i < count_; ++i)
        arrays[i] = b_.Reshape(b_.Slice(received, 0, i, i + 1), dims);
    } else {
      for (Value& array : arrays) array = OfOne(array);
    }
    return arrays;
  }

 private:
  Value OfOne(Value array) const {
    switch (x_.op) {
      case Op::kAllGather: return Merged(Gathered(array));
      case Op::kAllToAll: return Merged(Moved(Op::kAllToAll, Split(array)));
      case Op::kReduceScatter: return Folded(Moved(Op::kAllToAll, Split(array)));
      case Op::kAllReduce: return Reduced(array);
      default: return Moved(x_.op, array);
    }
  }

  Value Flat(Value array) const { return b_.Reshape(array, {array->shape.size()}); }
  Value Moved(Op op, Value array) const {
    return b_.Reshape(b_.Make(op, {Flat(array)}, plain_, Flat(array)->shape), array->dims());
  }
  // With a leading dimension of devices, as are the results of Split and the operands of the rest.
  Value Gathered(Value array) const {
    return b_.Reshape(b_.Make(Op::kAllGather, {Flat(array)}, plain_, array->shape),
                      Join(Dims{count_}, array->dims()));
  }
  Value Split(Value array) const {
    Dims dims = array->dims();
    dims[d_] /= count_;
    dims.insert(dims.begin() + d_, count_);
    return b_.Transpose(b_.Reshape(array, dims),
                        Join(Dims{d_}, OtherDims(array->rank() + 1, {d_})));
  }
  Value Merged(Value parts) const {
    Dims dims(parts->dims().begin() + 1, parts->dims().end()),
        order = Sequence(parts->rank() - 1, 1);
    dims[d_] *= count_;
    order.insert(order.begin() + d_, 0);
    return b_.Reshape(b_.Transpose(parts, order), dims);
  }

  Value Folded(Value terms) const {
    constexpr int64_t kMostWrittenOut = 32;
    const std::optional<Op> op = CombinerOp(*x_.called[0]);
    const Type type = op == Op::kAdd ? WorkingType(terms->type()) : terms->type();
    const auto with = [&](Builder& b, Value total, Value term) {
      term = b.Convert(term, type);
      return op ? b.Binary(*op, total, term)
                : b.Make(Op::kMap, {total, term}, OptionalDimsAttrs{Sequence(total->rank())}, {},
                         {x_.called[0]});
    };
    Value total = b_.Convert(b_.Slice(terms, 0, 0, 1), type);
    if (count_ <= kMostWrittenOut) {
      for (int64_t i = 1; i < count_; ++i) total = with(b_, total, b_.Slice(terms, 0, i, i + 1));
    } else {
      total = b_.CountedLoop(
          count_ - 1, {total, terms}, [&](Builder& b, Value i, const Operands& state) {
            return Operands{
                with(b, state[0], b.DynamicSlice(state[1], 0, b.Add(i, b.Like(i, 1)), 1)),
                state[1]};
          })[0];
    }
    return b_.Reshape(b_.Convert(total, terms->type()),
                      {terms->dims().begin() + 1, terms->dims().end()});
  }

  // Each device combines one part, so its work does not grow with the count of devices.
  Value Reduced(Value array) const {
    constexpr int64_t kFewestToShare = 4096;
    const int64_t size = array->shape.size(), each = CeilDiv(size, count_);
    if (size * count_ < kFewestToShare) return Folded(Gathered(array));
    Value padded =
        b_.Pad(Flat(array), b_.Zeros(Shape(array->type())), 0, {0, each * count_ - size});
    Value own = Folded(Moved(Op::kAllToAll, b_.Reshape(padded, {count_, each})));
    return b_.Reshape(b_.Slice(Flat(Gathered(own)), 0, 0, size), array->dims());
  }

  // Every device gets every input, and the offsets of the runs of rows that are meant for it.
  Value Ragged() const {
    Value inputs = Merged(Gathered(x_.operand(0))), output = x_.operand(1);
    const int64_t rows = x_.operand(0)->dims()[0], runs = x_.operand(2)->shape.size();
    Operands state = {output, inputs};
    for (const int64_t list : {2, 3, 4})
      state.push_back(Moved(Op::kAllToAll, b_.Convert(Flat(x_.operand(list)), Type::kS64)));
    if (inputs->shape.size() == 0) return output;
    GatherAttrs by_row{{Sequence(output->rank() - 1, 1), {0}, {0}, {}, {}, 1}, output->dims()};
    by_row.slice_sizes[0] = 1;
    return b_.CountedLoop(runs, state, [&](Builder& b, Value i, Operands now) {
      const auto entry = [&](int64_t list) {
        return b.Reshape(b.DynamicSlice(now[list], 0, i, 1), {});
      };
      const auto number = [&](int64_t value) {
        return b.Splat(Shape(Type::kS64), static_cast<double>(value));
      };
      const auto is_within = [&](Value at, Value end) {
        return b.Binary(Op::kAnd, b.Compare(Direction::kGe, at, number(0)),
                        b.Compare(Direction::kLt, at, end));
      };
      Value step = b.Subtract(b.Iota(Shape(Type::kS64, {output->dims()[0]}), 0), entry(4)),
            from = b.Add(step, entry(2));
      Value first =
          b.Multiply(b.Divide(b.Convert(i, Type::kS64), number(runs / count_)), number(rows));
      Value is_moved = b.Binary(Op::kAnd, is_within(step, entry(3)), is_within(from, number(rows)));
      now[0] = b.Select(b.Broadcast(is_moved, output->dims(), {0}),
                        b.Make(Op::kGather, {now[1], b.Add(from, first)}, by_row), now[0]);
      return now;
    })[0];
  }

  Builder& b_;
  const Instruction& x_;
  const CollectiveAttrs& attrs_;
  const int64_t count_, d_;
  CollectiveAttrs plain_;
};

// An all-reduce may have groups of several sizes. Each size is then one reduction, in which the
// other devices take no part.
Operands ReducedInUnlikeGroups(Builder& b, const Instruction& x,
                               const std::map<size_t, std::vector<Dims>>& by_size) {
  Value device =
      b.Make(Op::kPartitionId, {},
             CollectiveAttrs{.mode = GroupMode::kFlattened, .form = CollectiveForm::kResolved});
  Operands results = b.Leaves(b.Tuple(x.operands));
  for (const auto& [size, groups] : by_size) {
    Value is_member = b.Splat(Shape(Type::kPred), 0.0);
    for (const int64_t member : groups | std::views::join)
      is_member =
          b.Binary(Op::kOr, is_member,
                   b.Compare(Direction::kEq, device, b.Like(device, static_cast<double>(member))));
    std::ranges::transform(Expansion(b, x, groups).Results(), results, results.begin(),
                           [&](Value own, Value other) { return b.Select(is_member, own, other); });
  }
  return results;
}

}  // namespace

bool ExpandCollectives(Module& module, const PassContext&) {
  return Rewrite(module, [](Builder& b, Instruction& x) -> Instruction* {
    if (!x.Has(kCollective) || x.Is(Op::kPartitionId) ||
        x.attrs<CollectiveAttrs>().form != CollectiveForm::kResolved)
      return nullptr;
    const std::vector<Dims>& groups = x.attrs<CollectiveAttrs>().groups->listed;
    std::map<size_t, std::vector<Dims>> by_size;
    for (const Dims& group : groups) by_size[group.size()].push_back(group);
    return b.FromLeaves(x.shape, x.Is(Op::kAllReduce) && by_size.size() > 1
                                     ? ReducedInUnlikeGroups(b, x, by_size)
                                     : Expansion(b, x, groups).Results());
  });
}

}  // namespace hlorun
