#include "harness/inputs/generated.h"

#include <cmath>

#include "harness/inputs/input_domains.h"
#include "harness/inputs/mersenne_twister.h"
#include "harness/inputs/model_roles.h"
#include "ir/on_devices.h"
#include "ir/rewrite.h"
#include "ir/values/parts.h"
#include "passes/support_check.h"

namespace hlorun {
namespace {

// The standard library's distributions are not the same everywhere, so none is used.
using Random = MersenneTwister;

// `part_of` takes a number from [0, 1), and whether it is for an imaginary part.
void FillParts(Literal& array, Random& random, const auto& part_of) {
  std::array<double, Random::kWords> parts = {};
  const bool is_complex = IsComplex(array.type());
  for (int64_t first = 0, count = PartCount(array); first < count;) {
    const std::span<const uint64_t> numbers = random.Take(count - first);
    for (size_t i = 0; i < numbers.size(); ++i) {
      parts[i] = part_of(static_cast<double>(numbers[i] >> 11) * 0x1p-53,
                         is_complex && (first + i) % 2 == 1);
    }
    WriteParts(array, first, {parts.data(), numbers.size()});
    first += std::ssize(numbers);
  }
}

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
  FillParts(array, random,
            [=](double unit, bool) { return is_positive ? 0.5 + unit : (2 * unit - 1) * scale; });
}

// Weights keep the size of the signal, so that the last layer still shows what the first one did.
void FillAsModel(Literal& array, Domain domain, const ModelRole& role, Random& random) {
  const Type type = array.type();
  domain.is_positive = role.is_positive;
  if (!IsInexact(type)) return FillIntegers(array, domain, random);
  const auto gain = static_cast<double>(role.attenuation);
  const bool is_near_one =
      role.is_scale || role.is_positive || !FormatOf(PartType(type)).has_sign();
  const double radius = is_near_one       ? 0.25
                        : role.fan_in > 1 ? std::sqrt(3 * gain / static_cast<double>(role.fan_in))
                        : role.is_offset  ? 0.0625
                                          : 1;
  FillParts(array, random, [=](double unit, bool is_imaginary) {
    return (2 * unit - 1) * radius + (is_near_one && !is_imaginary ? 1 : 0);
  });
}

// Every exponent of the normal numbers is as likely as any other.
void SpreadOverExponents(Literal& array, const Domain& domain, Random& random) {
  const FloatFormat& format = FormatOf(PartType(array.type()));
  const uint64_t least = uint64_t{1} << format.mantissa_bits;
  const auto draw = [&] {
    const uint64_t sign =
        format.has_sign() && !domain.is_positive && random() % 2 == 1 ? format.sign_bit() : 0;
    return sign | (least + random() % (format.max_finite_bits() - least + 1));
  };
  for (int64_t i = 0, size = array.size(); i < size; ++i)
    array.Set(i, {draw(), IsComplex(array.type()) ? draw() : 0});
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
                 InputMode mode = InputMode::kNormal, std::span<const ModelRole> roles = {}) {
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
    } else if (mode == InputMode::kModel) {
      FillAsModel(leaf, domain, roles[i - 1], random);
    } else if (mode == InputMode::kWide && IsInexact(leaf.type())) {
      SpreadOverExponents(leaf, domain, random);
    } else {
      (IsInexact(leaf.type()) ? FillFloats : FillIntegers)(leaf, domain, random);
      if (mode == InputMode::kEdge) MixInEdges(leaf, random);
    }
  }
  return value;
}

}  // namespace

std::vector<Literal> TurnConstantsIntoParameters(Module& module) {
  InlineEvery(Op::kCall, module);
  std::vector<Literal> values;
  const int64_t first = std::ssize(module.entry->parameters());
  Rewrite(*module.entry, [&](Builder& b, Instruction& x) -> Instruction* {
    if (!x.IsLiteral() || !x.shape.is_array()) return nullptr;
    values.push_back(x.literal());
    return b.Parameter(first + std::ssize(values) - 1, x.shape);
  });
  return values;
}

std::vector<Literal> GenerateArguments(const Module& module, uint64_t seed, InputMode mode) {
  const std::unique_ptr<Module> of_device =
      module.config.is_stacked && module.entry->root->Is(Op::kOnDevices)
          ? DeviceProgramOf(*module.entry->root)
          : nullptr;
  const Module& uses = of_device ? *of_device : module;
  const std::vector<std::vector<Domain>> domains = InputDomains(uses);
  const auto roles = mode == InputMode::kModel
                         ? ModelRoles(uses)
                         : std::vector<std::vector<ModelRole>>(domains.size());
  Random random(seed);
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module.entry->parameters()) {
    RequireRunnable(*parameter);
    arguments.push_back(Generate(parameter->shape, domains[arguments.size()], random, mode,
                                 roles[arguments.size()]));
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
