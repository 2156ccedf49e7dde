// The buffers of a compiled module, and the steps of one run. It is the same for every target.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <variant>

#include "ir/module.h"
#include "support/ids.h"

namespace hlorun {

enum class BufferId : int32_t {};
enum class RoutineId : int32_t {};  // of the kernels that a fusion compiles to
using BufferIds = absl::InlinedVector<BufferId, 8>;

struct Buffer {
  enum class Kind : uint8_t {
    kArena,     // a temporary
    kArgument,  // never written
    kDonated,   // an argument that is written in place, and ends as a result
    kResult,    // it has memory of its own, which the caller gets
    kConstant,
  };

  Kind kind = Kind::kArena;
  Shape shape;                          // of its first value. Later ones are of the same size
  const Instruction* origin = nullptr;  // of its first value
  int64_t argument = 0;                 // the number of its leaf
  int64_t offset = 0;                   // in the arena
  Literal constant;
  int64_t first_use = INT64_MAX, last_use = -1;  // counted in steps

  int64_t bytes() const { return shape.bytes(); }
};

struct Step;
using Steps = std::vector<Step>;

struct Launch {
  const Instruction* fusion;
  RoutineId routine;
  BufferIds buffers;  // by slot
};

struct Copy {
  BufferId from, to;
};

// A call out of the compiled code: to a library, to a custom call's host function, or to HostState
// for a side effect. It has a buffer for each leaf of its operands and of its result.
struct CallStep {
  const Instruction* instruction;
  BufferIds inputs, outputs;
};

struct WhileStep {
  // An s32 or s64 of the state, and its bounds at the start of a trip.
  struct Counter {
    BufferId buffer;
    int bits;
    int64_t lowest, highest;
  };

  const Instruction* instruction;
  Steps condition;
  BufferId predicate;
  Steps body;
  BufferIds outputs;
  std::optional<int64_t> trip_count;  // if it is known now
  std::optional<Counter> counter;
};

// The selector is a pred, whose true takes the first branch, or else an s32.
struct ConditionalStep {
  const Instruction* instruction;
  BufferId selector;
  bool is_by_predicate;
  std::vector<Steps> branches;
  BufferIds outputs;
};

struct Step {
  std::variant<Launch, Copy, CallStep, WhileStep, ConditionalStep> form;
};

struct Plan {
  IdVector<BufferId, Buffer> buffers;
  Steps steps;
  BufferIds results;  // of each leaf
  int64_t arena_bytes = 0;

  // In the order of their buffers.
  std::vector<Literal> Constants() const;
  // Of what a run allocates: the arena, and each result.
  Dims AllocationSizes() const;
};

// Calls `visit` on every step, also those inside loops and branches, after the one that holds them.
void ForEachStep(std::span<const Step> steps, const std::function<void(const Step&)>& visit);
// A launch's, a copy's or an external step's. Empty for control flow.
BufferIds BuffersOf(const Step& step);
// Null for a copy.
const Instruction* InstructionOf(const Step& step);
inline bool IsControl(const Step& step) {
  return std::holds_alternative<WhileStep>(step.form) ||
         std::holds_alternative<ConditionalStep>(step.form);
}

inline std::string NameOf(BufferId id) { return fmt::format("b{}", static_cast<int>(id)); }
inline std::string NameOf(RoutineId id) { return fmt::format("routine{}", static_cast<int>(id)); }

// The text of --emit=buffers.
std::string ToString(const Plan& plan);

}  // namespace hlorun
