#include "codegen/kernel/expr.h"

#include <array>
#include <bit>

#include "codegen/kernel/index.h"
#include "support/error.h"

namespace hlorun::codegen {
namespace {

struct RepRow {
  std::string_view name;
  int bits;
};

// In the order of Rep.
// clang-format off
constexpr auto kReps = std::to_array<RepRow>({
    {"bool", 1}, {"s8", 8}, {"s16", 16}, {"s32", 32}, {"s64", 64},
    {"u8", 8}, {"u16", 16}, {"u32", 32}, {"u64", 64},
    {"f16", 16}, {"f32", 32}, {"f64", 64}, {"index", 64},
});
// clang-format on

// Conditions often fold, since indices have ranges.
Expr SimplifyLogic(Code code, Expr a, Expr b) {
  if (a->Is(Code::kConstant)) std::swap(a, b);
  if (code == Code::kXor) {
    if (a->Is(Code::kConstant)) return a->pool->Bool(a != b);
    return b->IsConstant(1) && a->Is(Code::kXor) && a->operands[1] == b ? a->operands[0] : Expr();
  }
  if (a == b || b->IsConstant(code == Code::kAnd ? 1 : 0)) return a;
  return b->Is(Code::kConstant) ? b : Expr();
}

bool IsBelow(Expr a, Expr b) {
  const uint64_t sign = IsSigned(a->rep) ? uint64_t{1} << (BitWidth(a->rep) - 1) : 0;
  return (a->bits() ^ sign) < (b->bits() ^ sign);
}

// LLVM folds most arithmetic on constants as it is built, but not a minimum or a maximum. A shift
// by a clamped constant would then be a shift by a variable.
Expr SimplifyOrdering(Code code, Expr a, Expr b) {
  if (IsFloat(a->rep) || !a->Is(Code::kConstant) || !b->Is(Code::kConstant)) return {};
  switch (code) {
    case Code::kLess: return a->pool->Bool(IsBelow(a, b));
    case Code::kLessEqual: return a->pool->Bool(!IsBelow(b, a));
    default: return IsBelow(a, b) == (code == Code::kMin) ? a : b;
  }
}

// The index that the signed integer `x` was converted from with no loss, if any.
Expr AsIndex(Expr x) {
  if (!x->Is(Code::kConvert) || (x->rep != Rep::kS32 && x->rep != Rep::kS64)) return {};
  const Expr source = x->operands[0];
  if (source->rep != Rep::kIndex) return AsIndex(source);
  return source->range.Within(INT32_MIN, INT32_MAX) ? source : Expr();
}

// A mask of 64-bit iotas then takes 32-bit lanes.
Expr CompareAsIndices(Code code, Expr a, Expr b) {
  const Expr left = AsIndex(a), right = AsIndex(b);
  return left && right && !a->pool->is_for_gpu ? Make(code, Rep::kBool, {left, right}) : Expr();
}

Expr Simplify(const Node& node) {
  const Expr first = node.operands[0];
  switch (node.code) {
    case Code::kLess:
    case Code::kLessEqual:
      if (const Expr simpler = CompareAsIndices(node.code, first, node.operands[1])) return simpler;
      [[fallthrough]];
    case Code::kMin:
    case Code::kMax: return SimplifyOrdering(node.code, first, node.operands[1]);
    case Code::kShiftLeft:
    case Code::kShiftRight: return node.operands[1]->IsConstant(0) ? first : Expr();
    case Code::kSelect:
      if (first->Is(Code::kConstant)) return node.operands[first->IsConstant(1) ? 1 : 2];
      return node.operands[1] == node.operands[2] ? node.operands[1] : Expr();
    case Code::kAnd:
    case Code::kOr:
    case Code::kXor:
      return node.rep == Rep::kBool ? SimplifyLogic(node.code, first, node.operands[1]) : Expr();
    case Code::kBitcast:
      if (first->Is(Code::kBitcast)) return Bitcast(first->operands[0], node.rep);
      if (first->Is(Code::kConstant)) return first->pool->Bits(node.rep, first->bits());
      [[fallthrough]];
    case Code::kConvert: return first->rep == node.rep ? first : Expr();
    case Code::kLoad:
      return first->element_count() == 1 && !node.operands[1]->IsConstant(0) &&
                     node.operands.size() == 2
                 ? Load(first, first->pool->Index(0))
                 : Expr();
    default: return {};
  }
}

}  // namespace

int BitWidth(Rep rep) { return kReps[static_cast<size_t>(rep)].bits; }
std::string_view Name(Rep rep) { return kReps[static_cast<size_t>(rep)].name; }

Rep IntegerRep(int bits, bool is_signed) {
  const int doublings = std::countr_zero(static_cast<unsigned>(CeilDiv(bits, 8)));
  return static_cast<Rep>(static_cast<int>(is_signed ? Rep::kS8 : Rep::kU8) + doublings);
}

size_t Pool::ByContents::operator()(const Node* node) const {
  return absl::HashOf(node->code, node->rep, node->operands, node->immediates);
}

bool Pool::ByContents::operator()(const Node* a, const Node* b) const {
  const auto contents = [](const Node* x) {
    return std::tie(x->code, x->rep, x->operands, x->immediates, x->lanes, x->name);
  };
  return contents(a) == contents(b);
}

Expr Pool::Intern(Node node) {
  for (const Expr operand : node.operands) {
    node.lanes = std::max(node.lanes, operand->lanes);
    node.variable_bits |= operand->variable_bits;
  }
  if (node.Is(Code::kShuffle)) node.lanes = std::ssize(node.picks());
  if (node.Is(Code::kVector)) node.lanes = std::ssize(node.operands);
  if (node.Is(Code::kBitcast))
    node.lanes = node.lanes * BitWidth(node.operands[0]->rep) / BitWidth(node.rep);
  if (node.Is(Code::kAnyLane)) node.lanes = 1;
  if (const auto found = interned_.find(&node); found != interned_.end()) return Expr(*found);
  node.pool = this;
  node.id = std::ssize(nodes_);
  const Node* added = &nodes_.emplace_back(std::move(node));
  interned_.insert(added);
  return Expr(added);
}

Expr Pool::Bits(Rep rep, uint64_t bits) {
  const auto value = static_cast<int64_t>(bits & (UINT64_MAX >> (64 - BitWidth(rep))));
  return Intern(
      {.code = Code::kConstant, .rep = rep, .immediates = {value}, .range = {value, value}});
}

Expr Pool::Number(Rep rep, double value) {
  if (rep == Rep::kF64) return Bits(rep, std::bit_cast<uint64_t>(value));
  if (rep == Rep::kF32) return Bits(rep, std::bit_cast<uint32_t>(static_cast<float>(value)));
  Check(!IsFloat(rep), "f16 is only for conversions");
  return Bits(rep, static_cast<int64_t>(value));
}

Expr Pool::Lane(int64_t lanes) {
  if (lanes == 1) return Index(0);
  return Intern({.code = Code::kLane, .rep = Rep::kIndex, .lanes = lanes, .range = {0, lanes - 1}});
}

Expr Pool::Variable(std::string_view name, Rep rep, int64_t lanes, Range range) {
  const int64_t serial = std::ssize(nodes_);
  return Intern({.code = Code::kVariable,
                 .rep = rep,
                 .immediates = {serial},
                 .lanes = lanes,
                 .name = name,
                 .range = range,
                 .variable_bits = uint64_t{1} << (serial % 61)});
}

Expr Pool::Array(Rep rep, int64_t slot, int64_t size, int64_t byte_offset) {
  return Intern({.code = Code::kArray, .rep = rep, .immediates = {slot, size, byte_offset}});
}

Expr Make(Code code, Rep rep, Exprs operands, Dims immediates, std::string_view name) {
  Pool& pool = *operands[0]->pool;
  Node node{.code = code,
            .rep = rep,
            .operands = std::move(operands),
            .immediates = std::move(immediates),
            .name = name};
  if (const Expr simpler = Simplify(node)) return simpler;
  if (const Expr simpler = SimplifyIndexing(node)) return simpler;
  if (rep == Rep::kIndex) node.range = RangeOf(node);
  return pool.Intern(std::move(node));
}

// Not recursive, since a long chain of ops would overflow the stack.
void VisitPending(Expr root, absl::FunctionRef<bool(Expr)> is_pending,
                  absl::FunctionRef<bool(Expr)> looks_inside, absl::FunctionRef<void(Expr)> visit) {
  absl::InlinedVector<std::pair<Expr, size_t>, 16> path;
  if (is_pending(root)) path.emplace_back(root, 0);
  while (!path.empty()) {
    auto& [x, next] = path.back();
    if (next < x->operands.size() && looks_inside(x)) {
      if (const Expr operand = x->operands[next++]; is_pending(operand))
        path.emplace_back(operand, 0);
    } else {
      visit(x);
      path.pop_back();
    }
  }
}

std::vector<Expr> NodesOf(const Exprs& roots) {
  std::vector<Expr> nodes;
  absl::flat_hash_set<Expr> seen;
  for (const Expr root : roots) {
    VisitPending(
        root, [&](Expr x) { return !seen.contains(x); }, [](Expr) { return true; },
        [&](Expr x) {
          seen.insert(x);
          nodes.push_back(x);
        });
  }
  return nodes;
}

bool DependsOn(Expr x, Expr variable) {
  if ((x->variable_bits & variable->variable_bits) == 0) return false;
  const std::vector<Expr> nodes = NodesOf({x});
  return std::ranges::find(nodes, variable) != nodes.end();
}

Exprs Transformed(Exprs roots, absl::FunctionRef<Expr(Expr)> transform) {
  absl::flat_hash_map<Expr, Expr> results;
  const auto result = [&](Expr x) { return results.at(x); };
  for (const Expr x : NodesOf(roots)) {
    Exprs operands = x->operands;
    std::ranges::transform(operands, operands.begin(), result);
    results.emplace(x, transform(operands == x->operands
                                     ? x
                                     : Make(x->code, x->rep, operands, x->immediates, x->name)));
  }
  std::ranges::transform(roots, roots.begin(), result);
  return roots;
}

Substitution Substitution::With(const Exprs& from, const Exprs& to) const {
  Substitution wider;
  wider.from_ = Join(from_, from);
  wider.to_ = Join(to_, to);
  for (size_t i = 0; i < wider.from_.size(); ++i) {
    wider.replaced_[wider.from_[i]] = wider.to_[i];
    wider.variable_bits_ |= wider.from_[i]->variable_bits;
  }
  return wider;
}

Expr Substitution::operator()(Expr x) {
  const auto may_change = [&](Expr y) { return (y->variable_bits & variable_bits_) != 0; };
  const auto result = [&](Expr y) { return may_change(y) ? replaced_.at(y) : y; };
  if (!x) return x;
  VisitPending(
      x, [&](Expr y) { return may_change(y) && !replaced_.contains(y); }, [](Expr) { return true; },
      [&](Expr y) {
        Exprs operands = y->operands;
        std::ranges::transform(operands, operands.begin(), result);
        const Expr rebuilt = operands == y->operands ? y
                                                     : Make(y->code, y->rep, std::move(operands),
                                                            y->immediates, y->name);
        replaced_[y] = rebuilt;
      });
  return result(x);
}

Exprs Substitution::operator()(Exprs list) {
  for (Expr& x : list) x = (*this)(x);
  return list;
}

}  // namespace hlorun::codegen
