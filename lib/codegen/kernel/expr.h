// The values of the kernel IR: a hash-consed graph of pure operations on machine types. Equal
// expressions are one node, and a node that no statement reaches costs nothing. A value has one
// lane or a power of two of them, and a one-lane operand stands for all lanes.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <concepts>
#include <deque>
#include <string_view>

#include "ir/values/dims.h"

namespace hlorun::codegen {

// A machine type. kIndex is an integer that never overflows, and whose range is tracked.
// clang-format off
enum class Rep : uint8_t {
  kBool, kS8, kS16, kS32, kS64, kU8, kU16, kU32, kU64, kF16, kF32, kF64, kIndex,
};
// clang-format on

constexpr bool IsFloat(Rep rep) { return rep >= Rep::kF16 && rep <= Rep::kF64; }
constexpr bool IsSigned(Rep rep) {
  return (rep >= Rep::kS8 && rep <= Rep::kS64) || rep == Rep::kIndex;
}
int BitWidth(Rep rep);
inline int64_t ByteWidth(Rep rep) { return CeilDiv(BitWidth(rep), 8); }
Rep IntegerRep(int bits, bool is_signed);
std::string_view Name(Rep rep);

enum class Code : uint8_t {
  kConstant,
  kVariable,  // bound by a statement, or replaced by a Substitution
  kArray,     // see Pool::Array
  kLane,      // 0, 1, 2, ...
  kSum,       // of indices, each times a coefficient, and a constant
  kFloorDiv,  // by a positive constant
  kMod,       // the same
  kLoad,      // operands: array, index, and maybe a moment
  kShuffle,
  kVector,  // an operand for each lane
  kAnyLane,
  kAddPairProducts,  // a and b each hold two s16 in an s32: a.low * b.low + a.high * b.high + c
  kAddByteProducts,  // the same with the four u8 of a and the four s8 of b
  kAddBF16Products,  // the f32 fma(a.low, b.low, fma(a.high, b.high, c)), with denormals flushed
  kDivideByShared,   // a / b on a GPU. The third operand is 1 / b, which many quotients share
  kRoundToBF16,      // on a GPU: the u16 bits of the nearest bf16. All NaNs become one
  kScale,            // the f32 a * 2^b, rounded once, for a near 1 and an s32 b within 250 of 0
  kCall,             // a function of the C library, by its name for doubles
  // clang-format off
  kAdd, kSubtract, kMultiply, kDivide, kRemainder, kMultiplyHigh, kMultiplyAdd, kMin, kMax,
  kFusedMultiplyAdd,
  kNegate, kAbs, kCopySign, kSqrt, kFloor, kCeil, kRound, kRoundEven,
  kAnd, kOr, kXor, kShiftLeft, kShiftRight, kLeadingZeros, kPopcount,
  kEqual, kLess, kLessEqual, kSelect, kConvert, kBitcast,
  // clang-format on
};

// Both ends are included.
struct Range {
  static constexpr int64_t kLimit = int64_t{1} << 62;

  int64_t min = -kLimit;
  int64_t max = kLimit;

  bool Within(int64_t low, int64_t high) const { return min >= low && max <= high; }
};

struct Node;
class Pool;

// The comparison operators build nodes, but for == and !=, which ask whether two are the same node.
class Expr {
 public:
  Expr() = default;
  explicit Expr(const Node* node) : node_(node) {}

  const Node* operator->() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Expr&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Expr x) {
    return Hash::combine(std::move(hash), x.node_);
  }

 private:
  const Node* node_ = nullptr;
};

using Exprs = absl::InlinedVector<Expr, 3>;

struct Node {
  Code code;
  Rep rep;
  Exprs operands;
  Dims immediates;  // read by the accessors below
  int64_t lanes = 1;
  std::string_view name;  // of a call or a variable
  Range range;            // of an index

  // Filled in by the pool.
  Pool* pool = nullptr;
  int64_t id = 0;
  uint64_t variable_bits = 0;  // a Bloom filter of the variables below this node

  bool Is(Code other) const { return code == other; }
  bool IsConstant(int64_t value) const { return Is(Code::kConstant) && bits() == value; }

