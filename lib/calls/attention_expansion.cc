// cuDNN's fused attention as plain HLO. Sums are in f32, and the weights are rounded to the
// operands' type before they are multiplied, as on the tensor cores. All the scores of a long
// sequence would not fit in memory, so a loop takes the queries a block at a time.
#include <cmath>

#include "calls/attention.h"
#include "calls/epilogues.h"

namespace hlorun::calls {
namespace {

constexpr int64_t kQueryDimension = 2;

// One result of a block of queries: those queries' rows of it, or else a term of it.
struct Part {
  Value value;
  bool is_by_query;
};
using Parts = std::vector<Part>;

// Its arrays are [batch, head of keys, query of any head in that group, key or feature].
class QueryBlock {
 public:
  // `x` is only asked what it is, and `operands` stand for its own.
  QueryBlock(Builder& b, const Instruction& x, AttentionForm form, Operands operands, Value first,
             int64_t count)
      : b_(b),
        x_(x),
        form_(form),
        call_(ConfigOf<AttentionCall>(x)),
        operands_(std::move(operands)),
        first_(first),
        count_(count),
        type_(x.operand(0)->type()),
        wide_(WorkingType(type_)),
        k_(ByHead(1)),
        v_(ByHead(2)),
        q_(OwnQueries(0)),
        score_dims_{k_->dims()[0], ByHead(0)->dims()[1], count, k_->dims()[2]} {}

  Parts Results() { return form_.is_backward ? Backward() : Forward(); }

 private:
  Parts Forward() {
    Value scores = Scores(), lowest = b_.Splat(Shape(wide_), -INFINITY);
    Value top = b_.Reduce(scores, lowest, {3}, b_.Combiner(Op::kMaximum, wide_));
    Value weights = Weights(scores, top), total = b_.Sum(weights, {3});
    // Only a row with no keys has a total below 1. It gives zeros.
    Value sums = Times(weights, 3, v_, 2);
    Value output =
        b_.Divide(sums, AlongRows(b_.Binary(Op::kMaximum, total, b_.Like(total, 1)), sums));
    Parts parts = {{b_.Convert(Ungrouped(output), type_), true}};
    if (x_.shape.elements.size() > 2) {
      Value logs = b_.Convert(b_.Add(top, b_.Unary(Op::kLog, total)), Type::kF32);
      parts.push_back({b_.Reshape(logs, Pick(score_dims_, {0, 1, 2})), true});
    }
    return parts;
  }

  Parts Backward() {
    Value scores = Scores(), of_output = OwnQueries(4);
    Value weights = Weights(
        scores, b_.Reshape(b_.Convert(OwnRows(operands_[3]), wide_), Pick(q_->dims(), {0, 1, 2})));
    Value mean = b_.Sum(
        b_.Multiply(b_.Convert(of_output, wide_), b_.Convert(OwnQueries(form_.output()), wide_)),
        {3});
    Value of_scores =
        b_.Multiply(weights, b_.Subtract(Times(of_output, 3, v_, 3), AlongRows(mean, weights)));
    Value of_products = Scaled(b_, of_scores, call_.scale);
    Parts parts = {{b_.Convert(Ungrouped(Times(of_products, 3, k_, 2)), type_), true},
                   {Times(of_products, 2, q_, 2), false},
                   {Times(weights, 2, of_output, 2), false}};
    if (form_.has_bias && x_.shape.elements.size() > 4) {
      Value bias = Bias(), sums = b_.Sum(Ungrouped(of_scores), OtherDims(4, OwnDimsOf(bias)));
      parts.push_back({b_.Reshape(sums, bias->dims()), IsBiasByQuery()});
    }
    return parts;
  }

  Value ByHead(int64_t operand) const {
    return b_.Transpose(operands_[operand], HeadsFirst(call_));
  }
  Value OwnRows(Value x) const {
    return x->dims()[kQueryDimension] == count_
               ? x
               : b_.DynamicSlice(x, kQueryDimension, first_, count_);
  }
  Value OwnQueries(int64_t operand) const { return Grouped(OwnRows(ByHead(operand))); }
  bool IsBiasByQuery() const { return operands_[form_.bias()]->dims()[kQueryDimension] > 1; }
  Value Bias() const {
    return IsBiasByQuery() ? OwnRows(operands_[form_.bias()]) : operands_[form_.bias()];
  }

  Value Grouped(Value x) const {
    const Dims& dims = x->dims();
    return b_.Reshape(x, {dims[0], k_->dims()[1], dims[1] / k_->dims()[1] * dims[2], dims[3]});
  }
  Value Ungrouped(Value x) const {
    return b_.Reshape(x, Join(Pick(score_dims_, {0, 1, 2}), Dims{x->dims()[3]}));
  }
  Value AlongRows(Value x, Value like) const { return b_.Broadcast(x, like->dims(), {0, 1, 2}); }

