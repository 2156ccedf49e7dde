// Tridiagonal solves, by elimination with row swaps. They are two short loops, and need no library.
#include <cmath>

#include "calls/calls.h"
#include "calls/epilogues.h"
#include "interpreter/ops.h"

namespace hlorun::calls {
namespace {

enum class Form : uint8_t {
  kLapack,     // gives three diagonals of scratch, the solution, and info
  kSolution,   // alone
  kPerturbed,  // alone, with tiny pivots raised, for inverse iteration
};

double SmallestPivot(const Instruction& x, Form form) {
  const int bits = FormatOf(PartType(x.operand(0)->type())).mantissa_bits;
  return form == Form::kPerturbed ? std::ldexp(1, -bits) : 0;
}

void CheckSystem(const Instruction& x) {
  RequireOperandCount(x, 4, 4);
  const Shape& b = ArrayOperand(x, 3);
  Require(b.rank() >= 2 && IsInexact(b.type) && !IsNarrowFloat(b.type), x,
          "needs right-hand sides of f32, f64, c64 or c128, but has {}", b);
  for (int64_t i = 0; i < 3; ++i)
    RequireOperandShape(x, i, Shape(b.type, {b.dims.begin(), b.dims.end() - 1}));
}

Literal Evaluate(const Instruction& x, Values operands, Form form) {
  const Literal solved = interpreter::TridiagonalSolve(operands, SmallestPivot(x, form));
  if (form != Form::kLapack) return WithScratch(x, {solved.elements()[0]});
  return WithScratch(
      x, Join(std::vector(3, Literal::Filled(operands[0].shape(), {})), solved.elements()));
}

// Equations are [row, system, term], with three coefficients and then the right-hand sides.
constexpr int64_t kCoefficients = 3;

Value Term(Builder& b, Value rows, int64_t i) { return b.Slice(rows, 2, i, i + 1); }

Value Across(Builder& b, Value term, Value like) {
  return b.Broadcast(b.Reshape(term, Pick(term->dims(), {0, 1})), like->dims(), {0, 1});
}

Value PivotSize(Builder& b, Value x) {
  return b.Add(b.Unary(Op::kAbs, b.Unary(Op::kReal, x)), b.Unary(Op::kAbs, b.Unary(Op::kImag, x)));
}

// With its first coefficient dropped.
Value Advanced(Builder& b, Value row) {
  Value coefficients =
      b.Pad(b.Slice(row, 2, 1, kCoefficients), b.Zeros(Shape(row->type())), 2, {0, 1});
  return b.Concatenate({coefficients, b.Slice(row, 2, kCoefficients, row->dims()[2])}, 2);
}

// The rows of the triangular factor, each from its pivot on.
Value Eliminated(Builder& outer, Value rows) {
  const int64_t n = rows->dims()[0];
  Value later = outer.Pad(rows, outer.Zeros(Shape(rows->type())), 0, {-1, 1});
  return outer.CountedLoop(
      n, {later, Advanced(outer, outer.Slice(rows, 0, 0, 1)), outer.Zeros(rows->shape)},
      [&](Builder& b, Value i, const Operands& state) {
        Value left = state[1], next = b.DynamicSlice(state[0], 0, i, 1);
        Value swaps = Across(b,
                             b.Compare(Direction::kLt, PivotSize(b, Term(b, left, 0)),
                                       PivotSize(b, Term(b, next, 0))),
                             left);
        Value pivot = b.Select(swaps, next, left), other = b.Select(swaps, left, next),
              head = Term(b, other, 0);
        Value factor = b.Select(b.Compare(Direction::kEq, head, b.Like(head, 0)), head,
                                b.Divide(head, Term(b, pivot, 0)));
        return Operands{state[0],
                        Advanced(b, b.Subtract(other, b.Multiply(Across(b, factor, pivot), pivot))),
                        b.DynamicUpdateSlice(state[2], pivot, 0, i)};
      })[2];
}

Value Substituted(Builder& outer, Value rows, Value pivots) {
  const int64_t n = rows->dims()[0], terms = rows->dims()[2];
  Value none = outer.Zeros(Shape(rows->type(), {1, rows->dims()[1], terms - kCoefficients}));
  return outer.CountedLoop(
      n, {rows, pivots, none, none, outer.Like(outer.Slice(rows, 2, kCoefficients, terms), 0)},
      [&](Builder& b, Value step, const Operands& state) {
        Value i = b.Subtract(b.Like(step, static_cast<double>(n - 1)), step);
        Value row = b.DynamicSlice(state[0], 0, i, 1), x = b.Slice(row, 2, kCoefficients, terms);
        for (const int64_t k : {1, 2})
          x = b.Subtract(x, b.Multiply(Across(b, Term(b, row, k), x), state[k + 1]));
        x = b.Divide(x, Across(b, b.DynamicSlice(state[1], 0, i, 1), x));
        return Operands{state[0], state[1], x, state[2], b.DynamicUpdateSlice(state[4], x, 0, i)};
      })[4];
}

Value Raised(Builder& b, Value pivots, Value rows, double smallest) {
  Value sizes = b.Unary(Op::kAbs, b.Slice(rows, 2, 0, kCoefficients)),
        zero = b.Zeros(Shape(sizes->type()));
  Value largest = b.Reduce(sizes, zero, {0, 2}, b.Combiner(Op::kMaximum, sizes->type()));
  largest = b.Select(b.Compare(Direction::kGt, largest, zero), largest, b.Like(largest, 1));
  Value least = b.Broadcast(Scaled(b, largest, smallest), pivots->dims(), {1});
  Value raised = b.Select(b.Compare(Direction::kLt, b.Unary(Op::kReal, pivots), zero),
                          b.Unary(Op::kNegate, least), least);
  return b.Select(b.Compare(Direction::kLt, PivotSize(b, pivots), least),
                  b.Convert(raised, pivots->type()), pivots);
}

// Counted from 1, or 0 if there is none.
Value FirstZero(Builder& b, Value pivots) {
  Value none = b.Splat(Shape(Type::kU32), Scalar{UINT32_MAX}),
        place = b.Iota(Shape(Type::kU32, pivots->dims()), 0);
  Value first =
      b.Reduce(b.Select(b.Compare(Direction::kEq, pivots, b.Like(pivots, 0)), place, none), none,
               {0, 2}, b.Combiner(Op::kMinimum, Type::kU32));
  return b.Convert(b.Add(first, b.Like(first, 1)), Type::kS32);
}

Value Expand(Builder& b, const Instruction& x, Form form) {
  Value solution = x.operand(3);
  const Dims batch(solution->dims().begin(), solution->dims().end() - 2);
  Value info = b.Zeros(Shape(Type::kS32, batch));
  if (solution->shape.size() > 0) {
    const int64_t count = Product(batch), n = x.operand(0)->dims().back();
    Operands terms;
    for (Value operand : x.operands)
      terms.push_back(b.Transpose(b.Reshape(operand, {count, n, operand->shape.size() / count / n}),
                                  {1, 0, 2}));
    Value zero = b.Zeros(Shape(solution->type()));
    terms[0] = b.Pad(b.Slice(terms[0], 0, 1, n), zero, 0, {1, 0});
    terms[2] = b.Pad(b.Slice(terms[2], 0, 0, n - 1), zero, 0, {0, 1});
    Value rows = b.Concatenate(terms, 2), triangle = Eliminated(b, rows),
          pivots = Term(b, triangle, 0);
    info = b.Reshape(FirstZero(b, pivots), batch);
    if (form == Form::kPerturbed) pivots = Raised(b, pivots, rows, SmallestPivot(x, form));
    solution =
        b.Reshape(b.Transpose(Substituted(b, triangle, pivots), {1, 0, 2}), solution->dims());
  }
  if (form != Form::kLapack) return WithZeros(b, x, {solution});
  Value scratch = b.Like(x.operand(0), 0);
  return WithZeros(b, x, {scratch, scratch, scratch, solution, info});
}

}  // namespace

void AddTridiagonalSolves(CallRegistry& registry) {
  const auto add = [&](std::string_view target, Form form) {
    registry.Add(
        target,
        MeaningItsExpansion(
            {.check = CheckSystem,
             .evaluate = [=](const Instruction& x,
                             Values operands) { return Evaluate(x, operands, form); },
             .expand = [=](Builder& b, const Instruction& x) { return Expand(b, x, form); }}));
  };
  for (const char type : {'s', 'd', 'c', 'z'})
    add(fmt::format("lapack_{}gtsv_ffi", type), Form::kLapack);
  add("tridiagonal_solve_perturbed_ffi", Form::kPerturbed);
  for (const std::string prefix : {"cu", "hip"}) {
    add(prefix + "sparse_gtsv2_ffi", Form::kSolution);
    add(prefix + "_tridiagonal_solve_perturbed", Form::kPerturbed);
  }
}

}  // namespace hlorun::calls
