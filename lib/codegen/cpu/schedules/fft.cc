// Transforms along the last dimension, with a line in each lane. A task transposes its lines into
// scratch memory, where every pass is plain vector arithmetic in the cache (Stockham's form, which
// needs no reordering), and transposes them back. A real line of even length is taken as a complex
// one of half that.
#include <numbers>

#include "codegen/cpu/schedules/schedules.h"
#include "codegen/kernel/elements/math.h"
#include "codegen/kernel/index.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun::codegen::cpu {
namespace {

using Complexes = std::vector<Complex>;

Complex Times(Complex a, Complex b) {
  return {MultiplyAdd(a.re, b.re, -(a.im * b.im)), MultiplyAdd(a.re, b.im, a.im * b.re)};
}
Complex Plus(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
Complex Minus(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }

// a times e^(-2 pi i k / n)
Complex Rotated(Complex a, int64_t k, int64_t n) {
  k %= n;
  if (4 * k % n == 0)
    return std::array{a, Complex{a.im, -a.re}, Complex{-a.re, -a.im},
                      Complex{-a.im, a.re}}[4 * k / n];
  const std::complex<double> root =
      std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
  return Times(a, {Like(a.re, root.real()), Like(a.re, root.imag())});
}

// Values j and n - j meet roots that are each other's conjugates, and so do results k and n - k.
// That leaves a quarter of the products.
Complexes OddButterfly(const Complexes& values) {
  const int64_t n = std::ssize(values);
  const auto plus_scaled = [](Complex sum, Complex a, double factor) {
    return Complex{MultiplyAdd(a.re, Like(a.re, factor), sum.re),
                   MultiplyAdd(a.im, Like(a.im, factor), sum.im)};
  };
  Complexes results(n, values[0]);
  for (int64_t j = 1; 2 * j < n; ++j) results[0] = Plus(results[0], Plus(values[j], values[n - j]));
  for (int64_t k = 1; 2 * k < n; ++k) {
    Complex even = values[0], odd;
    for (int64_t j = 1; 2 * j < n; ++j) {
      const double angle =
          2 * std::numbers::pi * static_cast<double>(j * k % n) / static_cast<double>(n);
      const Complex gap = Minus(values[j], values[n - j]);
      even = plus_scaled(even, Plus(values[j], values[n - j]), std::cos(angle));
      odd = j == 1 ? Complex{gap.re * std::sin(angle), gap.im * std::sin(angle)}
                   : plus_scaled(odd, gap, std::sin(angle));
    }
    results[k] = {even.re + odd.im, even.im - odd.re};
    results[n - k] = {even.re - odd.im, even.im + odd.re};
  }
  return results;
}

// A forward transform of a few values, written out.
Complexes Butterfly(const Complexes& values) {
  const int64_t n = std::ssize(values);
  if (n % 2 == 1) return OddButterfly(values);
  std::array<Complexes, 2> halves;
  for (int64_t i = 0; i < n; ++i) halves[i % 2].push_back(values[i]);
  const Complexes even = Butterfly(halves[0]), odd = Butterfly(halves[1]);
  Complexes results(n);
  for (int64_t k = 0; k < n / 2; ++k) {
    results[k] = Plus(even[k], Rotated(odd[k], k, n));
    results[k + n / 2] = Minus(even[k], Rotated(odd[k], k, n));
  }
  return results;
}

class FftScheduler {
 public:
  FftScheduler(Routine& routine, const Instruction& fft, const Target& target)
      : routine_(routine),
        pool_(*routine.pool),
        fft_(fft),
        target_(target),
        kind_(fft.attrs<FftAttrs>().kind),
        full_length_(fft.attrs<FftAttrs>().lengths[0]),
        is_halved_((kind_ == FftKind::kRfft || kind_ == FftKind::kIrfft) && full_length_ % 2 == 0),
        length_(full_length_ / (is_halved_ ? 2 : 1)),
        lines_(fft.shape.size() / fft.dims().back()),
        rep_(ValueRep(fft.type())),
        lanes_(LanesOf(target, rep_)),
        complex_(ComplexType(PartType(fft.type()))),
        roots_(Storage::InSlot(pool_, 2, Shape(complex_, {full_length_}))) {
    // Two copies of the lines should fit in the cache.
    constexpr int64_t kMostScratchBytes = 512 << 10, kFewestLanes = 4;
    while (lanes_ > lines_ ||
           (lanes_ > kFewestLanes && 4 * length_ * lanes_ * ByteWidth(rep_) > kMostScratchBytes))
      lanes_ /= 2;
  }

  void Run() && {
    AddRootsKernel();
    const int64_t tasks = CeilDiv(lines_, lanes_);
    // The last task repeats some lines of the one before.
    const Expr first_line = Min(kernel_.Tasks(tasks) * lanes_, lines_ - lanes_);
    scratch_ = kernel_.Scratch(rep_, 4 * copy_size() * lanes_);
    Unpack(first_line);
    if (is_halved_ && is_inverse()) Untangle(0);
    // Passes of one radix share their code, but for the last, which has no roots to multiply by.
    const Dims radices = KernelRadices(length_);
    const int64_t passes = std::ssize(radices);
    for (int64_t first = 0, end = 0; first < passes; first = end) {
      for (end = first + 1; end + 1 < passes && radices[end] == radices[first];) ++end;
      const int64_t radix = radices[first], done = Product(Pick(radices, Sequence(first)));
      kernel_.Fold(pool_.Index(first), pool_.Index(end),
                   {pool_.Index(done), pool_.Index(length_ / done / radix)},
                   [&](Expr pass, const Exprs& sizes) {
                     Pass(pass, radix, sizes[0], sizes[1]);
                     return Exprs{sizes[0] * radix, FloorDiv(sizes[1], radix)};
                   });
    }
    const int64_t result = passes % 2 * copy_size();
    if (is_halved_ && !is_inverse()) Untangle(result);
    Pack(first_line, result);
    kernel_.NameSchedule("fft");
    routine_.kernels.push_back(
        std::move(kernel_).Finish(40.0 * static_cast<double>(tasks * length_)));
  }

 private:
  bool is_inverse() const { return kind_ == FftKind::kIfft || kind_ == FftKind::kIrfft; }
  // In positions. The spectrum of a halved line has one more than the line.
  int64_t copy_size() const { return length_ + 1; }
  // How many numbers make an element of the line, in an array of this type.
  int64_t PartsIn(Type type) const { return is_halved_ ? 2 : PartCount(type); }
  Expr Place(Expr position, Expr part, Expr lane) const {
    return (position * 2 + part) * lanes_ + lane;
  }
  Expr Place(Expr position, int64_t part, Expr lane) const {
    return Place(position, pool_.Index(part), lane);
  }

  void AddRootsKernel() {
    routine_.workspace_bytes.push_back(Shape(complex_, {full_length_}).bytes());
    const Axis k = Axis::Make(pool_, full_length_);
    const Expr angle = Convert(k.variable, Rep::kF64) *
                       (-2 * std::numbers::pi / static_cast<double>(full_length_));
    KernelBuilder kernel(pool_);
    const Element root =
        Convert(Element{Type::kC128, Call("cos", {angle}), Call("sin", {angle})}, complex_);
    const double work = EmitMap(
        kernel, {&pool_, KernelKind::kMap, {k}, roots_.WritesOf(k.variable, root)}, target_);
    routine_.kernels.push_back(std::move(kernel).Finish(work));
  }

  // Both directions go through the parts of the elements as plain numbers, which transposes well.
  // An inverse is the conjugate of the forward transform of the conjugate.
  void Unpack(Expr first_line) {
    const Shape& input = fft_.operand(0)->shape;
    const int64_t given = input.dims.back();
    const Axis lane = Axis::Make(pool_, lanes_),
               number = Axis::Make(pool_, given * PartCount(input.type));
    const Expr value = Load(Storage::InSlot(pool_, 0, input).array,
                            (first_line + lane.variable) * number.extent + number.variable);
    Formula copy{&pool_, KernelKind::kMap, {number, lane}};
    if (PartsIn(input.type) == 1) {
      copy.writes = {{scratch_, Place(number.variable, 0, lane.variable), value},
                     {scratch_, Place(number.variable, 1, lane.variable), Like(value, 0)}};
    } else {
      copy.writes = {
          {scratch_, number.variable * lanes_ + lane.variable,
           is_inverse() ? Select(Equal(Mod(number.variable, 2), 0), value, -value) : value}};
    }
    EmitPacking(kernel_, copy, target_);
    kernel_.For(pool_.Index(given), pool_.Index(length_), [&](Expr k) {
      const Complex mirror = Read(kernel_.Now(), -k + length_);
      Store(k, {mirror.re, -mirror.im});
    });
  }

  void Pack(Expr first_line, int64_t first_position) {
    const int64_t parts = PartsIn(fft_.type());
    const Axis lane = Axis::Make(pool_, lanes_),
               number = Axis::Make(pool_, fft_.dims().back() * PartCount(fft_.type()));
    Expr value =
        Load(scratch_,
             number.variable * (2 / parts * lanes_) + lane.variable + first_position * 2 * lanes_,
             kernel_.Now());
    if (is_inverse())
      value = Select(Equal(Mod(number.variable, parts), 0), value, -value) /
              static_cast<double>(full_length_);
    const Expr output = Storage::InSlot(pool_, 1, fft_.shape).array;
    EmitPacking(kernel_,
                {&pool_,
                 KernelKind::kMap,
                 {lane, number},
                 {{output, (first_line + lane.variable) * number.extent + number.variable, value}}},
                target_);
  }

  // Goes between the spectrum of a real line and that of its halved form, in which the spectra of
  // the even and the odd elements are mixed. The way back is the same step on the conjugate.
  void Untangle(int64_t start) {
    const Expr first = pool_.Index(start), last = first + length_, now = kernel_.Now();
    const Complex stored = Read(now, first),
                  ends = {kernel_.Compute(stored.re), kernel_.Compute(stored.im)};
    if (is_inverse()) {
      const Expr nyquist = Read(now, last).re;
      Store(first, {ends.re + nyquist, nyquist - ends.re});
    } else {
      Store(last, {ends.re - ends.im, Like(ends.re, 0)});
      Store(first, {ends.re + ends.im, Like(ends.re, 0)});
    }
    const auto scaled = [&](Complex a) {
      return is_inverse() ? a : Complex{a.re * 0.5, a.im * 0.5};
    };
    kernel_.For(pool_.Index(1), pool_.Index(length_ / 2 + 1), [&](Expr k) {
      const Complex a = scaled(Read(now, first + k)), b = scaled(Read(now, last - k));
      const Complex even = {a.re + b.re, a.im - b.im},
                    odd = Times({a.im + b.im, b.re - a.re}, Root(now, k));
      Store(first + k, Plus(even, odd));
      Store(last - k, {even.re - odd.re, odd.im - even.im});
    });
  }

  Complex Root(Expr moment, Expr k) const {
    return {LoadAfter(moment, roots_.array, roots_.IndexOf(k, 0)),
            LoadAfter(moment, roots_.array, roots_.IndexOf(k, 1))};
  }

  Complex Read(Expr moment, Expr position) const {
    return {LoadAfter(moment, scratch_, Place(position, 0, pool_.Lane(lanes_))),
            LoadAfter(moment, scratch_, Place(position, 1, pool_.Lane(lanes_)))};
  }

  void Store(Expr position, Complex value) {
    kernel_.Store({{scratch_, Place(position, 0, pool_.Lane(lanes_)), value.re},
                   {scratch_, Place(position, 1, pool_.Lane(lanes_)), value.im}},
                  lanes_);
  }

  // The passes before this one have `done` as the product of their radices, and those after `rest`.
  void Pass(Expr number, int64_t radix, Expr done, Expr rest) {
    const Expr now = kernel_.Now(), zero = pool_.Index(0);
    const Expr from = Mod(number, 2) * copy_size(), to = -from + copy_size();
    kernel_.For(zero, rest, [&](Expr p) {
      const Expr group = p * done;
      kernel_.For(zero, done, [&](Expr q) {
        Complexes values;
        for (int64_t j = 0; j < radix; ++j)
          values.push_back(Read(now, from + group + q + j * (length_ / radix)));
        for (int64_t k = 0; const Complex value : Butterfly(values)) {
          const Complex root = Root(now, group * k * (full_length_ / length_));
          Store(to + group * radix + done * k + q,
                k == 0 || rest->IsConstant(1) ? value : Times(value, root));
          ++k;
        }
      });
    });
  }

  Routine& routine_;
  Pool& pool_;
  const Instruction& fft_;
  const Target& target_;
  FftKind kind_;
  int64_t full_length_;
  bool is_halved_;
  int64_t length_;  // of the complex transform
  int64_t lines_;
  Rep rep_;
  int64_t lanes_;
  Type complex_;
  Storage roots_;
  KernelBuilder kernel_{pool_};
  Expr scratch_;  // two copies of the lines, between which the passes go back and forth
};

}  // namespace

void AddFft(Routine& routine, const Computation& fused, const Target& target) {
  FftScheduler(routine, *fused.root, target).Run();
}

}  // namespace hlorun::codegen::cpu
