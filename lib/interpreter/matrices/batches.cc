// From arrays to their matrices, and back.
#include "interpreter/arrays.h"
#include "interpreter/matrices/matrix.h"
#include "interpreter/ops.h"
#include "ir/custom_call.h"

namespace hlorun::interpreter {
namespace {

// The arrays have one batch dimension, and then columns and rows.
Literal ForEachMatrix(Values operands, const Shape& shape,
                      absl::FunctionRef<Matrices(Matrices)> compute) {
  Literal result(shape);
  std::vector<Literal> arrays = result.Leaves();
  const int64_t count = operands[0].dims()[0];
  if (operands[0].size() == 0) return Literal::Filled(shape, {});
  const int64_t work = operands[0].size() / count * operands[0].dims().back();
  ParallelFor(count, work, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      Matrices given;
      for (const Literal& array : operands) {
        Matrix& matrix =
            given.emplace_back(array.dims().back(), array.dims().size() > 2 ? array.dims()[1] : 1);
        for (int64_t at = number * std::ssize(matrix.values); Complex& x : matrix.values)
          x = ToComplex(array.type(), array.Get(at++));
      }
      const Matrices computed = compute(std::move(given));
      for (size_t i = 0; i < arrays.size(); ++i) {
        const int64_t size = arrays[i].size() / count;
        for (int64_t at = 0; at < size; ++at)
          arrays[i].Set(number * size + at, MakeScalar(arrays[i].type(), computed[i].values[at]));
      }
    }
  });
  return result;
}

Matrices Compute(const SolverCall& call, bool is_real, Matrices given) {
  Matrix a = std::move(given[0]);
  switch (call.routine) {
    case Solver::kPotrf: return Potrf(std::move(a), call.lower);
    case Solver::kGetrf: return Getrf(std::move(a));
    case Solver::kGeqrf: return Geqrf(std::move(a));
    case Solver::kGeqp3: return Geqp3(std::move(a), given[1]);
    case Solver::kOrgqr: return {TimesQ(Matrix::Identity(a.rows, a.columns), a, given[1])};
    case Solver::kOrmqr:
      return {TimesQ(std::move(a), given[1], given[2], call.left_side,
                     call.transpose != MatrixTranspose::kNone)};
    case Solver::kSyevd: return Syevd(a, call.lower);
    case Solver::kGeev: return Geev(std::move(a), is_real, call.vectors || call.left_vectors);
    case Solver::kGees: return Gees(std::move(a), is_real);
    case Solver::kGehrd: return Gehrd(a, call.low - 1, call.high.value_or(a.rows));
    case Solver::kSytrd: return Sytrd(a, call.lower);
    case Solver::kGesdd:
    case Solver::kGesvd: return Gesvd(std::move(a), call.full_matrices);
    case Solver::kTrsm: break;
  }
  Bug("a triangular solve is evaluated as the op is");
}

}  // namespace

Literal CallSolver(const Instruction& x, Values operands) {
  const SolverCall& call = ConfigOf<SolverCall>(x);
  if (call.routine == Solver::kTrsm) {  // transposed, as its arrays are
    return Literal::Tuple(
        {TriangularSolve({!call.left_side, !call.lower, call.unit_diagonal, call.transpose},
                         operands[1], operands[0])});
  }
  return ForEachMatrix(operands, x.shape, [&](Matrices given) {
    return Compute(call, !IsComplex(operands[0].type()), std::move(given));
  });
}

Literal TridiagonalSolve(Values operands, bool is_perturbed) {
  const Literal& b = operands[3];
  const Dims batch(b.dims().begin(), b.dims().end() - 2);
  const int64_t count = Product(batch), n = operands[0].dims().back();
  std::vector<Literal> arrays = {
      Transposed(b.ViewAs(Shape(b.type(), {count, n, b.dims().back()})), {0, 2, 1})};
  for (const Literal& diagonal : operands.first(3))
    arrays.push_back(diagonal.ViewAs(Shape(b.type(), {count, n})));
  const Shape shape = Shape::Tuple({arrays[0].shape(), Shape(Type::kS32, batch)});
  const FloatFormat& format = FormatOf(PartType(b.type()));
  const FloatLimits limits{std::ldexp(1, -format.mantissa_bits), std::ldexp(1, 1 - format.bias)};
  const Literal solved = ForEachMatrix(arrays, shape, [&](Matrices given) {
    return Gtsv(given[1], given[2], given[3], given[0],
                is_perturbed ? std::optional(limits) : std::nullopt);
  });
  return Literal::Tuple(
      {Transposed(solved.elements()[0], {0, 2, 1}).ViewAs(b.shape()), solved.elements()[1]});
}

}  // namespace hlorun::interpreter
