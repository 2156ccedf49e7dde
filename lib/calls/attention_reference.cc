#include <cmath>

#include "calls/attention.h"
#include "calls/epilogues.h"
#include "interpreter/arrays.h"

namespace hlorun::calls {
namespace {

using Row = std::span<double>;

// [batch, head, token, feature]. A dimension of size 1 serves every index.
class Tokens {
 public:
  explicit Tokens(Dims dims) : dims_(std::move(dims)), values_(Product(dims_)) {}
  explicit Tokens(const Literal& array)
      : dims_(array.dims()), values_(interpreter::ToNumbers<double>(array)) {}

  const Dims& dims() const { return dims_; }
  Row At(int64_t batch, int64_t head, int64_t token) {
    const int64_t row =
        (batch % dims_[0] * dims_[1] + head % dims_[1]) * dims_[2] + token % dims_[2];
    return Row(values_).subspan(row * dims_[3], dims_[3]);
  }
  Literal As(const Shape& shape) const {
    return Finish(shape, {values_.begin(), values_.end()}, Activation::kNone, 0);
  }

 private:
  Dims dims_;
  std::vector<double> values_;
};

double Inner(Row a, Row b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

void AddMultiple(Row sums, double factor, Row terms) {
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += factor * terms[i];
}

class Attention {
 public:
  Attention(const Instruction& x, Values operands, AttentionForm form)
      : x_(x),
        operands_(operands),
        form_(form),
        call_(ConfigOf<AttentionCall>(x)),
        q_(ByHead(0)),
        k_(ByHead(1)),
        v_(ByHead(2)),
        bias_(form.has_bias ? Tokens(operands[form.bias()]) : Tokens(Dims{1, 1, 1, 1})),
        queries_(Pick(q_.dims(), {0, 1, 2})) {}

  Literal Forward() {
    Tokens output(Join(queries_, Dims{v_.dims()[3]})), log_sums(Join(queries_, Dims{1}));
    ForEachQuery([&](int64_t b, int64_t h, int64_t t) {
      const std::vector<double> scores = ScoresOf(b, h, t);
      double top = -INFINITY, total = 0;
      for (const double score : scores) top = std::isnan(score) || score > top ? score : top;
      for (int64_t s = 0; s < std::ssize(scores); ++s) {
        const double weight = WeightOf(scores[s], top);
        total += weight;
        AddMultiple(output.At(b, h, t), AsFactor(weight), v_.At(b, KeyHead(h), s));
      }
      // A query with no keys gives zeros.
      for (double& value : output.At(b, h, t)) value /= total == 0 ? 1 : total;
      log_sums.At(b, h, t)[0] = top + std::log(total);
    });
    std::vector<Literal> results = {output.As(MainResult(x_))};
    if (x_.shape.elements.size() > 2) results.push_back(log_sums.As(x_.shape.elements[1]));
    return WithScratch(x_, results);
  }

  Literal Backward() {
    Tokens log_sums(operands_[3].ViewAs(Shape(Type::kF32, Join(queries_, Dims{1}))));
    Tokens of_output = ByHead(4), output = ByHead(form_.output());
    Tokens of_q(q_.dims()), of_k(k_.dims()), of_v(v_.dims()), of_bias(bias_.dims());
    ForEachQuery([&](int64_t b, int64_t h, int64_t t) {
      const std::vector<double> scores = ScoresOf(b, h, t);
      const Row incoming = of_output.At(b, h, t);
      const double mean = Inner(incoming, output.At(b, h, t));
      for (int64_t s = 0, g = KeyHead(h); s < std::ssize(scores); ++s) {
        const double weight = WeightOf(scores[s], log_sums.At(b, h, t)[0]);
        const double of_score = weight * (Inner(incoming, v_.At(b, g, s)) - mean);
        AddMultiple(of_q.At(b, h, t), AsFactor(of_score * call_.scale), k_.At(b, g, s));
        AddMultiple(of_k.At(b, g, s), AsFactor(of_score * call_.scale), q_.At(b, h, t));
        AddMultiple(of_v.At(b, g, s), AsFactor(weight), incoming);
        of_bias.At(b, h, t)[s % bias_.dims()[3]] += of_score;
      }
    });
    const std::vector<Shape>& shapes = x_.shape.elements;
    std::vector<Literal> results = {of_q.As(shapes[0]), of_k.As(shapes[1]), of_v.As(shapes[2])};
    if (form_.has_bias && shapes.size() > 4) results.push_back(of_bias.As(shapes[3]));
    return WithScratch(x_, results);
  }

 private:
  Tokens ByHead(int64_t operand) const {
    return Tokens(Transposed(operands_[operand], HeadsFirst(call_)));
  }
  int64_t KeyHead(int64_t head) const { return head / (q_.dims()[1] / k_.dims()[1]); }

  void ForEachQuery(const auto& visit) const {
    interpreter::ForEachIndex(queries_,
                              [&](const Dims& at, int64_t) { visit(at[0], at[1], at[2]); });
  }

  bool Sees(int64_t batch, int64_t query, int64_t key) const {
    const auto length = [&](int64_t which) {
      return static_cast<int64_t>(operands_[form_.lengths() + which].Get(batch).bits);
    };
    if (call_.has_lengths && (query >= length(0) || key >= length(1))) return false;
    return (!call_.is_causal || key <= query) && (call_.window == 0 || key > query - call_.window);
  }

  std::vector<double> ScoresOf(int64_t b, int64_t h, int64_t t) {
    std::vector<double> scores(k_.dims()[2], -INFINITY);
    for (int64_t s = 0; s < std::ssize(scores); ++s) {
      if (!Sees(b, t, s)) continue;
      scores[s] = call_.scale * Inner(q_.At(b, h, t), k_.At(b, KeyHead(h), s)) +
                  bias_.At(b, h, t)[s % bias_.dims()[3]];
    }
    return scores;
  }

  static double WeightOf(double score, double offset) {
    return score == -INFINITY ? 0 : std::exp(score - offset);
  }

  // The tensor cores take both factors in the operands' type.
  double AsFactor(double value) const {
    return DecodeFloat(operands_[0].type(), EncodeFloat(operands_[0].type(), value));
  }

  const Instruction& x_;
  const Values operands_;
  const AttentionForm form_;
  const AttentionCall& call_;
  Tokens q_, k_, v_, bias_;
  const Dims queries_;  // [batch, head, token]
};

}  // namespace

Literal EvaluateAttention(const Instruction& x, Values operands, AttentionForm form) {
  Attention attention(x, operands, form);
  return form.is_backward ? attention.Backward() : attention.Forward();
}

}  // namespace hlorun::calls