  Value Times(Value lhs, int64_t lhs_dim, Value rhs, int64_t rhs_dim) const {
    return b_.Dot(b_.Convert(lhs, type_), rhs, {{0, 1}, {lhs_dim}, {0, 1}, {rhs_dim}}, wide_);
  }

  Dims OwnDimsOf(Value bias) const {
    Dims own;
    for (int64_t d = 0; d < 4; ++d) {
      if (bias->dims()[d] == score_dims_[d]) own.push_back(d);
    }
    return own;
  }

  Value Scores() const {
    Value scores = Ungrouped(Scaled(b_, Times(q_, 3, k_, 3), call_.scale));
    if (form_.has_bias) {
      Value bias = b_.Convert(Bias(), wide_);
      const Dims own = OwnDimsOf(bias);
      scores =
          b_.Add(scores, b_.Broadcast(b_.Reshape(bias, Pick(score_dims_, own)), score_dims_, own));
    }
    const auto keep = [&](Direction direction, Value place, Value bound) {
      scores = b_.Select(b_.Compare(direction, place, bound), scores, b_.Like(scores, -INFINITY));
    };
    Value key = b_.Iota(Shape(Type::kS32, score_dims_), 3),
          query = b_.Add(b_.Iota(key->shape, kQueryDimension), first_);
    if (call_.is_causal) keep(Direction::kLe, key, query);
    if (call_.window > 0)
      keep(Direction::kLt, b_.Subtract(query, key),
           b_.Like(key, static_cast<double>(call_.window)));
    if (call_.has_lengths) {
      keep(Direction::kLt, query, b_.Broadcast(operands_[form_.lengths()], score_dims_, {0}));
      keep(Direction::kLt, key, b_.Broadcast(operands_[form_.lengths() + 1], score_dims_, {0}));
    }
    return Grouped(scores);
  }

  Value Weights(Value scores, Value offset) const {
    Value is_masked = b_.Compare(Direction::kEq, scores, b_.Like(scores, -INFINITY));
    return b_.Select(is_masked, b_.Like(scores, 0),
                     b_.Unary(Op::kExponential, b_.Subtract(scores, AlongRows(offset, scores))));
  }

  Builder& b_;
  const Instruction& x_;
  const AttentionForm form_;
  const AttentionCall& call_;
  const Operands operands_;
  Value first_;  // query, as an s32
  const int64_t count_;
  const Type type_, wide_;
  Value k_, v_, q_;
  const Dims score_dims_;  // [batch, head, query, key]
};

// A block's scores about fill a large cache, unless that leaves too few queries for a good product.
int64_t QueriesInBlock(int64_t scores_of_query) {
  constexpr int64_t kMostScores = 1 << 23, kQueriesStep = 256;
  return std::max<int64_t>(kMostScores / std::max<int64_t>(scores_of_query, 1) / kQueriesStep, 1) *
         kQueriesStep;
}

Value WithPart(Builder& b, Value so_far, const Part& part, Value first) {
  return part.is_by_query ? b.DynamicUpdateSlice(so_far, part.value, kQueryDimension, first)
                          : b.Add(so_far, part.value);
}

}  // namespace

Value ExpandAttention(Builder& outer, const Instruction& x, AttentionForm form) {
  const Dims order = HeadsFirst(ConfigOf<AttentionCall>(x)), q = Pick(x.operand(0)->dims(), order);
  const int64_t queries = q[kQueryDimension],
                step = QueriesInBlock(q[0] * q[1] * Pick(x.operand(1)->dims(), order)[2]);
  const auto position = [](Builder& b, int64_t query) {
    return b.Splat(Shape(Type::kS32), static_cast<double>(query));
  };

  // The last block comes first, since it may be short, and since it shows the results' shapes.
  const int64_t whole_blocks = std::max<int64_t>(queries - 1, 0) / step, done = whole_blocks * step;
  Operands results;
  for (const Part& part :
       QueryBlock(outer, x, form, x.operands, position(outer, done), queries - done).Results()) {
    const bool is_padded = part.is_by_query && done > 0;
    results.push_back(is_padded ? outer.Pad(part.value, outer.Zeros(Shape(part.value->type())),
                                            kQueryDimension, {.low = done})
                                : part.value);
  }
  const size_t count = results.size();
  results = outer.CountedLoop(
      whole_blocks, Join(results, x.operands), [&](Builder& b, Value block, Operands state) {
        Value first = b.Multiply(block, position(b, step));
        const Parts parts =
            QueryBlock(b, x, form, {state.begin() + count, state.end()}, first, step).Results();
        for (size_t i = 0; i < count; ++i) state[i] = WithPart(b, state[i], parts[i], first);
        return state;
      });
  results.resize(count);
  for (size_t i = 1; form.is_backward && i < count; ++i)
    results[i] = outer.Convert(results[i], x.operand(i < 3 ? 0 : form.bias())->type());
  return WithZeros(outer, x, results);
}

}  // namespace hlorun::calls
