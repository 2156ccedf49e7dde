#include <bit>
#include <cmath>
#include <numbers>

#include "interpreter/arrays.h"
#include "interpreter/ops.h"

namespace hlorun::interpreter {
namespace {

using Vector = std::vector<Complex>;

double Conjugate(double value) { return value; }
Complex Conjugate(Complex value) { return std::conj(value); }

Literal MatrixTransposed(const Literal& matrices) {
  Dims order = Sequence(matrices.shape().rank());
  std::swap(order[order.size() - 2], order.back());
  return Transposed(matrices, order);
}

// Factors the lower triangle of `a` into `l`. A matrix that is not positive definite gives NaNs.
template <typename Number>
void Factor(const Number* a, Number* l, int64_t n) {
  bool definite = true;
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      Number rest = a[i * n + j];
      for (int64_t k = 0; k < j; ++k) rest -= l[i * n + k] * Conjugate(l[j * n + k]);
      definite = definite && (j < i || std::real(rest) > 0);
      l[i * n + j] = j < i ? rest / std::real(l[j * n + j]) : Number(std::sqrt(std::real(rest)));
    }
  }
  if (!definite) std::fill_n(l, n * n, NAN);
}

// Overwrites the n-by-m matrix `b` with the x for which a x = b.
template <typename Number>
void Substitute(const Number* a, Number* b, int64_t n, int64_t m, bool lower, bool unit_diagonal) {
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = lower ? step : n - 1 - step;
    for (int64_t column = 0; column < m; ++column) {
      Number& x = b[i * m + column];
      for (int64_t k = lower ? 0 : i + 1; k < (lower ? i : n); ++k)
        x -= a[i * n + k] * b[k * m + column];
      if (!unit_diagonal) x /= a[i * n + i];
    }
  }
}

// e^(2 pi i sign k / n)
Complex Root(int64_t k, int64_t n, int sign) {
  return std::polar(1.0,
                    sign * 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

// The unscaled transform: by halves if the length is a power of two, and otherwise as a
// convolution of such a length (Bluestein's algorithm).
Vector Transform(const Vector& x, int sign) {
  const int64_t n = std::ssize(x);
  if (n <= 1) return x;
  Vector result(n);
  if (std::has_single_bit(x.size())) {
    Vector even, odd;
    for (int64_t i = 0; i < n; ++i) (i % 2 == 0 ? even : odd).push_back(x[i]);
    even = Transform(even, sign);
    odd = Transform(odd, sign);
    for (int64_t k = 0; k < n / 2; ++k) {
      const Complex turned = k == 0 ? odd[k] : Root(k, n, sign) * odd[k];
      result[k] = even[k] + turned;
      result[k + n / 2] = even[k] - turned;
    }
    return result;
  }
  const auto chirp = [&](int64_t k) { return Root(k * k % (2 * n), 2 * n, sign); };
  const size_t padded = std::bit_ceil(2 * x.size());
  Vector signal(padded), filter(padded);
  for (int64_t k = 0; k < n; ++k) {
    signal[k] = x[k] * chirp(k);
    filter[k] = filter[(padded - k) % padded] = std::conj(chirp(k));
  }
  signal = Transform(signal, -1);
  std::ranges::transform(signal, Transform(filter, -1), signal.begin(), std::multiplies());
  signal = Transform(signal, 1);
  for (int64_t k = 0; k < n; ++k) result[k] = signal[k] * chirp(k) / static_cast<double>(padded);
  return result;
}

// Transforms along dimension `d` with length `n`, keeping `kept` results. A line shorter than `n`
// is the first half of a real signal's spectrum.
Vector TransformAlong(const Vector& values, Dims& dims, int64_t d, int64_t n, int64_t kept,
                      int sign) {
  const int64_t stride = RowMajorStrides(dims)[d], given = std::exchange(dims[d], kept);
  Vector result(Product(dims));
  if (result.empty() || given == 0) return result;
  ParallelFor(std::ssize(result) / kept, 20 * n, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      const int64_t outer = number / stride, inner = number % stride;
      Vector line(n);
      for (int64_t i = 0; i < n; ++i) {
        line[i] = i < given ? values[(outer * given + i) * stride + inner] : std::conj(line[n - i]);
      }
      line = Transform(line, sign);
      for (int64_t i = 0; i < kept; ++i) {
        result[(outer * kept + i) * stride + inner] =
            sign > 0 ? line[i] / static_cast<double>(n) : line[i];
      }
    }
  });
  return result;
}

}  // namespace

Literal Cholesky(const Instruction& x, const Literal& a) {
  // Transposing a Hermitian matrix conjugates it, and so its factor: U is what comes back.
  const bool lower = x.attrs<CholeskyAttrs>().lower;
  const auto factor = [&]<typename Number>(Number) {
    const std::vector<Number> given = ToNumbers<Number>(lower ? a : MatrixTransposed(a));
    std::vector<Number> factors(given.size());
    const int64_t n = x.dims().back();
    for (int64_t at = 0; at < a.size(); at += n * n) Factor(&given[at], &factors[at], n);
    return FromNumbers(x.shape, factors);
  };
  const Literal l = IsComplex(x.type()) ? factor(Complex()) : factor(0.0);
  return lower ? l : MatrixTransposed(l);
}

Literal TriangularSolve(const TriangularSolveAttrs& attrs, const Literal& matrices,
                        const Literal& known) {
  // x op(a) = b is the same as op(a)' x' = b'.
  const bool flips_a = (attrs.transpose_a != MatrixTranspose::kNone) == attrs.left_side;
  const Literal b = attrs.left_side ? known : MatrixTransposed(known);
  const auto solve = [&]<typename Number>(Number) {
    std::vector<Number> a = ToNumbers<Number>(flips_a ? MatrixTransposed(matrices) : matrices);
    if (attrs.transpose_a == MatrixTranspose::kAdjoint) {
      for (Number& element : a) element = Conjugate(element);
    }
    std::vector<Number> unknowns = ToNumbers<Number>(b);
    const int64_t n = matrices.dims().back(), m = b.dims().back();
    for (int64_t i = 0; i * n * m < b.size(); ++i) {
      Substitute(&a[i * n * n], &unknowns[i * n * m], n, m, attrs.lower != flips_a,
                 attrs.unit_diagonal);
    }
    return FromNumbers(b.shape(), unknowns);
  };
  const Literal solution = IsComplex(b.type()) ? solve(Complex()) : solve(0.0);
  return attrs.left_side ? solution : MatrixTransposed(solution);
}

Literal Fft(const Instruction& x, const Literal& array) {
  const auto& [kind, lengths] = x.attrs<FftAttrs>();
  const int sign = kind == FftKind::kFft || kind == FftKind::kRfft ? -1 : 1;
  Vector values = ToNumbers<Complex>(array);
  Dims dims = array.dims();
  for (int64_t i = 0; i < std::ssize(lengths); ++i) {
    const int64_t d = x.rank() - std::ssize(lengths) + i;
    values = TransformAlong(values, dims, d, lengths[i], x.dims()[d], sign);
  }
  return FromNumbers(x.shape, values);
}

}  // namespace hlorun::interpreter
