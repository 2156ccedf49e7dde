#include <cmath>

#include "interpreter/arrays.h"
#include "interpreter/ops.h"

namespace hlorun::interpreter {
namespace {

using Visit = absl::FunctionRef<void(int64_t position)>;

// Fills `x`'s results. `for_each_term(output, visit)` lists the positions in the arrays that one
// output combines, in order; there are about `terms` of them.
Literal Fold(const Instruction& x, Values arrays, Values inits, int64_t terms,
             absl::FunctionRef<void(int64_t output, Visit)> for_each_term) {
  const Literal result(x.shape);
  std::vector<Literal> outputs = result.Leaves();
  const size_t count = arrays.size();
  const Type type = arrays[0].type();
  const bool is_float_sum = IsInexact(type) && CombinerOp(*x.called[0]) == Op::kAdd;
  ParallelFor(outputs[0].size(), terms, [&](int64_t begin, int64_t end) {
    ScalarFunction combine(*x.called[0]);
    std::vector<Scalar> arguments(2 * count);
    for (int64_t output = begin; output < end; ++output) {
      if (is_float_sum) {
        Complex sum = ToComplex(type, inits[0].Get(0));
        for_each_term(output, [&](int64_t at) {
          sum +=
              type == Type::kF32 ? F32At(arrays[0].data(), at) : ToComplex(type, arrays[0].Get(at));
        });
        outputs[0].Set(output, MakeScalar(type, sum));
        continue;
      }
      for (size_t k = 0; k < count; ++k) arguments[k] = inits[k].Get(0);
      for_each_term(output, [&](int64_t at) {
        for (size_t k = 0; k < count; ++k) arguments[count + k] = arrays[k].Get(at);
        std::ranges::copy(combine(arguments), arguments.begin());
      });
      for (size_t k = 0; k < count; ++k) outputs[k].Set(output, arguments[k]);
    }
  });
  return result;
}

// Visits the elements under the window of one output. Padding and holes are not elements.
void ForEachInWindow(const Window& window, const Dims& array, const Dims& output, Visit visit,
                     size_t d = 0, int64_t position = 0) {
  if (d == window.size()) return visit(position);
  const WindowDim& dim = window[d];
  const int64_t origin = output[d] * dim.stride - dim.pad_low;
  for (int64_t tap = origin < 0 ? -origin / dim.window_dilation : 0; tap < dim.size; ++tap) {
    const int64_t dilated = origin + tap * dim.window_dilation;
    if (dilated < 0 || dilated % dim.base_dilation != 0) continue;
    const int64_t index = dilated / dim.base_dilation;
    if (index >= array[d]) break;
    ForEachInWindow(window, array, output, visit, d + 1, position * array[d] + index);
  }
}

}  // namespace

Literal Reduce(const Instruction& x, Values operands) {
  const size_t count = operands.size() / 2;
  const Dims kept = OtherDims(operands[0].shape().rank(), x.dimensions());
  const Dims reduced = OtherDims(operands[0].shape().rank(), kept);
  const int64_t terms = Product(Pick(operands[0].dims(), reduced));
  std::vector<Literal> rows;
  for (const Literal& array : operands.first(count))
    rows.push_back(Transposed(array, Join(kept, reduced)));
  return Fold(x, rows, operands.last(count), terms, [&](int64_t output, Visit visit) {
    for (int64_t i = 0; i < terms; ++i) visit(output * terms + i);
  });
}

Literal ReduceWindow(const Instruction& x, Values operands) {
  if (std::optional<Literal> totals = RunningTotals(x, operands)) return std::move(*totals);
  const size_t count = operands.size() / 2;
  const Window& window = x.attrs<WindowAttrs>().window;
  const Dims& outputs = x.shape.Leaves()[0]->dims;
  return Fold(x, operands.first(count), operands.last(count), Product(WindowSizes(window)),
              [&](int64_t output, Visit visit) {
                ForEachInWindow(window, operands[0].dims(), Unflatten(output, outputs), visit);
              });
}

Literal SelectAndScatter(const Instruction& x, Values operands) {
  const Literal &array = operands[0], &source = operands[1];
  Literal result = Literal::Filled(x.shape, operands[2].Get(0));
  ScalarFunction keeps_first(*x.called[0]), combine(*x.called[1]);
  ForEachIndex(source.dims(), [&](const Dims& output, int64_t from) {
    int64_t chosen = -1;
    ForEachInWindow(x.attrs<WindowAttrs>().window, array.dims(), output, [&](int64_t at) {
      if (chosen < 0 || keeps_first(std::array{array.Get(chosen), array.Get(at)})[0].bits == 0) {
        chosen = at;
      }
    });
    if (chosen >= 0)
      result.Set(chosen, combine(std::array{result.Get(chosen), source.Get(from)})[0]);
  });
  return result;
}

Literal BatchNorm(const Instruction& x, Values operands) {
  using Vector = std::vector<double>;
  const BatchNormAttrs& attrs = x.attrs<BatchNormAttrs>();
  const Vector data = ToNumbers<double>(operands[0]), scale = ToNumbers<double>(operands[1]);
  const int64_t features = std::ssize(scale), size = std::ssize(data);
  const int64_t stride = RowMajorStrides(operands[0].dims())[attrs.feature_index];
  const double samples = static_cast<double>(size) / static_cast<double>(features);
  // Both take a function of an element's position and its feature.
  const auto sum_by_feature = [&](const auto& term) {
    Vector sums(features);
    for (int64_t i = 0; i < size; ++i)
      sums[i / stride % features] += term(i, i / stride % features);
    return sums;
  };
  const auto each_element = [&](const auto& value) {
    Vector values(size);
    for (int64_t i = 0; i < size; ++i) values[i] = value(i, i / stride % features);
    return FromNumbers(operands[0].shape(), values);
  };

  Vector mean, variance;
  if (x.Is(Op::kBatchNormTraining)) {
    mean = sum_by_feature([&](int64_t i, int64_t) { return data[i] / samples; });
    variance = sum_by_feature(
        [&](int64_t i, int64_t f) { return std::pow(data[i] - mean[f], 2) / samples; });
  } else {
    const size_t first = x.Is(Op::kBatchNormGrad) ? 2 : 3;
    mean = ToNumbers<double>(operands[first]);
    variance = ToNumbers<double>(operands[first + 1]);
  }
  const auto deviation = [&](int64_t f) { return std::sqrt(variance[f] + attrs.epsilon); };
  const auto normalized = [&](int64_t i, int64_t f) { return (data[i] - mean[f]) / deviation(f); };
  const auto with_statistics = [&](Literal main, const Vector& a, const Vector& b) {
    return Literal::Tuple({std::move(main), FromNumbers(operands[1].shape(), a),
                           FromNumbers(operands[1].shape(), b)});
  };

  if (!x.Is(Op::kBatchNormGrad)) {
    const Vector offset = ToNumbers<double>(operands[2]);
    Literal output =
        each_element([&](int64_t i, int64_t f) { return normalized(i, f) * scale[f] + offset[f]; });
    return x.Is(Op::kBatchNormInference) ? output : with_statistics(output, mean, variance);
  }
  const Vector gradient = ToNumbers<double>(operands[4]);
  const Vector of_offset = sum_by_feature([&](int64_t i, int64_t) { return gradient[i]; });
  const Vector of_scale =
      sum_by_feature([&](int64_t i, int64_t f) { return gradient[i] * normalized(i, f); });
  return with_statistics(
      each_element([&](int64_t i, int64_t f) {
        return scale[f] / deviation(f) *
               (gradient[i] - (of_offset[f] + normalized(i, f) * of_scale[f]) / samples);
      }),
      of_scale, of_offset);
}

}  // namespace hlorun::interpreter
