#include "ir/op.h"

#include <absl/container/flat_hash_map.h>

#include <array>

namespace hlorun {
namespace {

constexpr int kAny = OpInfo::kAny;

constexpr std::array kOps = {
#define HLO_OP(enumerator, name, operands, attributes, shape_rule, traits) \
  OpInfo{name, operands, traits},
#include "ir/ops.def"
#undef HLO_OP
};

}  // namespace

std::span<const OpInfo> AllOps() { return kOps; }

std::optional<Op> OpNamed(std::string_view name) {
  static const auto kByName = [] {
    absl::flat_hash_map<std::string_view, Op, std::hash<std::string_view>> ops;
    for (size_t i = 0; i < kOps.size(); ++i) {
      if (!Has(static_cast<Op>(i), kOurs)) ops.emplace(kOps[i].name, static_cast<Op>(i));
    }
    ops.emplace("dot-general", Op::kDot);
    return ops;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? std::nullopt : std::optional(found->second);
}

bool TakesType(Op elementwise_op, Type type) {
  if (!IsArrayType(type)) return false;
  return Has(elementwise_op, IsInteger(type)   ? kOnIntegers
                             : IsFloat(type)   ? kOnFloats
                             : IsComplex(type) ? kOnComplex
                                               : kOnPred);
}

std::span<const std::string_view> ComputationAttributes(Op op) {
  using Names = std::array<std::string_view, 2>;
  static constexpr Names kSingle = {"to_apply", "calls"};
  static constexpr Names kLoop = {"condition", "body"};
  static constexpr Names kBranches = {"true_computation", "false_computation"};
  static constexpr Names kSelectAndScatter = {"select", "scatter"};
  if (Has(op, kApplies)) return std::span(kSingle).first(1);
  if (Has(op, kCalls)) return std::span(kSingle).last(1);
  if (op == Op::kWhile) return kLoop;
  if (op == Op::kConditional) return kBranches;
  if (op == Op::kSelectAndScatter) return kSelectAndScatter;
  return {};
}

}  // namespace hlorun