  // Of a constant.
  int64_t bits() const { return immediates[0]; }
  // Of an array.
  int64_t slot() const { return immediates[0]; }
  int64_t element_count() const { return immediates[1]; }
  int64_t byte_offset() const { return immediates[2]; }
  // Of a sum.
  int64_t coefficient(size_t operand) const { return immediates[operand]; }
  int64_t constant_term() const { return immediates.back(); }
  // Of a quotient or a remainder.
  int64_t divisor() const { return immediates[0]; }
  // Of a load: whether its index is promised to be.
  bool is_in_range() const { return !immediates.empty(); }
  bool has_moment() const { return operands.size() > 2; }
  // Of a shuffle: for each lane, which lane of the operands it takes.
  const Dims& picks() const { return immediates; }
};

class Pool {
 public:
  static constexpr int64_t kScratchSlot = -1;

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  Expr Intern(Node node);
  Expr Bits(Rep rep, uint64_t bits);
  Expr Number(Rep rep, double value);
  Expr Index(int64_t value) { return Bits(Rep::kIndex, value); }
  Expr Bool(bool value) { return Bits(Rep::kBool, value ? 1 : 0); }
  Expr Lane(int64_t lanes);
  // Always a new one.
  Expr Variable(std::string_view name, Rep rep, int64_t lanes = 1, Range range = {});
  // The kernel's buffer number `slot`, or a part of its thread's scratch memory.
  Expr Array(Rep rep, int64_t slot, int64_t size, int64_t byte_offset = 0);

  // A GPU has instructions for some things that are otherwise spelled out in simpler ones.
  bool is_for_gpu = false;

 private:
  struct ByContents {
    size_t operator()(const Node* node) const;
    bool operator()(const Node* a, const Node* b) const;
  };

  std::deque<Node> nodes_;
  absl::flat_hash_set<const Node*, ByContents, ByContents> interned_;
};

// Every way to make a node goes through here, which simplifies it.
Expr Make(Code code, Rep rep, Exprs operands, Dims immediates = {}, std::string_view name = {});
inline Expr Make(Code code, const Exprs& operands) {
  return Make(code, operands[0]->rep, operands);
}

template <typename T>
concept Operand = std::same_as<T, Expr> || std::is_arithmetic_v<T>;

// `value` in the type of `x`.
template <Operand T>
Expr Like(Expr x, T value) {
  if constexpr (std::same_as<T, Expr>) {
    return value;
  } else if (IsFloat(x->rep)) {
    return x->pool->Number(x->rep, static_cast<double>(value));
  } else {
    return x->pool->Bits(x->rep, static_cast<uint64_t>(static_cast<int64_t>(value)));
  }
}

