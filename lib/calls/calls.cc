#include "calls/calls.h"

#include "interpreter/interpreter.h"

namespace hlorun::calls {
namespace {

// It borrows the computations that `x` calls.
std::unique_ptr<Module> Expansion(const Instruction& x) {
  auto module = std::make_unique<Module>();
  Builder b(*(module->entry = module->AddComputation("expansion")), x);
  Instruction call(x);
  for (int64_t i = 0; i < x.operand_count(); ++i)
    call.operands[i] = b.Parameter(i, x.operand(i)->shape);
  module->entry->root = DefinitionOf(x)->expand(b, call);
  return module;
}

}  // namespace

CustomCall MeaningItsExpansion(CustomCall call) {
  call.check = [check = call.check](const Instruction& x) {
    check(x);
    const Shape given = Expansion(x)->entry->root->shape;
    Require(Compatible(given, x.shape), x, "to {} gives {}, but is declared as {}",
            x.attrs<CustomCallAttrs>().target, given, x.shape);
  };
  if (!call.evaluate)
    call.evaluate = [](const Instruction& x, Values operands) {
      return EvaluateExpansion(x, operands);
    };
  return call;
}

Literal EvaluateExpansion(const Instruction& x, Values operands, const LogicalDevice& device) {
  HostState host{.logical_device = device};
  return Interpret(*Expansion(x)->entry, operands, host);
}

Value WithZeros(Builder& b, const Instruction& x, Operands parts) {
  const Operands zeros = b.Elements(b.Zeros(x.shape));
  parts.resize(std::max(parts.size(), zeros.size()));
  for (size_t i = 0; i < parts.size(); ++i) {
    Require(parts[i] != nullptr || i < zeros.size(), x,
            "to {} gives {} arrays, but is declared as {}", x.attrs<CustomCallAttrs>().target,
            parts.size(), x.shape);
    if (parts[i] == nullptr) parts[i] = zeros[i];
  }
  return x.shape.is_tuple() ? b.Tuple(parts) : b.TupleUnlessSingle(parts);
}

}  // namespace hlorun::calls
