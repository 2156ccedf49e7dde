// A transform of length r m is r-point transforms, a twiddle, and m-point transforms. With the
// other dimensions kept innermost the results come out in order (Stockham), and each r-point stage
// is a real matrix product, which the backends are good at. A length with a large prime factor
// becomes a convolution of a length with small factors (Bluestein).
#include <bit>
#include <numbers>

#include "passes/legalize/expanders/expanders.h"
#include "passes/legalize/library_calls.h"

namespace hlorun::expanders {
namespace {

using Complex = std::complex<double>;

constexpr int64_t kPreferredRadix = 16;
constexpr int64_t kLargestRadix = 64;

// e^(2 pi i sign k / n), exact on the axes.
Complex Root(int64_t k, int64_t n, int sign) {
  k %= n;
  const double angle = 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
  const Complex root = std::polar(1.0, sign * angle);
  return 4 * k % n == 0 ? Complex(std::round(root.real()), std::round(root.imag())) : root;
}

Value Table(Builder& b, const Shape& shape, const auto& entry) {
  Literal table(shape);
  Dims index(shape.rank());
  for (int64_t i = 0; i < table.size(); ++i, NextIndex(index, shape.dims)) {
    table.Set(i, MakeScalar(shape.type, entry(index)));
  }
  return b.Constant(std::move(table));
}

// The real or the imaginary part of Root for each of the s64 `k`. These are as many as the
// transform is long, which is too many to work out while compiling.
Value RootPart(Builder& b, Op cosine_or_sine, Value k, int64_t n, int sign, Type type) {
  Value steps =
      b.Convert(b.Binary(Op::kRemainder, k, b.Like(k, static_cast<double>(n))), Type::kF64);
  Value angle =
      b.Multiply(steps, b.Like(steps, sign * 2 * std::numbers::pi / static_cast<double>(n)));
  return b.Convert(b.Unary(cosine_or_sine, angle), type);
}

// e^(pi i sign k^2 / n)
Value Chirp(Builder& b, Value k, int64_t n, int sign, Type type) {
  const auto part = [&](Op op) {
    return RootPart(b, op, b.Multiply(k, k), 2 * n, sign, PartType(type));
  };
  return b.Binary(Op::kComplex, part(Op::kCosine), part(Op::kSine));
}

// The radix of each stage. Empty if `n` has a prime factor that is too large.
Dims Radices(int64_t n) {
  Dims radices;
  while (n > 1) {
    int64_t radix = kPreferredRadix;
    while (n % radix != 0) --radix;
    while (radix == 1 || n % radix != 0) {
      if (++radix > kLargestRadix) return {};
    }
    radices.push_back(radix);
    n /= radix;
  }
  return radices;
}

// `parts` is [real and imaginary, length, lines].
Value Stage(Builder& b, Value parts, int64_t radix, int sign) {
  const Type type = parts->type();
  const int64_t n = parts->dims()[1], m = n / radix, lines = parts->dims()[2];
  Value matrix = Table(b, Shape(type, {2, radix, 2, radix}), [&](const Dims& at) {
    const Complex image =
        Root(at[1] * at[3], radix, sign) * (at[2] == 0 ? Complex(1) : Complex(0, 1));
    return at[0] == 0 ? image.real() : image.imag();
  });
  Value mixed = b.Dot(matrix, b.Reshape(parts, {2, radix, m, lines}),
                      {{}, {2, 3}, {}, {0, 1}, PrecisionConfig::Highest()}, type);
  if (m > 1) {
    // (re, im) (c, s) is (re, im) c + (im, re) (-s, s).
    const Shape turns(Type::kS64, {radix, m});
    Value k = b.Multiply(b.Iota(turns, 0), b.Iota(turns, 1));
    Value cosines = RootPart(b, Op::kCosine, k, n, sign, type);
    Value sine = b.Reshape(RootPart(b, Op::kSine, k, n, sign, type), {1, radix, m});
    Value sines = b.Concatenate({b.Unary(Op::kNegate, sine), sine}, 0);
    mixed = b.Add(b.Multiply(mixed, b.Broadcast(cosines, mixed->dims(), {1, 2})),
                  b.Multiply(b.Reverse(mixed, {0}), b.Broadcast(sines, mixed->dims(), {0, 1, 2})));
  }
  return b.Reshape(b.Transpose(mixed, {0, 2, 1, 3}), {2, m, radix * lines});
}

int64_t QuickLengthFrom(int64_t least) {
  int64_t best = INT64_MAX;
  for (const int64_t odd : {1, 3, 5, 7, 9, 15, 25})
    best = std::min(best, odd * CeilPowerOfTwo(CeilDiv(least, odd)));
  return best;
}

// e^(2 pi i sign row column / (rows columns)). It is the product of two small tables, since a sine
// for each element would cost as much as the transform.
Value Twiddles(Builder& b, int64_t rows, int64_t columns, int sign, Type type) {
  constexpr int64_t kFineSteps = 16;
  const Dims split = {rows, CeilDiv(columns, kFineSteps), kFineSteps};
  const auto table = [&](int64_t d, double step) {
    const Shape shape(Type::kS64, {rows, split[d]});
    Value k = b.Multiply(b.Iota(shape, 0), b.Iota(shape, 1));
    const auto part = [&](Op op) {
      return RootPart(b, op, b.Multiply(k, b.Like(k, step)), rows * columns, sign, PartType(type));
    };
    return b.Broadcast(b.Binary(Op::kComplex, part(Op::kCosine), part(Op::kSine)), split, {0, d});
  };
  Value product = b.Multiply(table(1, kFineSteps), table(2, 1));
  return b.Slice(b.Reshape(product, {rows, split[1] * kFineSteps}), 1, 0, columns);
}

Value FftAlong(Builder& b, Value x, int64_t d, FftKind kind, int64_t length) {
  const Dims order = Join(OtherDims(x->rank(), {d}), Dims{d});
  return b.Transpose(b.Make(Op::kFft, {b.Transpose(x, order)}, FftAttrs{kind, {length}}),
                     InversePermutation(order));
}

// These four give the unscaled transform along dimension `d`.

// By an fft op of the simplest kind: forward, complex, and along the last dimension.
Value TransformLines(Builder& b, Value z, int64_t d, int sign) {
  if (sign > 0) return b.Conjugate(TransformLines(b, b.Conjugate(z), d, -1));
  return FftAlong(b, z, d, FftKind::kFft, z->dims()[d]);
}

// `d` is the last. A line is folded into a matrix, whose columns and then rows are transformed.
Value TransformAsMatrix(Builder& b, Value z, int64_t d, int sign) {
  const int64_t rows = RowsOfFoldedLine(z->dims()[d]), columns = z->dims()[d] / rows;
  Value matrix = b.Reshape(z, {z->shape.size() / z->dims()[d], rows, columns});
  Value twiddles = b.Broadcast(Twiddles(b, rows, columns, sign, z->type()), matrix->dims(), {1, 2});
  matrix = TransformLines(b, b.Multiply(TransformLines(b, matrix, 1, sign), twiddles), 2, sign);
  return b.Reshape(b.Transpose(matrix, {0, 2, 1}), z->dims());
}

Value TransformByConvolving(Builder& b, Value z, int64_t d, int sign) {
  const int64_t n = z->dims()[d], padded = QuickLengthFrom(2 * n - 1);
  const auto scale = [&](Value lines, Value factors) {
    return b.Multiply(lines, b.Broadcast(factors, lines->dims(), {d}));
  };
  Value chirps = Chirp(b, b.Iota(Shape(Type::kS64, {n}), 0), n, sign, z->type());
  Value place = b.Iota(Shape(Type::kS64, {padded}), 0);
  Value distance =
      b.Binary(Op::kMinimum, place, b.Subtract(b.Like(place, static_cast<double>(padded)), place));
  Value taps = Chirp(b, distance, n, -sign, z->type());
  Value filter =
      b.Select(b.Compare(Direction::kLt, distance, b.Like(distance, static_cast<double>(n))),
               b.Multiply(taps, b.Like(taps, 1 / static_cast<double>(padded))), b.Like(taps, 0));
  Value signal = b.Pad(scale(z, chirps), b.Zeros(Shape(z->type())), d, {.high = padded - n});
  Value product = scale(TransformLines(b, signal, d, -1), TransformLines(b, filter, 0, -1));
  return scale(b.Slice(TransformLines(b, product, d, 1), d, 0, n), chirps);
}

Value TransformAlong(Builder& b, Value z, int64_t d, int sign) {
  const int64_t n = z->dims()[d];
  if (n == 1) return z;
  const Dims radices = Radices(n), order = Join(Dims{d}, OtherDims(z->rank(), {d}));
  if (radices.empty()) return TransformByConvolving(b, z, d, sign);
  Value columns = b.Reshape(b.Transpose(z, order), {1, n, z->shape.size() / n});
  Value parts = b.Concatenate({b.Unary(Op::kReal, columns), b.Unary(Op::kImag, columns)}, 0);
  for (const int64_t radix : radices) parts = Stage(b, parts, radix, sign);
  Value joined = b.Binary(Op::kComplex, b.Slice(parts, 0, 0, 1), b.Slice(parts, 0, 1, 2));
  return b.Transpose(b.Reshape(joined, Pick(z->dims(), order)), InversePermutation(order));
}

// The whole spectrum of a real signal of length `n`, from its first half.
Value MirrorSpectrum(Builder& b, Value half, int64_t n) {
  const int64_t last = half->rank() - 1;
  Value mirrored = b.Reverse(b.Slice(half, last, 1, n - half->dims()[last] + 1), {last});
  return b.Concatenate({half, b.Conjugate(mirrored)}, last);
}

// From a real signal's half spectrum, the spectrum of a complex signal of half the length, whose
// real parts are the even samples, and whose imaginary parts the odd ones.
Value SpectrumOfPairs(Builder& b, Value spectrum) {
  const int64_t last = spectrum->rank() - 1, half = spectrum->dims()[last] - 1;
  Value low = b.Slice(spectrum, last, 0, half),
        high = b.Reverse(b.Slice(spectrum, last, 1, half + 1), {last});
  Value place = b.Iota(Shape(Type::kS32, low->dims()), last);
  Value is_end = b.Compare(Direction::kEq, place, b.Like(place, 0));
  for (Value* part : {&low, &high})
    *part = b.Select(is_end, b.Convert(b.Unary(Op::kReal, *part), low->type()), *part);
  high = b.Conjugate(high);
  const auto root = [&](Op part) {
    return RootPart(b, part, b.Iota(Shape(Type::kS64, {half}), 0), 2 * half, 1,
                    PartType(low->type()));
  };
  Value turns = b.Binary(Op::kComplex, b.Unary(Op::kNegate, root(Op::kSine)), root(Op::kCosine));
  Value odd = b.Multiply(b.Subtract(low, high), b.Broadcast(turns, low->dims(), {last}));
  return b.Add(b.Add(low, high), odd);
}

Value Divided(Builder& b, Value z, int64_t count) {
  const auto part = [&](Op op) {
    Value x = b.Unary(op, z);
    return b.Divide(x, b.Like(x, static_cast<double>(count)));
  };
  return b.Binary(Op::kComplex, part(Op::kReal), part(Op::kImag));
}

// Unscaled, along the last `rank` dimensions. With a real `type`, the result's parts alternate.
Value CallInverse(Builder& b, const CallRegistry& calls, Value z, int64_t rank, Type type) {
  const Dims lengths(z->dims().end() - rank, z->dims().end());
  Value lines = b.Reshape(z, Join(Dims{z->shape.size() / Product(lengths)}, lengths));
  const auto of_type = [&](Dims dims) {
    if (!IsComplex(type)) dims.back() *= 2;
    return dims;
  };
  Value call = b.Make(Op::kCustomCall, {lines},
                      CustomCallAttrs{.target = std::string(kInverseFftTarget),
                                      .definition = calls.Find(kInverseFftTarget)},
                      Shape(type, of_type(lines->dims())));
  return b.Reshape(call, of_type(z->dims()));
}

Value Transform(Builder& b, const Instruction& x, Value (*along)(Builder&, Value, int64_t, int)) {
  if (x.shape.size() == 0) return b.Zeros(x.shape);
  const auto& [kind, lengths] = x.attrs<FftAttrs>();
  const int sign = kind == FftKind::kFft || kind == FftKind::kRfft ? -1 : 1;
  const int64_t last = x.rank() - 1;
  Value z = b.Convert(x.operand(0), ComplexType(PartType(x.type())));
  for (const int64_t d : Sequence(std::ssize(lengths), x.rank() - std::ssize(lengths))) {
    if (d == last && kind == FftKind::kIrfft) z = MirrorSpectrum(b, z, lengths.back());
    z = along(b, z, d, sign);
  }
  if (sign < 0) return b.Slice(z, last, 0, x.dims()[last]);
  z = Divided(b, z, Product(lengths));
  return kind == FftKind::kIrfft ? b.Unary(Op::kReal, z) : z;
}

}  // namespace

int64_t RowsOfFoldedLine(int64_t length) {
  auto rows = static_cast<int64_t>(std::sqrt(length));
  while (length % rows != 0) --rows;
  return rows;
}

Value Fft(Builder& b, const Instruction& x) { return Transform(b, x, TransformAlong); }
Value FftAsMatrix(Builder& b, const Instruction& x) { return Transform(b, x, TransformAsMatrix); }

Value FftByDimensions(Builder& b, const Instruction& x) {
  if (x.shape.size() == 0) return b.Zeros(x.shape);
  const auto& [kind, lengths] = x.attrs<FftAttrs>();
  const bool is_forward = kind == FftKind::kFft || kind == FftKind::kRfft;
  const int64_t last = x.rank() - 1;
  Value z = x.operand(0);
  if (is_forward) z = FftAlong(b, z, last, kind, lengths.back());
  for (const int64_t d : Sequence(std::ssize(lengths) - 1, x.rank() - std::ssize(lengths)))
    z = FftAlong(b, z, d, is_forward ? FftKind::kFft : FftKind::kIfft, z->dims()[d]);
  return is_forward ? z : FftAlong(b, z, last, kind, lengths.back());
}

// An inverse is scaled beforehand, where that can fuse with whatever made the spectrum.
Value FftByLibraryForms(Builder& b, const Instruction& x, const CallRegistry& calls) {
  const auto& [kind, lengths] = x.attrs<FftAttrs>();
  const bool is_forward = kind == FftKind::kRfft && lengths.size() > 1;
  const bool is_paired = kind == FftKind::kIrfft && lengths.back() % 2 == 0;
  if (x.shape.size() == 0 || (!is_forward && !is_paired && kind != FftKind::kIfft))
    return Transform(b, x, TransformLines);
  Value z = x.operand(0);
  if (kind == FftKind::kIfft)
    return CallInverse(b, calls, Divided(b, z, Product(lengths)), std::ssize(lengths), x.type());
  if (is_forward) z = b.Make(Op::kFft, {z}, FftAttrs{kind, {lengths.back()}});
  for (const int64_t d : Sequence(std::ssize(lengths) - 1, x.rank() - std::ssize(lengths)))
    z = TransformLines(b, z, d, is_forward ? -1 : 1);
  if (is_forward) return z;
  return CallInverse(b, calls, Divided(b, SpectrumOfPairs(b, z), Product(lengths)), 1, x.type());
}

Value InverseFftCall(Builder& b, const Instruction& x) {
  Value z = x.operand(0);
  for (const int64_t d : Sequence(z->rank() - 1, 1)) z = TransformAlong(b, z, d, 1);
  if (IsComplex(x.type())) return z;
  z = b.Reshape(z, Join(z->dims(), Dims{1}));
  return b.Reshape(b.Concatenate({b.Unary(Op::kReal, z), b.Unary(Op::kImag, z)}, x.rank()),
                   x.dims());
}

}  // namespace hlorun::expanders
