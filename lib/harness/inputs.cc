#include "harness/inputs.h"

#include <cmath>
#include <random>

#include "formats/arrays/literal_file.h"
#include "formats/arrays/literal_parser.h"
#include "harness/dynamic_shapes.h"
#include "harness/input_domains.h"
#include "ir/printing/literal_printer.h"
#include "ir/rewrite.h"
#include "passes/pipeline.h"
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
  const bool is_positive = domain.is_positive || !FormatOf(PartType(type)).has_sign();
  const double scale = domain.fan_in > 3 ? std::sqrt(3 / static_cast<double>(domain.fan_in)) : 1;
  const auto draw = [&] {
    return is_positive ? 0.5 + UnitInterval(random) : (2 * UnitInterval(random) - 1) * scale;
  };
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    const double real = draw();
    array.Set(i, MakeScalar(type, {real, IsComplex(type) ? draw() : 0}));
  }
}

// NumPy's formats have no tuples or tokens, so a golden may be just the arrays of the result.
Literal AssembleGolden(const std::vector<Literal>& values, const Shape& result) {
  const std::vector<const Shape*> shapes = result.Leaves();
  const bool are_arrays =
      std::ranges::all_of(values, [](const Literal& value) { return value.shape().is_array(); });
  if (!are_arrays || std::ranges::count_if(shapes, &Shape::is_array) != std::ssize(values))
    return Literal::TupleUnlessSingle(values);
  std::vector<Literal> leaves;
  for (auto next = values.begin(); const Shape* shape : shapes)
    leaves.push_back(shape->is_array() ? *next++ : Literal(*shape));
  return Literal::FromLeaves(result, leaves);
}

// What the infeeds ask for, if each runs once.
Shape InfeedShape(const Module& module) {
  Shape all;
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->Is(Op::kInfeed)) all.elements.push_back(x->shape);
    }
  }
  return all;
}

// Overwrites about a quarter of the elements.
void MixInEdges(Literal& array, Random& random) {
  const Type type = array.type(), part = PartType(type);
  std::vector<uint64_t> edges;
  if (IsInexact(type)) {
    const FloatFormat& format = FormatOf(part);
    for (const double value :
         std::initializer_list<double>{NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, -1})
      edges.push_back(EncodeFloat(part, value));
    edges.insert(edges.end(), {1, format.max_finite_bits(),
                               EncodeFloat(part, -DecodeFloat(part, format.max_finite_bits()))});
  } else {
    edges = {static_cast<uint64_t>(MinInteger(type)), MaxInteger(type), 0,
             static_cast<uint64_t>(WrapInteger(type, -1))};
  }
  const auto edge = [&] { return edges[random() % edges.size()]; };
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    if (random() % 4 == 0) array.Set(i, {edge(), IsComplex(type) ? edge() : 0});
  }
}

Literal Generate(const Shape& shape, std::span<const Domain> domains, Random& random,
                 InputMode mode = InputMode::kNormal) {
  Literal value(shape);
  for (size_t i = 0; Literal& leaf : value.Leaves()) {
    const Domain& domain = domains[i++];
    if (!leaf.shape().is_array()) continue;
    if (domain.only_value) {
      for (int64_t at = 0; at < leaf.size(); ++at) leaf.Set(at, *domain.only_value);
    } else if (mode == InputMode::kZeros || mode == InputMode::kIota) {
      for (int64_t at = 0; at < leaf.size(); ++at)
        leaf.Set(at,
                 MakeScalar(leaf.type(), mode == InputMode::kIota ? static_cast<double>(at) : 0));
    } else {
      (IsInexact(leaf.type()) ? FillFloats : FillIntegers)(leaf, domain, random);
      if (mode == InputMode::kEdge) MixInEdges(leaf, random);
    }
  }
  return value;
}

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

}  // namespace

std::vector<Literal> ReadInfeed(const Module& module, const std::vector<std::string>& texts) {
  return Literal::LeavesOf(ReadValues(texts, "--infeed", InfeedShape(module)));
}

Literal ReadGolden(const Module& module, const std::vector<std::string>& texts) {
  const Shape& result = module.entry->root->shape;
  return AssembleGolden(ReadValues(texts, "--expected", result), result);
}

std::vector<Literal> TurnConstantsIntoParameters(Module& module) {
  RunPasses(PassesNamed({"call-inliner"}), module);
  std::vector<Literal> values;
  const int64_t first = std::ssize(module.entry->parameters());
  Rewrite(*module.entry, [&](Builder& b, Instruction& x) -> Instruction* {
    if (!x.IsLiteral() || !x.shape.is_array()) return nullptr;
    values.push_back(x.literal());
    return b.Parameter(first + std::ssize(values) - 1, x.shape);
  });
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
                                 : Literal::TakeLeaves(parameter->shape, left));
    if (!FitsShape(arguments.back().shape(), parameter->shape)) {
      BadInput(parameter->location, "parameter {} ({}) is {}, but its input is {}",
               arguments.size() - 1, parameter->name, ToString(parameter->shape),
               ToString(arguments.back().shape()));
    }
  }
  if (!left.empty()) {
    const std::string last =
        arguments.empty()
            ? ""
            : fmt::format(" (the last, {}, is {})", module.entry->parameters().back()->name,
                          ToString(all.elements.back()));
    BadInput(
        {}, "the module has {} parameters{}, which leaves {} of the {} inputs unused, from a {} on",
        arguments.size(), last, left.size(), values.size(), ToString(left[0].shape()));
  }
  return arguments;
}

std::vector<Literal> GenerateArguments(const Module& module, uint64_t seed, InputMode mode) {
  const std::vector<std::vector<Domain>> domains = InputDomains(module);
  Random random(seed);
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module.entry->parameters()) {
    RequireRunnable(*parameter);
    arguments.push_back(Generate(parameter->shape, domains[arguments.size()], random, mode));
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
