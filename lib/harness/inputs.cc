#include "harness/inputs.h"

#include <cmath>
#include <random>

#include "harness/dynamic_shapes.h"
#include "harness/input_domains.h"
#include "ir/literal_file.h"
#include "ir/literal_text.h"
#include "passes/support_check.h"

namespace hlorun {
namespace {

// The standard fixes this engine's numbers, but not those of its distributions.
using Random = std::mt19937_64;

double UnitInterval(Random& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

void FillIntegers(Literal& array, const Domain& domain, Random& random) {
  constexpr int64_t kUsualLimit = 100;
  const Type type = array.type();
  const auto high = static_cast<int64_t>(
      std::min<uint64_t>(MaxInteger(type), domain.largest_index.value_or(kUsualLimit)));
  const int64_t low = domain.is_positive     ? std::min<int64_t>(1, high)
                      : domain.largest_index ? 0
                                             : std::max(MinInteger(type), -kUsualLimit);
  for (int64_t i = 0, size = array.size(); i < size; ++i)
    array.Set(i, {low + random() % (high - low + 1)});
}

void FillFloats(Literal& array, const Domain& domain, Random& random) {
  const Type type = array.type();
  const bool is_positive = domain.is_positive || type == Type::kF8E8M0FNU;
  const double scale = domain.fan_in > 3 ? std::sqrt(3 / static_cast<double>(domain.fan_in)) : 1;
  const auto draw = [&] {
    return is_positive ? 0.5 + UnitInterval(random) : (2 * UnitInterval(random) - 1) * scale;
  };
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    const double real = draw();
    array.Set(i, MakeScalar(type, {real, IsComplex(type) ? draw() : 0}));
  }
}

Literal Generate(const Shape& shape, std::span<const Domain> domains, Random& random) {
  Literal value(shape);
  for (size_t i = 0; Literal& leaf : value.Leaves()) {
    const Domain& domain = domains[i++];
    if (!leaf.shape().is_array()) continue;
    if (domain.only_value) {
      for (int64_t at = 0; at < leaf.size(); ++at) leaf.Set(at, *domain.only_value);
    } else {
      (IsInexact(leaf.type()) ? FillFloats : FillIntegers)(leaf, domain, random);
    }
  }
  return value;
}

}  // namespace

std::vector<Literal> ReadValues(const std::vector<std::string>& texts, std::string_view flag,
                                const Shape& expected) {
  std::vector<Type> types;
  for (const Shape* leaf : expected.Leaves()) {
    if (leaf->is_array()) types.push_back(leaf->type);
  }
  std::vector<Literal> values;
  std::span<const Type> types_left = types;
  for (const std::string& text : texts) {
    for (const Literal& value : text.starts_with('@') ? ReadLiterals(text.substr(1), types_left)
                                                      : ParseLiterals({std::string(flag), text})) {
      values.push_back(value);
      types_left =
          types_left.subspan(std::min<size_t>(value.shape().LeafCount(), types_left.size()));
    }
  }
  return values;
}

std::vector<Literal> ReadArguments(const Module& module, const std::vector<std::string>& texts) {
  Shape all;
  for (const Instruction* parameter : module.entry->parameters())
    all.elements.push_back(parameter->shape);
  const std::vector<Literal> values = ReadValues(texts, "--input", all);
  std::span<const Literal> left = values;
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module.entry->parameters()) {
    const bool is_whole = !left.empty() && left[0].shape().is_tuple();
    if (std::ssize(left) < (is_whole ? 1 : parameter->shape.LeafCount())) {
      BadInput(parameter->location,
               "no input is given for parameter {} ({}, {}); the module has {} parameters",
               arguments.size(), parameter->name, ToString(parameter->shape), all.elements.size());
    }
    arguments.push_back(is_whole ? std::exchange(left, left.subspan(1))[0]
                                 : Literal::FromLeaves(parameter->shape, left));
    if (!FitsShape(arguments.back().shape(), parameter->shape)) {
      BadInput(parameter->location, "parameter {} ({}) is {}, but its input is {}",
               arguments.size() - 1, parameter->name, ToString(parameter->shape),
               ToString(arguments.back().shape()));
    }
  }
  if (!left.empty()) {
    BadInput({}, "the module has {} parameters, which leaves {} of the {} inputs unused",
             arguments.size(), left.size(), values.size());
  }
  return arguments;
}

std::vector<Literal> GenerateArguments(const Module& module, uint64_t seed) {
  const std::vector<std::vector<Domain>> domains = InputDomains(module);
  Random random(seed);
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module.entry->parameters()) {
    RequireRunnable(*parameter);
    arguments.push_back(Generate(parameter->shape, domains[arguments.size()], random));
  }
  return arguments;
}

void FillElidedConstants(Module& module, uint64_t seed) {
  Random random(seed);
  for (const Computation* computation : module.Computations()) {
    for (Instruction* x : computation->instructions()) {
      if (!x->Is(Op::kConstant) || x->IsLiteral()) continue;
      x->attributes =
          ConstantAttrs{Generate(x->shape, std::vector<Domain>(x->shape.LeafCount()), random)};
    }
  }
}

}  // namespace hlorun
