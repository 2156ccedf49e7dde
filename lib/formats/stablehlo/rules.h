// A rule makes the HLO for one kind of op, and returns a value for each of its results.
#pragma once

#include <span>

#include "formats/stablehlo/translator.h"

namespace hlorun::stablehlo {

// The op that is being translated. What is missing or wrong in it fails with status 2.
struct Site {
  Site(Translator& translator, Frame& frame, const Operation& op, const Instruction& origin);

  Instruction* Array(size_t i) const;                  // of the operands
  const Quantization* QuantizationOf(size_t i) const;  // likewise; null if it is not quantized
  // Fails with status 3 if its sizes are not known.
  const Shape& Result(size_t i = 0) const;
  Type ResultType(size_t i = 0) const;
  // The values of an operand that must follow from constants and sizes, such as a dynamic_pad's
  // padding.
  Dims ConstantOperand(size_t i) const;
  // Gives a result whose sizes are not known those in an operand.
  Site& Sizing(size_t operand, size_t result = 0);
  Site& KeepingOperands(size_t count);
  // Converts an operand to the type of an argument of the region that combines its elements.
  void Promote(size_t operand, size_t argument, size_t region = 0);
  const Region& RegionAt(size_t i) const;
  Computation* Body(size_t i = 0) const;

  template <Enum E>
  E Choice(const Attribute& attribute) const {
    const std::optional<E> value = SpelledAs<E>(attribute.Keyword());
    if (!value) RefuseKeyword(attribute);
    return *value;
  }
  [[noreturn]] void RefuseKeyword(const Attribute& attribute) const;

  // One instruction of the operands, as they are now, and its results.
  Operands Make(Op made, Attributes made_attributes = NoAttrs(),
                std::initializer_list<Computation*> called = {});
  // HLO has a tuple where MLIR has several results, or none.
  Operands ResultsOf(Instruction* x);

  Translator& translator;
  Frame& frame;
  const Operation& op;
  const Dictionary& attributes;
  std::string_view name;  // the op's, unless its rule has passed it on to another
  Builder b;
  Operands operands;
  std::vector<Shape> result_shapes;  // the op's, until a rule knows better
};

using Rule = Operands (*)(Site&);
struct NamedRule {
  std::string_view name;
  Rule rule;
};

// Fails for an op that has none.
Rule RuleFor(std::string_view dialect, std::string_view name, Location where);
bool IsKnownOp(std::string_view name);
// Most ops are HLO's, with '_' for '-'.
std::optional<Op> OpLike(std::string_view name);
inline Operands Unchanged(Site& s) { return s.operands; }

// Each is in the file of its name.
std::span<const NamedRule> ArrayRules();
std::span<const NamedRule> ProductRules();
std::span<const NamedRule> RegionRules();
std::span<const NamedRule> CallRules();
std::span<const NamedRule> DeviceRules();
std::span<const NamedRule> ChloRules();
std::span<const NamedRule> SizeRules();
std::span<const NamedRule> CheckRules();

// The sizes, strides, padding, dilations and reversal that `attributes` has, under any of their
// names.
Window WindowOf(const Dictionary& attributes, const Dims& sizes, Location where);
CompareAttrs ComparisonOf(const Site& s);
RngBitGeneratorAttrs GeneratorOf(const Site& s);
// As NumPy does.
Dims BroadcastTogether(Dims sizes, Dims others);

}  // namespace hlorun::stablehlo
