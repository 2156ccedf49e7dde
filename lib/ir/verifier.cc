#include "ir/verifier.h"

#include <deque>

#include "ir/shape_rules/collectives.h"

namespace hlorun {
namespace {

using ShapeRule = Shape (*)(const Instruction&);

constexpr std::array kShapeRules = {
#define HLO_OP(enumerator, name, operands, attributes, shape_rule, traits) ShapeRule{shape_rule},
#include "ir/ops.def"
#undef HLO_OP
};

ShapeRule RuleOf(Op op) { return kShapeRules[static_cast<size_t>(op)]; }

void RequireOperandCount(const Instruction& instruction) {
  const int expected = Info(instruction.op).operand_count;
  Require(expected == OpInfo::kAny || expected == instruction.operand_count(), instruction,
          "takes {} operand{}, but has {}", expected, expected == 1 ? "" : "s",
          instruction.operand_count());
}

// Checks the instruction that this one stands for, with f32 in place of every bf16.
Shape InferMixedPrecision(const Instruction& instruction) {
  const auto widen = [](Instruction& x) {
    if (x.type() == Type::kBF16) x.shape.type = Type::kF32;
    return &x;
  };
  Instruction wide = instruction;
  std::deque<Instruction> wide_operands;
  for (Instruction*& operand : wide.operands) operand = widen(wide_operands.emplace_back(*operand));
  Shape shape = RuleOf(instruction.op)(*widen(wide));
  if (shape.type == Type::kF32 && instruction.type() == Type::kBF16) shape.type = Type::kBF16;
  return shape;
}

// Sizes that are unknown until run time, and buffers, are opaque to the shape rules.
bool HasOpaqueShapes(const Instruction& instruction) {
  const auto is_opaque = [](const Instruction* x) {
    return x->shape.AnyPart([](const Shape& part) {
      return part.type == Type::kBuffer || Contains(part.dims, Shape::kUnbounded);
    });
  };
  // Walking a wide tuple for each of its elements would take quadratic time.
  if (instruction.Is(Op::kGetTupleElement)) return false;
  return is_opaque(&instruction) || std::ranges::any_of(instruction.operands, is_opaque);
}

// Taking each unknown size to be one and the same.
bool FollowsItsRule(const Instruction& instruction) try {
  return Compatible(InferShape(instruction), instruction.shape);
} catch (const Error&) {
  return false;
}

void VerifyInstruction(const Computation& computation, const Instruction& instruction) {
  for (const Instruction* operand : instruction.operands) {
    Check(operand->id < instruction.id && computation.at(operand->id) == operand,
          "an operand does not come before its user");
  }
  if (HasOpaqueShapes(instruction)) return RequireOperandCount(instruction);
  const Shape inferred = InferShape(instruction);
  if (!Compatible(inferred, instruction.shape)) {
    Invalid(instruction, "gives {}, but is declared as {}", ToString(inferred),
            ToString(instruction.shape));
  }
}

}  // namespace

Shape InferShape(const Instruction& instruction) {
  RequireOperandCount(instruction);
  if (instruction.IsResolvedCollective()) return InferResolved(instruction);
  return instruction.MixesPrecision() ? InferMixedPrecision(instruction)
                                      : RuleOf(instruction.op)(instruction);
}

bool NeedsDeclaredShape(Op op) {
  constexpr std::array kRulesThatReadIt = {InferDeclared,
                                           InferConstant,
                                           InferIota,
                                           InferConvert,
                                           InferBitcastConvert,
                                           InferBitcast,
                                           InferReshape,
                                           InferBroadcast,
                                           InferDynamicReshape,
                                           InferRng,
                                           InferInfeed,
                                           InferAsyncStart,
                                           InferRngBitGenerator,
                                           InferStochasticConvert};
  return std::ranges::count(kRulesThatReadIt, RuleOf(op)) > 0;
}

void RequireUnderstood(const Module& module) {
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (HasOpaqueShapes(*x) && !FollowsItsRule(*x)) {
        Unsupported(x->location,
                    "{} of shape {} is not supported, except to print it with --no-passes: its "
                    "sizes are not known",
                    Name(x->op), ToString(x->shape));
      }
    }
  }
}

void Verify(const Module& module) {
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* instruction : computation->instructions()) {
      VerifyInstruction(*computation, *instruction);
    }
  }
}

}  // namespace hlorun
