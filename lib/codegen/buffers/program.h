// A module ready for a target: routines, the buffers that they work on, and the steps of one run.
#pragma once

#include <functional>
#include <variant>

#include "codegen/executable.h"
#include "codegen/kernel/kernel.h"
#include "ir/module.h"

namespace hlorun::codegen {

struct Buffer {
  enum class Kind : uint8_t { kArena, kArgument, kConstant };

  Kind kind = Kind::kArena;
  Shape shape;                          // of its first value. Later ones are of the same size
  const Instruction* origin = nullptr;  // of its first value
  int64_t place = 0;  // the offset in the arena, or the number of the argument's leaf
  Literal constant;
  int64_t first_use = INT64_MAX, last_use = -1;  // counted in steps

  int64_t bytes() const { return shape.bytes(); }
};

struct Step;
using Steps = std::vector<Step>;

// Steps name buffers by their numbers.
struct Launch {
  const Instruction* fusion;
  int64_t routine;
  Dims buffers;  // by slot
};

struct Copy {
  int64_t from, to;
};

// A side effect, for HostState to carry out, or else a call to a library.
struct External {
  const Instruction* instruction;
  Dims inputs, outputs;
};

struct Repeat {
  const Instruction* loop;
  Steps condition;
  int64_t predicate;
  Steps body;
  Dims outputs;
  std::optional<int64_t> trip_count;  // if it is known now
};

// The selector is a pred, whose true takes the first branch, or else an s32.
struct Choice {
  const Instruction* conditional;
  int64_t selector;
  bool is_by_predicate;
  std::vector<Steps> branches;
  Dims outputs;
};

struct Step {
  std::variant<Launch, Copy, External, Repeat, Choice> form;
};

struct Program {
  std::vector<Routine> routines;
  std::vector<Buffer> buffers;
  Steps steps;
  Dims results;  // the buffer of each leaf
  int64_t arena_bytes = 0;
};

struct ProgramOptions {
  // Fills in the routine for a fused computation. Equal ones are scheduled once.
  std::function<void(Routine&, const Computation&)> schedule;
  int64_t alignment;
  // Without reuse, no value ever overwrites another outside a loop: an oracle for the planner.
  bool reuses_buffers = true;
};

// Calls `visit` on every step, also those inside loops and branches, after the one that holds them.
void ForEachStep(std::span<const Step> steps, const std::function<void(const Step&)>& visit);

// A launch's, a copy's or an external step's. Empty for control flow.
Dims BuffersOf(const Step& step);
// Null for a copy.
const Instruction* InstructionOf(const Step& step);
inline bool IsControl(const Step& step) {
  return std::holds_alternative<Repeat>(step.form) || std::holds_alternative<Choice>(step.form);
}

// The most that any kernel needs.
int64_t ScratchBytes(const Program& program);

std::vector<BufferLife> LivesOf(const Program& program);

// The texts of --emit=kernels and --emit=buffers.
std::string KernelsToString(const Program& program);
std::string BuffersToString(const Program& program);

}  // namespace hlorun::codegen
