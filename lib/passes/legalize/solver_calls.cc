#include "passes/legalize/solver_calls.h"

#include <cmath>

#include "ir/shape_rules/solver.h"

namespace hlorun {
namespace {

using Value = Builder::Value;

// LAPACK's way to say that its fourth argument, the matrix, is illegal.
constexpr double kIllegalMatrix = -4;

Value IndexAlong(Builder& b, Value like, int64_t from_end) {
  return b.Iota(Shape(Type::kS32, like->dims()), like->rank() - from_end);
}

Value WhereRowIs(Builder& b, Direction to_column, Value like) {
  return b.Compare(to_column, IndexAlong(b, like, 2), IndexAlong(b, like, 1));
}

Value InTriangle(Builder& b, Value like, bool lower) {
  return WhereRowIs(b, lower ? Direction::kGe : Direction::kLe, like);
}

// `holds` has the batch dimensions.
Value SelectMatrices(Builder& b, Value holds, Value matrices, std::complex<double> otherwise) {
  return b.Select(b.Broadcast(holds, matrices->dims(), Sequence(holds->rank())), matrices,
                  b.Splat(matrices->shape, otherwise));
}

Value IsFinite(Builder& b, Value matrices) {
  Value finite = b.Unary(Op::kIsFinite, b.Unary(Op::kReal, matrices));
  if (IsComplex(matrices->type()))
    finite = b.Binary(Op::kAnd, finite, b.Unary(Op::kIsFinite, b.Unary(Op::kImag, matrices)));
  return b.Reduce(finite, b.Splat(Shape(Type::kPred), 1.0), Sequence(2, matrices->rank() - 2),
                  b.Combiner(Op::kAnd, Type::kPred));
}

// Some builds of potrf take a NaN for a positive pivot.
Value InfoWithNanPivots(Builder& b, Value factor, Value info) {
  Value real = b.Unary(Op::kReal, factor), none = b.Splat(Shape(Type::kS32), double{INT32_MAX});
  Value is_nan_pivot = b.Binary(Op::kAnd, WhereRowIs(b, Direction::kEq, factor),
                                b.Compare(Direction::kNe, real, real));
  Value first = b.Reduce(b.Select(is_nan_pivot, IndexAlong(b, factor, 1), none), none,
                         Sequence(2, info->rank()), b.Combiner(Op::kMinimum, Type::kS32));
  Value was_missed = b.Binary(Op::kAnd, b.Compare(Direction::kEq, info, b.Like(info, 0)),
                              b.Compare(Direction::kNe, first, none));
  return b.Select(was_missed, b.Add(first, b.Like(first, 1)), info);
}

// With no elements to factor or no reflectors to apply, each orthogonal factor is the identity.
Operands TrivialResults(Builder& b, const SolverCall& call, const Operands& operands,
                        const std::vector<Shape>& shapes) {
  Operands results = b.Elements(b.Zeros(Shape::Tuple(shapes)));
  const auto identity = [&](Value like) {
    return b.Convert(WhereRowIs(b, Direction::kEq, like), like->type());
  };
  results[0] = call.Has(kGivesQ) ? identity(results[0]) : operands[0];
  for (size_t i = 0; const SolverArray array : Info(call.routine).results) {
    Value& result = results[i++];
    if (array == SolverArray::kU || array == SolverArray::kVt) result = identity(result);
    if (array == SolverArray::kColumnOrder)
      result = b.Add(IndexAlong(b, result, 1), b.Like(result, 1));
  }
  return results;
}

Operands CallByColumns(Builder& b, const CallRegistry& calls, const SolverCall& call,
                       Operands operands, const std::vector<Shape>& shapes) {
  const int64_t rank = operands[0]->rank();
  const auto stored = [&](const Shape& shape) {
    const auto own = shape.dims.begin() + rank - 2;
    Dims dims = {Product({shape.dims.begin(), own})};
    std::reverse_copy(own, shape.dims.end(), std::back_inserter(dims));
    return Shape(shape.type, dims);
  };
  for (Value& x : operands)
    x = b.Reshape(x->rank() == rank ? MatricesTransposed(b, x) : x, stored(x->shape).dims);
  std::vector<Shape> declared;
  std::ranges::transform(shapes, std::back_inserter(declared), stored);
  Operands results = b.Elements(b.Make(Op::kCustomCall, operands,
                                       CustomCallAttrs{.target = std::string(kSolverTarget),
                                                       .config = CallConfig(call),
                                                       .definition = calls.Find(kSolverTarget)},
                                       Shape::Tuple(declared)));
  for (size_t i = 0; Value& x : results) {
    const Shape& shape = shapes[i++];
    x = b.Reshape(shape.rank() == rank ? MatricesTransposed(b, x) : x, shape.dims);
  }
  return results;
}

}  // namespace

Value MatricesTransposed(Builder& b, Value matrices) {
  const int64_t rank = matrices->rank();
  return b.Transpose(matrices, Join(Sequence(rank - 2), Dims{rank - 1, rank - 2}));
}

Operands CallSolver(Builder& b, const Instruction& x, const CallRegistry& calls,
                    const SolverCall& call, Operands operands) {
  std::vector<Shape> given;
  for (Value operand : operands) given.push_back(operand->shape);
  const std::vector<Shape> shapes = SolverResults(x, call, given);
  if (std::ranges::any_of(given, [](const Shape& shape) { return shape.size() == 0; }))
    return TrivialResults(b, call, operands, shapes);

  // An iteration on a NaN may never end, so the library gets zeros in place of such a matrix.
  Value a = operands[0], is_finite = nullptr;
  if (call.Has(kSpectral) && call.Has(kReadsTriangle))
    operands[0] = b.Select(InTriangle(b, a, call.lower), a, b.Like(a, 0));
  if (call.Has(kSpectral)) {
    is_finite = IsFinite(b, operands[0]);
    operands[0] = SelectMatrices(b, is_finite, operands[0], 0);
  }
  Operands results = CallByColumns(b, calls, call, operands, shapes);
  for (size_t i = 0; is_finite != nullptr && i < results.size(); ++i) {
    results[i] =
        SelectMatrices(b, is_finite, results[i],
                       i + 1 < results.size() ? std::complex<double>(NAN, NAN) : kIllegalMatrix);
  }

  if (call.routine == Solver::kPotrf) results[1] = InfoWithNanPivots(b, results[0], results[1]);
  if (call.Has(kKeepsOtherTriangle))
    results[0] = b.Select(InTriangle(b, a, call.lower), results[0], a);
  if (call.Has(kDestroysMatrix) || (call.Has(kGivesVectors) && !call.vectors)) results[0] = a;
  return results;
}

Value AsSolverCall(Builder& b, const Instruction& x, const CallRegistry& calls,
                   int64_t smallest_order) {
  const int64_t order = x.operand(0)->dims().back();
  if (order < smallest_order || x.shape.size() == 0 ||
      std::max(order * order, x.dims().back() * x.dims()[x.rank() - 2]) > INT32_MAX)
    return nullptr;
  const Type type = WorkingType(x.type());
  Value a = b.Convert(x.operand(0), type);
  if (x.Is(Op::kTriangularSolve)) {
    const auto& [left_side, lower, unit_diagonal, transpose] = x.attrs<TriangularSolveAttrs>();
    return b.Convert(
        CallSolver(b, x, calls, {Solver::kTrsm, lower, left_side, unit_diagonal, transpose},
                   {b.Convert(x.operand(1), type), a})[0],
        x.type());
  }
  const bool lower = x.attrs<CholeskyAttrs>().lower;
  const Operands results = CallSolver(b, x, calls, {Solver::kPotrf, lower}, {a});
  Value is_definite = b.Compare(Direction::kEq, results[1], b.Like(results[1], 0));
  Value factor = b.Select(InTriangle(b, a, lower), results[0], b.Like(a, 0));
  return b.Convert(SelectMatrices(b, is_definite, factor, NAN), x.type());
}

}  // namespace hlorun
