// Tridiagonal solves, by elimination with row swaps. They are two short loops, and need no library.
#include <cmath>

#include "calls/backend_config.h"
#include "calls/epilogues.h"
#include "calls/layouts.h"
#include "interpreter/ops.h"

namespace hlorun::calls {
namespace {

enum class Form : uint8_t {
  kLapack,     // gives three diagonals of scratch, the solution, and info
  kSolution,   // alone
  kPerturbed,  // alone, for inverse iteration: as LAPACK's lagtf and lagts, it never overflows
};

void CheckSystem(const Instruction& x) {
  RequireOperandCount(x, 4, 4);
  const Shape& b = ArrayOperand(x, 3);
  Require(b.rank() >= 2 && IsInexact(b.type) && !IsNarrowFloat(b.type), x,
          "needs right-hand sides of f32, f64, c64 or c128, but has {}", b);
  for (int64_t i = 0; i < 3; ++i)
    RequireOperandShape(x, i, Shape(b.type, {b.dims.begin(), b.dims.end() - 1}));
}

Literal Evaluate(const Instruction& x, Values operands, Form form) {
  const Literal solved = interpreter::TridiagonalSolve(operands, form == Form::kPerturbed);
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

// With its first coefficient dropped. The new last one is -0, so that what is subtracted from it is
// just negated: the sign of a zero pivot decides which way it is perturbed.
Value Advanced(Builder& b, Value row) {
  Value coefficients =
      b.Pad(b.Slice(row, 2, 1, kCoefficients), b.Splat(Shape(row->type()), -0.0), 2, {0, 1});
  return b.Concatenate({coefficients, b.Slice(row, 2, kCoefficients, row->dims()[2])}, 2);
}

// The magnitudes of the terms [first, end), combined into [row, system, 1].
Value Combined(Builder& b, Op op, Value rows, int64_t first, int64_t end) {
  Value sizes = b.Unary(Op::kAbs, b.Slice(rows, 2, first, end));
  return b.Reshape(
      b.Reduce(sizes, b.Zeros(Shape(sizes->type())), {2}, b.Combiner(op, sizes->type())),
      {rows->dims()[0], rows->dims()[1], 1});
}

Value RowSum(Builder& b, Value rows) { return Combined(b, Op::kAdd, rows, 0, kCoefficients); }

Value RelativePivotSize(Builder& b, Value row, Value scale) {
  Value size = b.Unary(Op::kAbs, Term(b, row, 0));
  return b.Select(b.Compare(Direction::kEq, size, b.Like(size, 0)), size, b.Divide(size, scale));
}

// The rows of the triangular factor, each from its pivot on. With `is_scaled`, each candidate for a
// pivot is measured against the size of its row.
Value Eliminated(Builder& outer, Value rows, bool is_scaled) {
  const int64_t n = rows->dims()[0];
  Value later = outer.Pad(rows, outer.Zeros(Shape(rows->type())), 0, {-1, 1});
  Value first = Advanced(outer, outer.Slice(rows, 0, 0, 1));
  Operands initial = {later, first, outer.Zeros(rows->shape)};
  if (is_scaled) initial.push_back(RowSum(outer, first));
  return outer.CountedLoop(n, initial, [&](Builder& b, Value i, Operands state) {
    Value left = state[1], next = b.DynamicSlice(state[0], 0, i, 1);
    Value swaps = is_scaled ? b.Compare(Direction::kLt, RelativePivotSize(b, left, state[3]),
                                        RelativePivotSize(b, next, RowSum(b, next)))
                            : b.Compare(Direction::kLt, PivotSize(b, Term(b, left, 0)),
                                        PivotSize(b, Term(b, next, 0)));
    Value pivot = b.Select(Across(b, swaps, left), next, left),
          other = b.Select(Across(b, swaps, left), left, next), head = Term(b, other, 0);
    Value is_needed = b.Binary(Op::kOr, swaps, b.Compare(Direction::kNe, head, b.Like(head, 0)));
    Value factor = b.Select(is_needed, b.Divide(head, Term(b, pivot, 0)), head);
    state[1] = Advanced(b, b.Subtract(other, b.Multiply(Across(b, factor, pivot), pivot)));
    state[2] = b.DynamicUpdateSlice(state[2], pivot, 0, i);
    if (is_scaled) state[3] = b.Select(swaps, RowSum(b, state[1]), RowSum(b, next));
    return state;
  })[2];
}

double SmallestNormal(Type type) { return std::ldexp(1, 1 - FormatOf(type).bias); }

// An epsilon of the largest coefficient: of the first equation, and of the triangular factor but
// for its last row but one, which JAX leaves out.
Value FirstPerturbation(Builder& b, Value rows, Value triangle) {
  const int64_t n = rows->dims()[0];
  Value counted =
      b.Concatenate({b.Slice(rows, 0, 0, 1), b.Slice(triangle, 0, 0, std::max<int64_t>(n - 2, 0)),
                     b.Slice(triangle, 0, n - 1, n)},
                    0);
  Value sizes = Combined(b, Op::kMaximum, counted, 0, kCoefficients);
  const Type real = sizes->type();
  Value largest = b.Reduce(sizes, b.Zeros(Shape(real)), {0}, b.Combiner(Op::kMaximum, real));
  Value step = Scaled(b, b.Reshape(largest, {1, rows->dims()[1], 1}),
                      std::ldexp(1, -FormatOf(real).mantissa_bits));
  return b.Binary(Op::kMaximum, step, b.Like(step, SmallestNormal(real)));
}

// Moves a pivot away from zero by `step`, twice that and so on, until `dividends` can be divided by
// it. After k moves it has gone 2^k - 1 steps, which gives k with no loop.
Value Perturbed(Builder& b, Value pivot, Value dividends, Value step) {
  Value zero = b.Like(step, 0), one = b.Like(step, 1);
  Value largest = Combined(b, Op::kMaximum, dividends, 0, dividends->dims()[2]);
  Value least = b.Binary(Op::kMinimum, one, Scaled(b, largest, SmallestNormal(step->type())));
  Value size = b.Unary(Op::kAbs, pivot), real = b.Unary(Op::kReal, pivot);
  Value overflows = b.Compare(Direction::kLt, size, least);
  Value sine = b.Divide(b.Unary(Op::kImag, pivot), least);
  Value gap =
      b.Subtract(b.Multiply(least, b.Unary(Op::kSqrt, b.Subtract(one, b.Multiply(sine, sine)))),
                 b.Unary(Op::kAbs, real));
  Value moves = b.Unary(Op::kCeil, b.Unary(Op::kLog2, b.Add(b.Divide(gap, step), one)));
  Value steps = b.Select(b.Compare(Direction::kGt, moves, one),
                         b.Subtract(b.Unary(Op::kExp2, moves), one), one);
  Value distance = b.Multiply(steps, step);
  Value is_negative = b.Compare(Direction::kLt, real, zero, Ordering::kTotal);
  Value move =
      b.Convert(b.Select(is_negative, b.Unary(Op::kNegate, distance), distance), pivot->type());
  return b.Select(b.Binary(Op::kOr, overflows, b.Compare(Direction::kEq, size, zero)),
                  b.Add(pivot, move), pivot);
}

// With no `perturbation`, the pivots are taken as they are.
Value Substituted(Builder& outer, Value rows, Value perturbation) {
  const int64_t n = rows->dims()[0], terms = rows->dims()[2];
  Value none = outer.Zeros(Shape(rows->type(), {1, rows->dims()[1], terms - kCoefficients}));
  Operands initial = {rows, none, none, outer.Like(outer.Slice(rows, 2, kCoefficients, terms), 0)};
  if (perturbation != nullptr) initial.push_back(perturbation);
  return outer.CountedLoop(n, initial, [&](Builder& b, Value step, Operands state) {
    Value i = b.Subtract(b.Like(step, static_cast<double>(n - 1)), step);
    Value row = b.DynamicSlice(state[0], 0, i, 1), x = b.Slice(row, 2, kCoefficients, terms);
    for (const int64_t k : {1, 2})
      x = b.Subtract(x, b.Multiply(Across(b, Term(b, row, k), x), state[k]));
    Value pivot = Term(b, row, 0);
    if (perturbation != nullptr) pivot = Perturbed(b, pivot, x, state[4]);
    state[2] = state[1];
    state[1] = b.Divide(x, Across(b, pivot, x));
    state[3] = b.DynamicUpdateSlice(state[3], state[1], 0, i);
    return state;
  })[3];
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
    const bool is_perturbed = form == Form::kPerturbed;
    Value rows = b.Concatenate(terms, 2), triangle = Eliminated(b, rows, is_perturbed);
    info = b.Reshape(FirstZero(b, Term(b, triangle, 0)), batch);
    Value perturbation = is_perturbed ? FirstPerturbation(b, rows, triangle) : nullptr;
    solution =
        b.Reshape(b.Transpose(Substituted(b, triangle, perturbation), {1, 0, 2}), solution->dims());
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
        SeeingMemory(
            {.read_config = ReadingNothingBut(),
             .check = CheckSystem,
             .evaluate = [=](const Instruction& x,
                             Values operands) { return Evaluate(x, operands, form); },
             .expand = [=](Builder& b, const Instruction& x) { return Expand(b, x, form); }},
            MatrixOrder::kColumnMajor));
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
