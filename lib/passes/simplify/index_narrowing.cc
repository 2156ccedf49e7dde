// With 64-bit types on, JAX's argmax carries its positions as s64, of which a vector holds half as
// many as of the values. A reduction that only chooses among positions can carry them in 32 bits.
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

bool HoldsSmallPositions(const Instruction& x) {
  if (x.Is(Op::kBroadcast) || x.Is(Op::kReshape)) return HoldsSmallPositions(*x.operand(0));
  if (x.Is(Op::kIota)) return x.shape.size() <= INT32_MAX;
  const std::optional<Scalar> value = SplatValue(x);
  return value && std::abs(ToDouble(x.type(), *value)) <= INT32_MAX;
}

// Whether the values of this type are only compared and passed on.
bool OnlyChoosesAmong(const Computation& combiner, Type type) {
  const auto has_type = [&](const Instruction* x) { return x->type() == type; };
  return IsScalarComputation(combiner) && combiner.root->Is(Op::kTuple) &&
         std::ranges::all_of(combiner.instructions(), [&](const Instruction* x) {
           if (x == combiner.root) return true;
           if (x->shape.is_tuple()) return false;
           return x->Is(Op::kParameter) || x->Is(Op::kCompare) || x->Is(Op::kSelect) ||
                  x->Is(Op::kMinimum) || x->Is(Op::kMaximum) ||
                  (!has_type(x) && std::ranges::none_of(x->operands, has_type));
         });
}

Instruction* Narrow(Builder& b, const Instruction& x, Type wide, Type narrow) {
  const auto is_wide = [&](const Instruction* operand) { return operand->type() == wide; };
  const auto fits = [&](const Instruction* operand) {
    return operand->shape.bounded_dims == 0 && (!is_wide(operand) || HoldsSmallPositions(*operand));
  };
  if (!x.Is(Op::kReduce) || x.operand_count() == 2 || std::ranges::none_of(x.operands, is_wide) ||
      !std::ranges::all_of(x.operands, fits) || x.MixesPrecision() ||
      !OnlyChoosesAmong(*x.called[0], wide))
    return nullptr;

  const Computation& combiner = *x.called[0];
  const auto narrowed = [&](const Instruction* y) { return is_wide(y) ? narrow : y->type(); };
  std::vector<Shape> scalars;
  for (const Instruction* parameter : combiner.parameters())
    scalars.emplace_back(narrowed(parameter));
  Computation* narrow_combiner =
      b.Subcomputation(combiner.name, scalars, [&](Builder& inner, const Operands& parameters) {
        std::vector<Instruction*> copies(combiner.size());
        for (const Instruction* y : combiner.instructions()) {
          Operands operands;
          for (const Instruction* operand : y->operands) operands.push_back(copies[operand->id]);
          copies[y->id] = y->Is(Op::kParameter) ? parameters[y->parameter_number()]
                          : y == combiner.root  ? inner.Tuple(operands)
                                                : inner.Clone(*y, operands, Shape(narrowed(y)));
        }
        return copies[combiner.root->id];
      });

  Operands operands;
  for (Instruction* operand : x.operands) operands.push_back(b.Convert(operand, narrowed(operand)));
  Operands results = b.Elements(b.Make(Op::kReduce, operands, x.attributes, {}, {narrow_combiner}));
  for (int64_t i = 0; i < std::ssize(results); ++i)
    results[i] = b.Convert(results[i], x.operand(i)->type());
  return b.Tuple(results);
}

}  // namespace

bool NarrowIndices(Module& module, const PassContext&) {
  return Rewrite(module, [](Builder& b, Instruction& x) {
    Instruction* narrower = Narrow(b, x, Type::kS64, Type::kS32);
    return narrower != nullptr ? narrower : Narrow(b, x, Type::kU64, Type::kU32);
  });
}

}  // namespace hlorun
