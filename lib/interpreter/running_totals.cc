// Windows that all reach one end of their line each hold the one before, so one walk along the line
// serves them all.
#include "interpreter/arrays.h"
#include "interpreter/associativity.h"
#include "interpreter/ops.h"

namespace hlorun::interpreter {
namespace {

// The total of a growing list of terms. A sum of floats is kept in f64, as in any other reduction.
class Total {
 public:
  Total(const Instruction& x, Values operands, bool grows_at_front)
      : arrays_(operands.first(operands.size() / 2)),
        combine_(*x.called[0]),
        is_float_sum_(IsInexact(type()) && CombinerOp(*x.called[0]) == Op::kAdd),
        grows_at_front_(grows_at_front) {
    for (const Literal& init : operands.last(arrays_.size())) init_.push_back(init.Get(0));
  }

  void Restart() {
    sum_ = ToComplex(type(), init_[0]);
    state_ = grows_at_front_ ? Scalars() : init_;
  }

  void Add(int64_t position) {
    Scalars term;
    for (const Literal& array : arrays_) term.push_back(array.Get(position));
    if (is_float_sum_) {
      sum_ += ToComplex(type(), term[0]);
    } else {
      state_ = grows_at_front_ ? Combine(term, state_) : Combine(state_, term);
    }
  }

  void StoreIn(std::vector<Literal>& outputs, int64_t position) {
    if (is_float_sum_) return outputs[0].Set(position, MakeScalar(type(), sum_));
    const Scalars total = grows_at_front_ ? Combine(init_, state_) : state_;
    for (size_t k = 0; k < outputs.size(); ++k) outputs[k].Set(position, total[k]);
  }

 private:
  using Scalars = absl::InlinedVector<Scalar, 4>;

  Type type() const { return arrays_[0].type(); }

  Scalars Combine(Scalars first, const Scalars& second) {
    if (second.empty()) return first;
    first.insert(first.end(), second.begin(), second.end());
    const std::span<const Scalar> results = combine_(first);
    return {results.begin(), results.end()};
  }

  Values arrays_;
  ScalarFunction combine_;
  bool is_float_sum_, grows_at_front_;
  Scalars init_, state_;
  Complex sum_;
};

}  // namespace

std::optional<Literal> RunningTotals(const Instruction& x, Values operands) {
  const Window& window = x.attrs<WindowAttrs>().window;
  const auto is_used = [](const WindowDim& dim) { return dim != WindowDim(); };
  if (std::ranges::count_if(window, is_used) != 1) return std::nullopt;
  const int64_t d = std::ranges::find_if(window, is_used) - window.begin();
  const WindowDim& dim = window[d];
  const int64_t length = operands[0].dims()[d], count = x.shape.Leaves()[0]->dims[d];
  if (dim.base_dilation != 1 || dim.window_dilation != 1 || length <= kLongestOrderedLine ||
      count < 2)
    return std::nullopt;
  const auto edge = [&](int64_t output, int64_t tap) {
    return std::clamp<int64_t>(output * dim.stride + tap - dim.pad_low, 0, length);
  };
  const bool from_back = edge(count - 1, 0) > 0;
  if (from_back && (edge(0, dim.size) < length || !SeemsAssociative(*x.called[0])))
    return std::nullopt;

  Literal result(x.shape);
  std::vector<Literal> outputs = result.Leaves();
  const int64_t stride = RowMajorStrides(operands[0].dims())[d];
  ParallelFor(operands[0].size() / length, length, [&](int64_t begin, int64_t end) {
    Total total(x, operands, from_back);
    for (int64_t line = begin; line < end; ++line) {
      const auto position = [&](int64_t index, int64_t size) {
        return (line / stride * size + index) * stride + line % stride;
      };
      total.Restart();
      for (int64_t step = 0, terms = 0; step < count; ++step) {
        const int64_t output = from_back ? count - 1 - step : step;
        for (; terms < edge(output, dim.size) - edge(output, 0); ++terms)
          total.Add(position(from_back ? length - 1 - terms : terms, length));
        total.StoreIn(outputs, position(output, count));
      }
    }
  });
  return result;
}

}  // namespace hlorun::interpreter
