// A rule makes the HLO for one kind of op, and returns a value for each of its results.
#pragma once

#include <span>

#include "formats/stablehlo/translator.h"

namespace hlorun::stablehlo {

// The op that is being translated. What is missing or wrong in it fails with status 2.
struct Site {
  Site(Translator& translator, Frame& frame, const Operation& op, const Instruction& origin);

  Instruction* Array(size_t i) const;  // of the operands
  const Shape& Result(size_t i = 0) const;
  // The values of an operand that must be a constant, such as the sizes of a dynamic_iota.
  Dims ConstantOperand(size_t i) const;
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
};

using Rule = Operands (*)(Site&);
struct NamedRule {
  std::string_view name;
  Rule rule;
};

// Fails for an op that has none.
Rule RuleFor(std::string_view dialect, std::string_view name, Location where);

// Each is in the file of its name.
std::span<const NamedRule> ArrayRules();
std::span<const NamedRule> ProductRules();
std::span<const NamedRule> RegionRules();
std::span<const NamedRule> CallRules();
std::span<const NamedRule> DeviceRules();
std::span<const NamedRule> ChloRules();

// The sizes, strides, padding, dilations and reversal that `attributes` has, under any of their
// names.
Window WindowOf(const Dictionary& attributes, const Dims& sizes, Location where);
CompareAttrs ComparisonOf(const Site& s);

}  // namespace hlorun::stablehlo
