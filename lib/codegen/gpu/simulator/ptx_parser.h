// PTX as LLVM and libdevice write it. All names are views of the text.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

namespace hlorun::codegen::gpu::ptx {

// `s32`, `bf16x2`, `pred`.
struct Type {
  enum class Kind : uint8_t { kPredicate, kBits, kUnsigned, kSigned, kFloat, kBFloat };

  Kind kind = Kind::kBits;
  unsigned bits = 0;  // of each lane
  unsigned lanes = 1;

  bool is_float() const { return kind == Kind::kFloat || kind == Kind::kBFloat; }
  bool is_signed() const { return kind == Kind::kSigned; }
};

// A name, a number, or the sum of the two in an address. A float is its bits.
struct Term {
  std::string_view name;
  uint64_t number = 0;
};

// One term, or the several of a vector or of a call's arguments.
using Operand = absl::InlinedVector<Term, 1>;

// `@!%p1 cvt.rn.f32.s32 %r1, %r2;`
struct Instruction {
  std::string_view guard;
  bool negates_guard = false;
  std::string_view opcode;  // whole, with its name, its modifiers and its types
  std::string_view name;
  absl::InlinedVector<std::string_view, 3> modifiers;
  absl::InlinedVector<Type, 2> types;
  absl::InlinedVector<Operand, 4> operands;  // the result first

  bool Has(std::string_view modifier) const;
};

// `.reg .b32 %r<19>` declares registers whose names start with %r. Anything else is memory.
struct Variable {
  std::string_view space, name;
  Type type;
  int64_t count = 1;  // 0 for the shared memory whose size a launch gives
  int64_t alignment = 1;
  std::vector<uint64_t> initializer;

  int64_t bytes() const { return count * type.bits / 8; }
};

struct Label {
  std::string_view name;
  std::vector<std::string_view> targets;  // if it names a table for `brx`, and no place in the code
};

using Statement = std::variant<Instruction, Variable, Label>;

struct Function {
  std::string_view name;
  bool is_kernel = false;
  int64_t block_size = 0;            // that a kernel requires
  std::vector<Variable> parameters;  // a function's result is the first
  std::vector<Statement> body;
};

struct Module {
  std::vector<Variable> variables;
  std::vector<Function> functions;  // that have a body
};

Module Parse(std::string_view text);

}  // namespace hlorun::codegen::gpu::ptx
