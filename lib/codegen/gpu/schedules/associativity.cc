// A combiner's results are of two kinds. One op on its own two parameters is associative if that op
// is. The others may only compare and select, as an argmax does. What those give depends on nothing
// but the order among three terms, so trying every order decides.
#include "codegen/gpu/schedules/associativity.h"

#include <cmath>

#include "codegen/gpu/schedules/thread_group.h"
#include "ir/patterns.h"

namespace hlorun::codegen::gpu {
namespace {

constexpr int64_t kMostSelectedParts = 3;

// Enough for every order among three, with two values that are equal but differ, and one that has
// no order.
std::vector<double> SamplesOf(Type type) {
  if (type == Type::kPred) return {0, 1};
  if (IsInteger(type)) return {0, 1, 2};
  return {-1, -0.0, 0, 1, 2, NAN};
}

bool Holds(Direction direction, double a, double b) {
  switch (direction) {
    case Direction::kEq: return a == b;
    case Direction::kNe: return a != b;
    case Direction::kLt: return a < b;
    case Direction::kLe: return a <= b;
    case Direction::kGt: return a > b;
    default: return a >= b;
  }
}

double Maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return a == b ? (std::signbit(a) ? b : a) : std::max(a, b);
}

class Combiner {
 public:
  explicit Combiner(const Computation& computation)
      : computation_(computation),
        results_(computation.root->Is(Op::kTuple) ? computation.root->operands
                                                  : Operands{computation.root}) {
    for (int64_t part = 0; part < part_count(); ++part) {
      if (!IsOneAssociativeOp(part)) selected_.push_back(part);
    }
  }

  bool IsAssociative() const {
    State zeros(part_count());
    std::array<State, 3> terms = {zeros, zeros, zeros};
    return std::ssize(selected_) <= kMostSelectedParts && OnlySelects() && HoldsFrom(0, terms);
  }

 private:
  using State = absl::InlinedVector<double, 4>;

  int64_t part_count() const { return std::ssize(results_); }

  bool IsOneAssociativeOp(int64_t part) const {
    const Instruction& x = *results_[part];
    const std::vector<Instruction*>& parameters = computation_.parameters();
    const Operands own = {parameters[part], parameters[part_count() + part]};
    const bool rounds_each_step =
        IsNarrowFloat(x.type()) && !x.Is(Op::kMaximum) && !x.Is(Op::kMinimum);
    return std::ranges::is_permutation(x.operands, own) && !rounds_each_step &&
           IdentityOf(x.op, x.type());
  }

  // Whether the selected parts come from comparisons within one part, logic and choices.
  bool OnlySelects() const {
    constexpr int64_t kTruth = -1, kOther = -2;
    Dims part_of;
    for (const Instruction* x : computation_.instructions()) {
      const auto operand = [&](int64_t i) { return part_of[x->operand(i)->id]; };
      const auto shared = [&](int64_t i, int64_t j) {
        return operand(i) == operand(j) ? operand(i) : kOther;
      };
      part_of.push_back([&] {
        if (!x->shape.is_scalar() || IsComplex(x->type())) return kOther;
        switch (x->op) {
          case Op::kParameter: {
            const int64_t part = x->parameter_number() % part_count();
            return !Contains(selected_, part) ? kOther : x->type() == Type::kPred ? kTruth : part;
          }
          case Op::kCompare:
            return shared(0, 1) == kOther || x->attrs<CompareAttrs>().ordering == Ordering::kTotal
                       ? kOther
                       : kTruth;
          case Op::kSelect: return operand(0) == kTruth ? shared(1, 2) : kOther;
          case Op::kMaximum:
          case Op::kMinimum: return shared(0, 1);
          case Op::kAnd:
          case Op::kOr: return shared(0, 1) == kTruth ? kTruth : kOther;
          case Op::kNot: return operand(0) == kTruth ? kTruth : kOther;
          default: return kOther;
        }
      }());
    }
    return std::ranges::all_of(selected_, [&](int64_t part) {
      return part_of[results_[part]->id] == part || part_of[results_[part]->id] == kTruth;
    });
  }

  // Only its selected parts mean anything.
  State Apply(const State& a, const State& b) const {
    absl::InlinedVector<double, 32> values;
    for (const Instruction* x : computation_.instructions()) {
      const auto operand = [&](int64_t i) { return values[x->operand(i)->id]; };
      values.push_back([&]() -> double {
        switch (x->op) {
          case Op::kParameter:
            return (x->parameter_number() < part_count() ? a
                                                         : b)[x->parameter_number() % part_count()];
          case Op::kCompare:
            return Holds(x->attrs<CompareAttrs>().direction, operand(0), operand(1)) ? 1 : 0;
          case Op::kSelect: return operand(operand(0) != 0 ? 1 : 2);
          case Op::kOr:
          case Op::kMaximum: return Maximum(operand(0), operand(1));
          case Op::kAnd:
          case Op::kMinimum: return -Maximum(-operand(0), -operand(1));
          case Op::kNot: return 1 - operand(0);
          default: return 0;
        }
      }());
    }
    State result;
    for (const Instruction* x : results_) result.push_back(values[x->id]);
    return result;
  }

  // Tries every sample for each selected part of each term, from the `next` of those on.
  bool HoldsFrom(size_t next, std::array<State, 3>& terms) const {
    if (next < terms.size() * selected_.size()) {
      const int64_t part = selected_[next / terms.size()];
      return std::ranges::all_of(SamplesOf(results_[part]->type()), [&](double sample) {
        terms[next % terms.size()][part] = sample;
        return HoldsFrom(next + 1, terms);
      });
    }
    const auto& [a, b, c] = terms;
    const State left = Apply(Apply(a, b), c), right = Apply(a, Apply(b, c));
    return std::ranges::all_of(selected_, [&](int64_t part) {
      return std::isnan(left[part]) ? std::isnan(right[part])
                                    : left[part] == right[part] &&
                                          std::signbit(left[part]) == std::signbit(right[part]);
    });
  }

  const Computation& computation_;
  Operands results_;
  Dims selected_;
};

}  // namespace

bool IsAssociative(const Computation& combiner) { return Combiner(combiner).IsAssociative(); }

Formula MadeRegroupable(Formula formula, const Instruction& hero) {
  Reduction& reduction = formula.reduction.value();
  if (!reduction.identity.empty() || formula.PointCount(Role::kReduced) < kLeastSharedTerms ||
      hero.called.empty() || !IsAssociative(*hero.called[0])) {
    return formula;
  }
  Pool& pool = *formula.pool;
  const auto flag = [&] { return pool.Variable("has_term", Rep::kBool); };
  const Expr has_left = flag(), has_right = flag();
  reduction.combined =
      Selected(has_left, Selected(has_right, reduction.combined, reduction.left), reduction.right);
  reduction.combined.push_back(has_left | has_right);
  for (const Expr part : reduction.left) reduction.identity.push_back(Like(part, 0));
  reduction.identity.push_back(pool.Bool(false));
  reduction.left.push_back(has_left);
  reduction.right.push_back(has_right);
  reduction.terms.push_back(pool.Bool(true));
  reduction.initial.push_back(pool.Bool(true));
  reduction.totals.push_back(flag());
  reduction.is_commutative = false;
  return formula;
}

}  // namespace hlorun::codegen::gpu