// Integers wrap. The caller rules out division by zero, its overflow, and oversized shifts.
Expr operator+(Expr a, Operand auto b) { return Make(Code::kAdd, {a, Like(a, b)}); }
Expr operator-(Expr a, Operand auto b) { return Make(Code::kSubtract, {a, Like(a, b)}); }
Expr operator*(Expr a, Operand auto b) { return Make(Code::kMultiply, {a, Like(a, b)}); }
Expr operator/(Expr a, Operand auto b) { return Make(Code::kDivide, {a, Like(a, b)}); }
Expr operator&(Expr a, Operand auto b) { return Make(Code::kAnd, {a, Like(a, b)}); }
Expr operator|(Expr a, Operand auto b) { return Make(Code::kOr, {a, Like(a, b)}); }
Expr operator^(Expr a, Operand auto b) { return Make(Code::kXor, {a, Like(a, b)}); }
Expr operator<<(Expr a, Operand auto b) { return Make(Code::kShiftLeft, {a, Like(a, b)}); }
Expr operator>>(Expr a, Operand auto b) { return Make(Code::kShiftRight, {a, Like(a, b)}); }
Expr operator<(Expr a, Operand auto b) { return Make(Code::kLess, Rep::kBool, {a, Like(a, b)}); }
Expr operator>(Expr a, Operand auto b) { return Like(a, b) < a; }
Expr operator<=(Expr a, Operand auto b) {
  return Make(Code::kLessEqual, Rep::kBool, {a, Like(a, b)});
}
Expr operator>=(Expr a, Operand auto b) { return Like(a, b) <= a; }
Expr Equal(Expr a, Operand auto b) { return Make(Code::kEqual, Rep::kBool, {a, Like(a, b)}); }
// Of floats, NaN wins, and -0 is below +0.
Expr Min(Expr a, Operand auto b) { return Make(Code::kMin, {a, Like(a, b)}); }
Expr Max(Expr a, Operand auto b) { return Make(Code::kMax, {a, Like(a, b)}); }
Expr Clamp(Expr x, Operand auto low, Operand auto high) { return Min(Max(x, low), high); }
// Rounded once or twice, whichever is faster on the target.
Expr MultiplyAdd(Expr a, Operand auto b, Operand auto c) {
  return Make(Code::kMultiplyAdd, {a, Like(a, b), Like(a, c)});
}
Expr Select(Expr condition, Expr if_true, Operand auto if_false) {
  return Make(Code::kSelect, if_true->rep, {condition, if_true, Like(if_true, if_false)});
}
inline Expr operator-(Expr x) { return Make(Code::kNegate, {x}); }
inline Expr operator~(Expr x) { return x ^ -1; }
inline Expr Abs(Expr x) { return Make(Code::kAbs, {x}); }
inline Expr Sqrt(Expr x) { return Make(Code::kSqrt, {x}); }
inline Expr CopySign(Expr magnitude, Expr sign) { return Make(Code::kCopySign, {magnitude, sign}); }
inline Expr IsNan(Expr x) { return ~Equal(x, x); }
// A float that an integer cannot hold gives an arbitrary one.
inline Expr Convert(Expr x, Rep rep) { return Make(Code::kConvert, rep, {x}); }
// To a wider type, it joins neighbouring lanes.
inline Expr Bitcast(Expr x, Rep rep) { return Make(Code::kBitcast, rep, {x}); }
inline Expr Call(std::string_view name, const Exprs& arguments) {
  return Make(Code::kCall, arguments[0]->rep, arguments, {}, name);
}

// Any index is safe: one outside the array gives an arbitrary value, for a Select to discard. An
// array that the kernel itself writes needs a `moment`, from KernelBuilder::Now, for the load to
// come after.
inline Expr Load(Expr array, Expr index, Expr moment = {}) {
  return Make(Code::kLoad, array->rep, moment ? Exprs{array, index, moment} : Exprs{array, index});
}
// The same, with the promise that the first lane's index is in range.
inline Expr LoadAfter(Expr moment, Expr array, Expr index) {
  return Make(Code::kLoad, array->rep, {array, index, moment}, {1});
}

inline Expr Shuffle(const Exprs& vectors, Dims picks) {
  return Make(Code::kShuffle, vectors[0]->rep, vectors, std::move(picks));
}
inline Expr Spread(Expr x, int64_t lanes) {
  return x->lanes == lanes ? x : Shuffle({x}, Dims(lanes));
}
inline Expr Vector(const Exprs& scalars) { return Make(Code::kVector, scalars); }
inline Expr AnyLane(Expr x) { return x->lanes == 1 ? x : Make(Code::kAnyLane, {x}); }

// Calls `visit` on each node for which `is_pending` holds, operands first. `visit` must make it
// false. Where `looks_inside` is false, the operands are left to `visit`.
void VisitPending(Expr root, absl::FunctionRef<bool(Expr)> is_pending,
                  absl::FunctionRef<bool(Expr)> looks_inside, absl::FunctionRef<void(Expr)> visit);
// Everything that `roots` are made of, operands first.
std::vector<Expr> NodesOf(const Exprs& roots);
bool DependsOn(Expr x, Expr variable);
// `roots`, rebuilt with what `transform` makes of each node once its operands have been rebuilt.
Exprs Transformed(Exprs roots, absl::FunctionRef<Expr(Expr)> transform);

// Replaces variables, or other nodes that have a variable in them, and simplifies what results.
class Substitution {
 public:
  [[nodiscard]] Substitution With(const Exprs& from, const Exprs& to) const;
  [[nodiscard]] Substitution With(Expr from, Expr to) const { return With(Exprs{from}, Exprs{to}); }
  Expr operator()(Expr x);
  Exprs operator()(Exprs list);

 private:
  Exprs from_, to_;
  absl::flat_hash_map<Expr, Expr> replaced_;  // also what has been rebuilt so far
  uint64_t variable_bits_ = 0;
};

}  // namespace hlorun::codegen
