// One element of an HLO array, as kernel values, and the elementwise ops on it.
#pragma once

#include <span>
#include <vector>

#include "codegen/kernel/expr.h"
#include "ir/module.h"

namespace hlorun::codegen {

struct Element {
  Type type = Type::kPred;
  // A narrow float is held as the f32 of equal value, and an integer under 8 bits is extended.
  Expr value;
  Expr imag;  // of a complex number
  Expr bits;  // of a narrow float, so that moving one keeps its bits and needs no arithmetic
};
using Elements = std::vector<Element>;

// The machine type of `value`, and of what is in memory. A complex number is two of either.
Rep ValueRep(Type type);
Rep StoredRep(Type type);
inline int64_t PartCount(Type type) { return IsComplex(type) ? 2 : 1; }

Element ConstantElement(Pool& pool, Type type, Scalar value);
Element FromStored(Type type, const Exprs& parts);
Exprs StoredParts(const Element& x);
// Rounds or wraps `parts`, which are of the type's ValueRep, to the type.
Element FromValues(Type type, const Exprs& parts);
inline Exprs ValueParts(const Element& x) {
  return x.imag ? Exprs{x.value, x.imag} : Exprs{x.value};
}

Element Select(Expr condition, const Element& if_true, const Element& if_false);
Element Convert(const Element& x, Type type);
Element BitcastConvert(const Element& x, Type type);
// An op of one or two operands that has no attributes.
Element Arithmetic(Op op, const Element& a, const Element& b);
Expr Compare(const CompareAttrs& attrs, const Element& a, const Element& b);
// An integer that orders as `x` does in a total order.
Expr OrderingKey(const Element& x);
Element ApplyElementwise(const Instruction& x, std::span<const Element> operands);

}  // namespace hlorun::codegen
