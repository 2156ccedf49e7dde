#include "harness/compare/typed_golden.h"

#include <cmath>

namespace hlorun {
namespace {

// With more digits than this, a number is taken to have been printed in full.
int DigitsOf(Type type) {
  return static_cast<int>(FormatOf(PartType(type)).mantissa_bits * std::log10(2));
}

Literal Moved(const Literal& golden, WrittenDigits digits, const Literal& actual, Bounds bounds) {
  const Type type = golden.type();
  Literal moved(golden.shape());
  for (int64_t i = 0; i < golden.size(); ++i) {
    const std::complex<double> typed = ToComplex(type, golden.Get(i)),
                               target = ToComplex(type, actual.Get(i));
    const double most = std::max(bounds.absolute, bounds.relative * std::abs(typed));
    const auto towards = [&](double from, double to) {
      const double slack = std::min(digits.UnitAt(from) / 2, most);
      if (from * to < 0 && std::abs(from) > slack) to = -to;  // the noise may leave the sign open
      return std::isfinite(from - to) && slack > 0 ? std::clamp(to, from - slack, from + slack)
                                                   : from;
    };
    moved.Set(i, MakeScalar(type, {towards(typed.real(), target.real()),
                                   towards(typed.imag(), target.imag())}));
  }
  return moved;
}

}  // namespace

std::vector<Literal> AsMeant(std::vector<Literal> golden, std::span<const WrittenDigits> digits,
                             const std::vector<Literal>& actual, const Tolerance& tolerance) {
  for (size_t i = 0; i < golden.size() && !digits.empty(); ++i) {
    if (!golden[i].shape().is_array()) continue;
    const WrittenDigits own = std::exchange(digits, digits.subspan(1))[0];
    if (IsInexact(golden[i].type()) && own.significant > 0 &&
        own.significant <= DigitsOf(golden[i].type()) && golden[i] != actual[i])
      golden[i] = Moved(golden[i], own, actual[i], tolerance.For(golden[i]));
  }
  return golden;
}

}  // namespace hlorun
