// How elements are held, and the conversions between their types.
#include "codegen/kernel/elements/element.h"

#include <cmath>

#include "codegen/kernel/elements/narrow_float.h"

namespace hlorun::codegen {
namespace {

// NaN becomes 0, and anything else outside the type its nearest value.
Expr SaturateToInteger(Expr x, Type type) {
  const Expr whole = Convert(x, ValueRep(type));
  const Expr too_low = x <= static_cast<double>(MinInteger(type)),
             too_high = x >= static_cast<double>(MaxInteger(type));
  return Select(IsNan(x), Like(whole, 0),
                Select(too_low, Like(whole, MinInteger(type)),
                       Select(too_high, Like(whole, MaxInteger(type)), whole)));
}

// The element's bits as an unsigned integer.
Expr RawBits(const Element& x) {
  const Exprs parts = StoredParts(x);
  const auto raw = [](Expr part) { return Bitcast(part, IntegerRep(BitWidth(part->rep), false)); };
  if (x.type != Type::kC64) return raw(parts[0]);
  return Convert(raw(parts[0]), Rep::kU64) | (Convert(raw(parts[1]), Rep::kU64) << 32);
}

}  // namespace

Rep ValueRep(Type type) {
  if (type == Type::kPred) return Rep::kBool;
  if (IsInexact(type)) return PartType(type) == Type::kF64 ? Rep::kF64 : Rep::kF32;
  return IntegerRep(BitWidth(type), IsSigned(type));
}

Rep StoredRep(Type type) {
  return type == Type::kPred || IsNarrowFloat(type) ? IntegerRep(BitWidth(type), false)
                                                    : ValueRep(type);
}

Element ConstantElement(Pool& pool, Type type, Scalar value) {
  if (IsNarrowFloat(type)) {
    return {.type = type,
            .value = pool.Number(Rep::kF32, ToDouble(type, value)),
            .bits = pool.Bits(StoredRep(type), value.bits)};
  }
  return {type, pool.Bits(ValueRep(type), value.bits),
          IsComplex(type) ? pool.Bits(ValueRep(type), value.imag_bits) : Expr()};
}

Element FromStored(Type type, const Exprs& parts) {
  if (type == Type::kPred) return {type, parts[0] > 0};
  if (IsNarrowFloat(type))
    return {.type = type, .value = DecodeNarrowFloat(type, parts[0]), .bits = parts[0]};
  return {type, parts[0], IsComplex(type) ? parts[1] : Expr()};
}

Exprs StoredParts(const Element& x) {
  if (x.type == Type::kPred) return {Convert(x.value, Rep::kU8)};
  return x.bits ? Exprs{x.bits} : ValueParts(x);
}

Element FromValues(Type type, const Exprs& parts) {
  if (IsNarrowFloat(type)) return RoundToNarrowFloat(type, parts[0]);
  if (const int unused = 8 - BitWidth(type); unused > 0)
    return {type, parts[0] << unused >> unused};
  return {type, parts[0], IsComplex(type) ? parts[1] : Expr()};
}

Element Select(Expr condition, const Element& if_true, const Element& if_false) {
  const auto choose = [&](Expr Element::* part) {
    return if_true.*part ? Select(condition, if_true.*part, if_false.*part) : Expr();
  };
  return {if_true.type, choose(&Element::value), choose(&Element::imag), choose(&Element::bits)};
}

Element Convert(const Element& x, Type type) {
  if (x.type == type) return x;
  const Rep rep = ValueRep(type);
  if (type == Type::kPred)
    return {type, ~(x.imag ? Equal(x.value, 0) & Equal(x.imag, 0) : Equal(x.value, 0))};
  if (type == Type::kBF16 && BitWidth(x.value->rep) <= 8) {  // which needs no rounding
    const Expr value = Convert(x.value, rep);
    const Expr bits = Convert(Bitcast(value, Rep::kU32) >> 16, Rep::kU16);
    return {.type = type, .value = value, .bits = bits};
  }
  if (IsNarrowFloat(type)) return RoundToNarrowFloat(type, RoundToOddF32(x.value));
  if (IsComplex(type))
    return {type, Convert(x.value, rep),
            x.imag ? Convert(x.imag, rep) : x.value->pool->Number(rep, 0)};
  if (IsInexact(x.type) && IsInteger(type)) return {type, SaturateToInteger(x.value, type)};
  return FromValues(type, {Convert(x.value, rep)});
}

Element BitcastConvert(const Element& x, Type type) {
  if (x.type == type) return x;
  const Expr bits = RawBits(x);
  const auto f32 = [](Expr half) { return Bitcast(Convert(half, Rep::kU32), Rep::kF32); };
  if (type == Type::kC64) return {type, f32(bits), f32(bits >> 32)};
  if (IsInteger(type)) return FromValues(type, {Bitcast(bits, ValueRep(type))});
  const Expr own = BitWidth(type) < 8 ? bits & ((1 << BitWidth(type)) - 1) : bits;
  return FromStored(type, {Bitcast(own, StoredRep(type))});
}

}  // namespace hlorun::codegen
