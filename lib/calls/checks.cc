// The comparisons in StableHLO's own tests. One that is false ends the run with status 1.
#include <cmath>

#include "calls/calls.h"
#include "ir/printing/literal_printer.h"

namespace hlorun::calls {
namespace {

// Of two integers, or two floats that are not complex.
using Agreement = bool (*)(Type, uint64_t, uint64_t, Values bounds);

double BoundOr(Values bounds, size_t i, double otherwise) {
  return i < bounds.size() ? ToDouble(bounds[i].type(), bounds[i].Get(0)) : otherwise;
}

bool AreWithin(Type type, uint64_t a, uint64_t b, double tolerance) {
  if (!IsFloat(type)) return a == b;
  const double x = ToDouble(type, {a}), y = ToDouble(type, {b});
  return x == y || (std::isnan(x) && std::isnan(y)) ||
         (std::isfinite(x - y) && std::abs(x - y) <= tolerance);
}

bool AreClose(Type type, uint64_t a, uint64_t b, Values bounds) {
  const double x = ToDouble(type, {a}), y = ToDouble(type, {b});
  if (!IsFloat(type) || !std::isfinite(x) || !std::isfinite(y)) return AreWithin(type, a, b, 0);
  const uint64_t from = MakeScalar(type, std::abs(x)).bits, to = MakeScalar(type, std::abs(y)).bits;
  const auto ulps = static_cast<double>(
      std::signbit(x) != std::signbit(y) ? from + to : std::max(from, to) - std::min(from, to));
  return ulps <= BoundOr(bounds, 0, 3) && ulps >= BoundOr(bounds, 1, 0);
}

void RequireAgreement(const Instruction& x, Values operands, Agreement agree) {
  const Literal &actual = operands[0], &expected = operands[1];
  const Type type = actual.type(), part = IsComplex(type) ? PartType(type) : type;
  for (int64_t i = 0; i < actual.size(); ++i) {
    const Scalar a = actual.Get(i), b = expected.Get(i);
    if (agree(part, a.bits, b.bits, operands.subspan(2)) &&
        (part == type || agree(part, a.imag_bits, b.imag_bits, operands.subspan(2))))
      continue;
    throw Error(
        ExitStatus::kMismatch, x.location,
        fmt::format("{} is false at [{}]: actual {}, expected {}",
                    x.attrs<CustomCallAttrs>().target, fmt::join(Unflatten(i, actual.dims()), ", "),
                    ToString(type, a), ToString(type, b)));
  }
}

void CheckOperands(const Instruction& x) {
  RequireOperandCount(x, 2, 4);
  RequireOperandShape(x, 1, ArrayOperand(x, 0));
  for (int64_t i = 2; i < x.operand_count(); ++i) RequireOperandShape(x, i, Shape(Type::kF64));
  Require(x.shape.LeafCount() == 0 || Compatible(x.shape, Shape(Type::kPred)), x,
          "gives nothing, or true");
}

void Add(CallRegistry& registry, std::string_view target, Agreement agree) {
  registry.Add(target, {.check = CheckOperands,
                        .evaluate =
                            [=](const Instruction& x, Values operands) {
                              RequireAgreement(x, operands, agree);
                              return x.shape.is_array() ? Literal::Filled(x.shape, {1})
                                                        : Literal(x.shape);
                            },
                        .call_on_host =
                            [=](const Instruction& x, Values operands, std::span<Literal> results,
                                const LogicalDevice&) {
                              RequireAgreement(x, operands, agree);
                              for (Literal& result : results) result.Set(0, {1});
                            },
                        .is_comparison = true});
}

}  // namespace

// The bounds that are left out are those of StableHLO's interpreter.
void AddChecks(CallRegistry& registry) {
  Add(registry, "check.expect_eq",
      [](Type type, uint64_t a, uint64_t b, Values) { return AreWithin(type, a, b, 0); });
  Add(registry, "check.eq",
      [](Type type, uint64_t a, uint64_t b, Values) { return AreWithin(type, a, b, 1e-4); });
  Add(registry, "check.expect_almost_eq", [](Type type, uint64_t a, uint64_t b, Values bounds) {
    return AreWithin(type, a, b, BoundOr(bounds, 0, 1e-3));
  });
  Add(registry, "check.expect_close", AreClose);
}

}  // namespace hlorun::calls
