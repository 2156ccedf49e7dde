#include "codegen/kernel/index.h"

#include "support/error.h"

namespace hlorun::codegen {
namespace {

int64_t Floor(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

int64_t Saturate(__int128_t value) {
  return static_cast<int64_t>(std::clamp<__int128_t>(value, -Range::kLimit, Range::kLimit));
}

// A sum being put together. No term is itself a sum or a constant.
class Sum {
 public:
  struct Term {
    Expr value;
    int64_t coefficient;
  };

  explicit Sum(Pool& pool) : pool_(pool) {}
  explicit Sum(Expr x) : pool_(*x->pool) { Add(x, 1); }

  Sum& Add(Expr x, int64_t coefficient) {
    if (x->range.min == x->range.max) {
      constant += coefficient * x->range.min;
    } else if (x->Is(Code::kSum)) {
      for (size_t i = 0; i < x->operands.size(); ++i)
        Add(x->operands[i], coefficient * x->coefficient(i));
      constant += coefficient * x->constant_term();
    } else if (const auto known = std::ranges::find(terms, x, &Term::value); known != terms.end()) {
      known->coefficient += coefficient;
      if (known->coefficient == 0) terms.erase(known);
    } else if (coefficient != 0) {
      terms.push_back({x, coefficient});
    }
    return *this;
  }

  Expr Build() {
    while (JoinDigits()) {
    }
    if (terms.empty()) return pool_.Index(constant);
    if (terms.size() == 1 && terms[0].coefficient == 1 && constant == 0) return terms[0].value;
    std::ranges::sort(terms, {}, [](const Term& term) { return term.value->id; });
    Node node{.code = Code::kSum, .rep = Rep::kIndex};
    for (const auto& [value, coefficient] : terms) {
      node.operands.push_back(value);
      node.immediates.push_back(coefficient);
    }
    node.immediates.push_back(constant);
    node.range = RangeOf(node);
    return pool_.Intern(std::move(node));
  }

  // As quotient * factor + remainder, where no coefficient of the remainder is a multiple.
  std::pair<Expr, Expr> DivideBy(int64_t factor) const {
    Sum quotient(pool_), remainder(pool_);
    for (const auto& [value, coefficient] : terms) {
      if (coefficient % factor == 0) {
        quotient.Add(value, coefficient / factor);
      } else {
        remainder.Add(value, coefficient);
      }
    }
    // The constant is shared out so that the remainder's least value is in [0, factor).
    quotient.constant = Floor(remainder.Build()->range.min + constant, factor);
    remainder.constant = constant - quotient.constant * factor;
    return {quotient.Build(), remainder.Build()};
  }

  absl::InlinedVector<Term, 6> terms;
  int64_t constant = 0;

 private:
  // x % c + c * (x / c) is x, and x % c + c * (x / c % d) is x % (c * d).
  bool JoinDigits() {
    for (const auto [low, scale] : terms) {
      if (!low->Is(Code::kMod)) continue;
      const Expr x = low->operands[0];
      const int64_t base = low->divisor();
      for (const auto [high, high_scale] : terms) {
        if (high_scale != scale * base || !(high->Is(Code::kFloorDiv) || high->Is(Code::kMod)))
          continue;
        const Expr quotient = FloorDiv(x, base);
        const bool is_digit = high->Is(Code::kMod) && high == Mod(quotient, high->divisor());
        if (high != quotient && !is_digit) continue;
        const Expr joined = high == quotient ? x : Mod(x, base * high->divisor());
        if (joined->Is(Code::kSum) && Contains(joined->operands, low)) continue;
        Add(low, -scale).Add(high, -high_scale).Add(joined, scale);
        return true;
      }
    }
    return false;
  }

  static bool Contains(const Exprs& list, Expr x) {
    return std::ranges::find(list, x) != list.end();
  }

  Pool& pool_;
};

Expr SimplifyDivision(Code code, Expr x, int64_t divisor) {
  const bool is_mod = code == Code::kMod;
  const Sum sum(x);
  const auto [quotient, remainder] = sum.DivideBy(divisor);
  if (remainder->range.Within(0, divisor - 1)) return is_mod ? remainder : quotient;
  if (!quotient->Is(Code::kConstant))
    return is_mod ? Mod(remainder, divisor) : quotient + FloorDiv(remainder, divisor);

  // In (g * a + b) / (g * c), a part b that stays below g never carries.
  for (const Sum::Term& term : sum.terms) {
    const int64_t factor = std::gcd(term.coefficient, divisor);
    if (factor == 1 || factor == divisor) continue;
    const auto [high, low] = sum.DivideBy(factor);
    if (!low->range.Within(0, factor - 1)) continue;
    return is_mod ? Mod(high, divisor / factor) * factor + low : FloorDiv(high, divisor / factor);
  }
  if (x->Is(Code::kFloorDiv) && !is_mod) return FloorDiv(x->operands[0], x->divisor() * divisor);
  if (x->Is(Code::kMod) && x->divisor() % divisor == 0) {
    const Expr whole = x->operands[0];
    return is_mod ? Mod(whole, divisor) : Mod(FloorDiv(whole, divisor), x->divisor() / divisor);
  }
  return {};
}

Expr SimplifyComparison(Code code, Expr a, Expr b) {
  Pool& pool = *a->pool;
  const auto [least, most] = (b - a)->range;
  const bool always =
      code == Code::kEqual ? least == 0 && most == 0 : least >= (code == Code::kLess ? 1 : 0);
  const bool never = most < (code == Code::kLess ? 1 : 0) || (code == Code::kEqual && least > 0);
  return always || never ? pool.Bool(always) : Expr();
}

}  // namespace

Expr SimplifyIndexing(const Node& node) {
  const Expr a = node.operands[0], b = node.operands.back();
  if (a->rep != Rep::kIndex) return {};
  switch (node.code) {
    case Code::kAdd: return Sum(a).Add(b, 1).Build();
    case Code::kSubtract: return Sum(a).Add(b, -1).Build();
    case Code::kNegate: return a * -1;
    case Code::kMultiply:
      return b->Is(Code::kConstant) ? Sum(*a->pool).Add(a, b->bits()).Build() : Expr();
    case Code::kSum: {
      Sum sum(*a->pool);
      for (size_t i = 0; i < node.operands.size(); ++i)
        sum.Add(node.operands[i], node.coefficient(i));
      sum.constant += node.constant_term();
      return sum.Build();
    }
    case Code::kFloorDiv:
    case Code::kMod: return SimplifyDivision(node.code, a, node.divisor());
    case Code::kEqual:
    case Code::kLess:
    case Code::kLessEqual: return SimplifyComparison(node.code, a, b);
    case Code::kMin:
    case Code::kMax: {
      const Range excess = (a - b)->range;
      if (excess.min < 0 && excess.max > 0) return {};
      return (excess.min >= 0) == node.Is(Code::kMax) ? a : b;
    }
    default: return {};
  }
}

Range RangeOf(const Node& node) {
  const Range a = node.operands[0]->range, b = node.operands.back()->range;
  switch (node.code) {
    case Code::kSum: {
      __int128_t least = node.constant_term(), most = least;
      for (size_t i = 0; i < node.operands.size(); ++i) {
        const __int128_t coefficient = node.coefficient(i);
        const Range term = node.operands[i]->range;
        least += coefficient * (coefficient > 0 ? term.min : term.max);
        most += coefficient * (coefficient > 0 ? term.max : term.min);
      }
      return {Saturate(least), Saturate(most)};
    }
    case Code::kFloorDiv: return {Floor(a.min, node.divisor()), Floor(a.max, node.divisor())};
    case Code::kMod: return {0, node.divisor() - 1};
    case Code::kMin: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Code::kMax: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Code::kSelect:
      return {std::min(node.operands[1]->range.min, b.min),
              std::max(node.operands[1]->range.max, b.max)};
    case Code::kConvert: {
      const Rep from = node.operands[0]->rep;
      if (BitWidth(from) == 64) return {};
      const int64_t count = int64_t{1} << BitWidth(from);
      return IsSigned(from) ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
    }
    default: return {};
  }
}

Expr Flatten(Pool& pool, const Exprs& index, const Dims& sizes) {
  const Dims strides = RowMajorStrides(sizes);
  Sum sum(pool);
  for (size_t d = 0; d < index.size(); ++d) {
    if (sizes[d] > 1) sum.Add(index[d], strides[d]);
  }
  return sum.Build();
}

Exprs Unflatten(Expr position, const Dims& sizes) {
  const Dims strides = RowMajorStrides(sizes);
  Exprs index;
  bool is_first = true;
  for (size_t d = 0; d < sizes.size(); ++d) {
    const Expr quotient = FloorDiv(position, strides[d]);
    index.push_back(sizes[d] > 1 && std::exchange(is_first, false) ? quotient
                                                                   : Mod(quotient, sizes[d]));
  }
  return index;
}

std::optional<int64_t> StrideAlong(Expr index, Expr variable) {
  int64_t stride = 0;
  for (const auto& [value, coefficient] : Sum(index).terms) {
    if (value == variable) {
      stride = coefficient;
    } else if (DependsOn(value, variable)) {
      return std::nullopt;
    }
  }
  return stride;
}

int64_t KnownAlignment(Expr index, int64_t most) {
  int64_t multiple = index->Is(Code::kSum) || index->Is(Code::kConstant) ? most : 1;
  for (const int64_t number : index->immediates) multiple = std::gcd(multiple, number);
  return multiple;
}

std::optional<int64_t> LaneStride(Expr index) {
  int64_t stride = 0;
  for (const auto& [value, coefficient] : Sum(index).terms) {
    if (value->Is(Code::kLane)) {
      stride = coefficient;
    } else if (value->lanes > 1) {
      return std::nullopt;
    }
  }
  return stride;
}

std::optional<LaneOffsets> OffsetsOfLanes(Expr index) {
  Pool& pool = *index->pool;
  Sum varying(pool);
  for (const auto& [value, coefficient] : Sum(index).terms) {
    if (value->lanes > 1) varying.Add(value, coefficient);
  }
  const Expr pattern = varying.Build();
  if (pattern->variable_bits != 0) return std::nullopt;
  LaneOffsets split{index - pattern};
  for (int64_t lane = 0; lane < index->lanes; ++lane) {
    const Expr offset = Transformed(
        {pattern}, [&](Expr x) { return x == pool.Lane(index->lanes) ? pool.Index(lane) : x; })[0];
    if (!offset->Is(Code::kConstant)) return std::nullopt;
    split.offsets.push_back(offset->bits());
  }
  return split;
}

}  // namespace hlorun::codegen
