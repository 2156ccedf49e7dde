#include "harness/triage/widening.h"

#include "ir/patterns.h"

namespace hlorun {
namespace {

Shape Widened(Shape shape) {
  if (IsInexact(shape.type)) shape.type = IsComplex(shape.type) ? Type::kC128 : Type::kF64;
  for (Shape& element : shape.elements) element = Widened(std::move(element));
  return shape;
}

Literal Widened(const Literal& value) {
  std::vector<Literal> leaves = value.Leaves();
  for (Literal& leaf : leaves) {
    if (!IsInexact(leaf.type())) continue;
    Literal wide(Widened(leaf.shape()));
    for (int64_t i = 0, size = leaf.size(); i < size; ++i)
      wide.Set(i, MakeScalar(wide.type(), ToComplex(leaf.type(), leaf.Get(i))));
    leaf = wide;
  }
  return Literal::FromLeaves(value.shape(), leaves);
}

bool DependsOnBits(const Instruction& x) {
  const bool reads_bits =
      x.Is(Op::kBitcastConvert) || x.Is(Op::kBitcast) || x.Is(Op::kStochasticConvert);
  if (reads_bits)
    return x.type() != x.operand(0)->type() &&
           (IsInexact(x.type()) || IsInexact(x.operand(0)->type()));
  return (x.Is(Op::kRngBitGenerator) || x.Is(Op::kInfeed)) && Widened(x.shape) != x.shape;
}

}  // namespace

std::optional<Literal> EvaluateInF64(const Experiment& interpreter, const Module& module,
                                     const Arguments& arguments) {
  if (AnyInstruction(module, DependsOnBits)) return std::nullopt;
  const std::unique_ptr<Module> wide = module.Clone();
  for (const Computation* computation : wide->Computations()) {
    for (Instruction* x : computation->instructions()) {
      x->shape = Widened(x->shape);
      if (x->IsLiteral()) x->attributes = ConstantAttrs{Widened(x->literal())};
    }
  }
  Arguments widened;
  for (const Literal& argument : arguments) widened.push_back(Widened(argument));
  return interpreter.Run(*wide, widened);
}

}  // namespace hlorun
