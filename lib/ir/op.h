#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ir/values/type.h"

namespace hlorun {

enum class Op : uint8_t {
#define HLO_OP(enumerator, ...) enumerator,
#include "ir/ops.def"
#undef HLO_OP
};

// Passes ask for traits instead of listing opcodes. A trait may imply others.
enum Trait : uint32_t {
  kNoTraits = 0,
  // The element types that an elementwise op takes.
  kOnPred = 1 << 0,
  kOnIntegers = 1 << 1,
  kOnFloats = 1 << 2,
  kOnComplex = 1 << 3,
  kOnInexact = kOnFloats | kOnComplex,
  kOnNumbers = kOnIntegers | kOnInexact,
  kOnAll = kOnPred | kOnNumbers,

  kElemental = 1 << 4,                 // each result element follows from a few operand elements
  kElementwise = 1 << 5 | kElemental,  // ...at the same index
  kView = 1 << 6 | kElemental,         // ...being one of them, at an index known statically
  kCommutative = 1 << 7,
  kCostly = 1 << 8,       // worth storing rather than computing twice
  kApproximate = 1 << 9,  // on floats, the result may differ between backends by rounding
  kMath = kElementwise | kCostly | kApproximate,
  kReduces = 1 << 10 | kApproximate,  // each result element combines many operand elements
  kUpdatesInPlace = 1 << 11,          // the result is an operand with some elements changed
  kAliases = 1 << 12,                 // computes nothing: only regroups or orders values
  kSideEffect = 1 << 13,
  kCollective = 1 << 14,
  kApplies = 1 << 15,  // takes `to_apply=`
  kCalls = 1 << 16,    // takes `calls=`
  kOurs = 1 << 17,     // XLA has no such op, so text has it as a custom call
};

struct OpInfo {
  static constexpr int kAny = -1;

  std::string_view name;
  int operand_count;
  uint32_t traits;
};

std::span<const OpInfo> AllOps();
inline const OpInfo& Info(Op op) { return AllOps()[static_cast<size_t>(op)]; }
inline std::string_view Name(Op op) { return Info(op).name; }
inline bool Has(Op op, Trait trait) { return (Info(op).traits & trait) == trait; }
std::optional<Op> OpNamed(std::string_view name);
bool TakesType(Op elementwise_op, Type type);

// The attributes that name an op's computations, in the order of Instruction::called. A conditional
// and a custom call may list theirs instead.
std::span<const std::string_view> ComputationAttributes(Op op);
inline constexpr int kLoopCondition = 0, kLoopBody = 1;

}  // namespace hlorun
