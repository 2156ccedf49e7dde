#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {

Value BatchNorm(Builder& b, const Instruction& x) {
  const auto& [epsilon, feature] = x.attrs<BatchNormAttrs>();
  const Type data_type = x.operand(0)->type(), statistics_type = x.operand(1)->type();
  const auto operand = [&](int64_t i) { return b.Convert(x.operand(i), WorkingType(data_type)); };
  Value data = operand(0);
  const Dims others = OtherDims(data->rank(), {feature});
  const auto spread = [&, feature = feature](Value v) {
    return b.Broadcast(v, data->dims(), {feature});
  };
  const auto per_sample = [&](Value sum) {
    return b.Divide(sum, b.Like(sum, static_cast<double>(Product(Pick(data->dims(), others)))));
  };
  const auto with_statistics = [&](Value main, Value first, Value second) {
    return b.Tuple({b.Convert(main, data_type), b.Convert(first, statistics_type),
                    b.Convert(second, statistics_type)});
  };

  const bool training = x.Is(Op::kBatchNormTraining), is_gradient = x.Is(Op::kBatchNormGrad);
  Value mean = training ? per_sample(b.Sum(data, others)) : operand(is_gradient ? 2 : 3);
  Value centered = b.Subtract(data, spread(mean));
  Value variance = training ? per_sample(b.Sum(b.Multiply(centered, centered), others))
                            : operand(is_gradient ? 3 : 4);
  Value reciprocal = b.Unary(Op::kRsqrt, b.Add(variance, b.Like(variance, epsilon)));
  Value normalized = b.Multiply(centered, spread(reciprocal));
  if (!is_gradient) {
    Value output = b.Add(b.Multiply(normalized, spread(operand(1))), spread(operand(2)));
    return training ? with_statistics(output, mean, variance) : b.Convert(output, data_type);
  }
  Value gradient = operand(4);
  Value of_offset = b.Sum(gradient, others);
  Value of_scale = b.Sum(b.Multiply(gradient, normalized), others);
  Value through_statistics =
      b.Add(spread(per_sample(of_offset)), b.Multiply(normalized, spread(per_sample(of_scale))));
  return with_statistics(b.Multiply(spread(b.Multiply(operand(1), reciprocal)),
                                    b.Subtract(gradient, through_statistics)),
                         of_scale, of_offset);
}

Value Scan(Builder& outer, const Instruction& x) {
  const ScanAttrs& attrs = x.attrs<ScanAttrs>();
  const Computation& step = *x.called[0];
  const int64_t d = attrs.dimensions[0], length = x.operand(0)->dims()[d];
  const std::vector<const Shape*> results = x.shape.Leaves();
  const int64_t inputs = x.operand_count() - attrs.carry_count,
                outputs = std::ssize(results) - attrs.carry_count;

  // The state is the inputs, the carries, and the outputs so far.
  Operands initial = x.operands;
  for (int64_t i = 0; i < outputs; ++i) initial.push_back(outer.Zeros(*results[i]));
  const Operands final =
      outer.CountedLoop(length, initial, [&](Builder& b, Value count, Operands state) {
        Value at = attrs.is_reverse
                       ? b.Subtract(b.Like(count, static_cast<double>(length - 1)), count)
                       : count;
        Operands arguments = Pick(state, Sequence(x.operand_count()));
        for (int64_t i = 0; i < inputs; ++i) {
          arguments[i] =
              b.Reshape(b.DynamicSlice(state[i], d, at, 1), step.parameters()[i]->dims());
        }
        const Operands produced = b.Elements(b.Inline(step, arguments));
        std::copy(produced.begin() + outputs, produced.end(), state.begin() + inputs);
        for (int64_t i = 0; i < outputs; ++i) {
          Value& output = state[x.operand_count() + i];
          Dims slice = output->dims();
          slice[d] = 1;
          output = b.DynamicUpdateSlice(output, b.Reshape(produced[i], slice), d, at);
        }
        return state;
      });
  const Operands values =
      Pick(final, Join(Sequence(outputs, x.operand_count()), Sequence(attrs.carry_count, inputs)));
  return x.shape.is_tuple() ? outer.Tuple(values) : values[0];
}

Value TopKBySorting(Builder& b, const Instruction& x) {
  Value array = x.operand(0);
  const int64_t last = array->rank() - 1, k = x.shape.elements[0].dims.back();
  const bool largest = !x.Is(Op::kTopK) || x.attrs<TopKAttrs>().largest;
  const Shape value(array->type()), index(Type::kS32);
  Computation* comparator = b.Subcomputation(
      "top_k_order", {value, value, index, index}, [&](Builder& inner, const Operands& p) {
        if (!x.called.empty()) return inner.Inline(*x.called[0], p);
        return inner.Compare(largest ? Direction::kGt : Direction::kLt, p[0], p[1],
                             Ordering::kTotal);
      });
  Value sorted = b.Make(Op::kSort, {array, b.Iota(Shape(Type::kS32, array->dims()), last)},
                        SortAttrs{{last}, /*is_stable=*/true}, {}, {comparator});
  return b.Tuple(
      {b.Slice(b.Element(sorted, 0), last, 0, k), b.Slice(b.Element(sorted, 1), last, 0, k)});
}

}  // namespace hlorun::expanders
