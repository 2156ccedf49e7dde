#include "runtime/gpu/simulator/solver_routines.h"

#include <cstring>

#include "runtime/cpu/lapack.h"

namespace hlorun::simulator {
namespace {

using Status = SolverRoutines::Status;
constexpr int kPoison = 0xff;

int64_t RowsOf(const Literal& matrix) { return matrix.dims()[2]; }
int64_t ColumnsOf(const Literal& matrix) { return matrix.dims()[1]; }
bool IsLower(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_LOWER; }

void Poison(const Literal& array) { std::memset(array.data(), kPoison, array.shape().bytes()); }

void WriteAdjoint(const Literal& from, Literal to) {
  const Literal transposed = Transposed(from, {0, 2, 1});
  for (int64_t i = 0; i < to.size(); ++i)
    to.Set(i, MakeScalar(to.type(), std::conj(ToComplex(to.type(), transposed.Get(i)))));
}

}  // namespace

Literal SolverRoutines::Matrix(const void* at, int64_t rows, int64_t columns,
                               int64_t stride) const {
  return ViewOf(stride == rows && rows > 0 && columns > 0 ? at : nullptr,
                Shape(type_, {1, std::max<int64_t>(columns, 1), std::max<int64_t>(rows, 1)}));
}

bool SolverRoutines::Is(const void* factor, double value) const {
  const Literal wanted = Literal::Filled(Shape(type_), MakeScalar(type_, value));
  return std::memcmp(factor, wanted.data(), ByteWidth(type_)) == 0;
}

// The real ones may wait for the device, so none may be recorded.
Status SolverRoutines::Perform(const std::vector<Literal>& arrays,
                               const std::function<void()>& work) const {
  if (!std::ranges::all_of(arrays, [](const Literal& array) {
        return array.size() == 0 || array.data() != nullptr;
      }))
    return CUSOLVER_STATUS_INVALID_VALUE;
  const CUresult result = Unrecorded("a solver", [&] {
    return Submit(StreamOf(handle_), [&] {
      work();
      return CUDA_SUCCESS;
    });
  });
  return result == CUDA_SUCCESS ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_EXECUTION_FAILED;
}

Status SolverRoutines::Solve(const SolverCall& call, const std::vector<Literal>& others,
                             const std::vector<Literal>& outputs, const Scratch& scratch,
                             const std::function<void()>& finish) const {
  return Perform(Join(others, outputs, scratch), [&] {
    std::ranges::for_each(scratch, Poison);
    SolveWithLapack(call, Join(std::vector{outputs[0]}, others), outputs, nullptr);
    finish();
  });
}

Status SolverRoutines::ForEach(std::initializer_list<Table> tables, int count,
                               const std::function<Status(int64_t)>& solve) const {
  constexpr int kLargestBatch = 65535;
  if (count > kLargestBatch) return CUSOLVER_STATUS_INVALID_VALUE;
  std::vector<Literal> arrays;
  for (const Table table : tables)
    arrays.push_back(ViewOf(table.start, Shape(Type::kU64, {count})));
  Status status = Perform(arrays, [] {});
  for (int i = 0; i < count && status == CUSOLVER_STATUS_SUCCESS; ++i) status = solve(i);
  return status;
}

Status SolverRoutines::Potrf(cublasFillMode_t fill, const Literal& a, const Scratch& scratch,
                             int* info) const {
  return Solve({Solver::kPotrf, IsLower(fill)}, {}, {a, Integers(info)}, scratch,
               [&, n = RowsOf(a)] {
                 for (int64_t i = 0; i < a.size(); ++i) {
                   if (IsLower(fill) ? i % n < i / n : i % n > i / n)
                     std::memset(a.data() + i * ByteWidth(type_), kPoison, ByteWidth(type_));
                 }
               });
}

Status SolverRoutines::Getrf(const Literal& a, const Literal& pivots, const Scratch& scratch,
                             int* info) const {
  const Literal narrow(Shape(Type::kS32, pivots.dims()));
  return Solve({Solver::kGetrf}, {}, {a, narrow, Integers(info)},
               Join(scratch, std::vector{pivots}), [&] {
                 Literal given = pivots;
                 for (int64_t i = 0; i < given.size(); ++i)
                   given.Set(i, MakeScalar(given.type(), ToDouble(Type::kS32, narrow.Get(i))));
               });
}

Status SolverRoutines::Syevd(cusolverEigMode_t job, cublasFillMode_t fill, const Literal& a,
                             void* values, const Scratch& scratch, int* info) const {
  return Solve({.routine = Solver::kSyevd,
                .lower = IsLower(fill),
                .vectors = job == CUSOLVER_EIG_MODE_VECTOR},
               {}, {a, Reals(values, RowsOf(a)), Integers(info)}, scratch);
}

Status SolverRoutines::Geev(cusolverEigMode_t job, const Literal& a, void* values,
                            const Literal& vectors, const Scratch& scratch, int* info) const {
  const bool has_vectors = job == CUSOLVER_EIG_MODE_VECTOR;
  const Literal none(Shape(type_, {1, 0, 0}));
  return Solve({.routine = Solver::kGeev, .vectors = has_vectors}, {},
               {a, ViewOf(values, Shape(ComplexType(PartType(type_)), {1, RowsOf(a)})), none,
                has_vectors ? vectors : none, Integers(info)},
               scratch, [&] { Poison(a); });
}

Status SolverRoutines::Gesvd(const SolverCall& call, bool is_jacobi, const Literal& a, void* values,
                             const Literal& u, const Literal& v, Scratch scratch, int* info) const {
  if (!is_jacobi && RowsOf(a) < ColumnsOf(a)) return CUSOLVER_STATUS_INVALID_VALUE;
  if (is_jacobi) scratch.insert(scratch.end(), {u, v});
  const Literal none(Shape(type_, {1, 0, 0}));
  const Literal vt = !call.vectors ? none
                     : is_jacobi   ? Literal(Shape(type_, {1, RowsOf(v), ColumnsOf(v)}))
                                   : v;
  return Solve(call, {},
               {a, Reals(values, std::min(RowsOf(a), ColumnsOf(a))), call.vectors ? u : none, vt,
                Integers(info)},
               scratch, [&] {
                 if (call.vectors && is_jacobi) WriteAdjoint(vt, v);
                 Poison(a);
               });
}

Status SolverRoutines::Trsm(cublasSideMode_t side, cublasFillMode_t fill,
                            cublasOperation_t operation, cublasDiagType_t diagonal, int m, int n,
                            const void* alpha, const void* a, int lda, void* b, int ldb) const {
  const int order = side == CUBLAS_SIDE_LEFT ? m : n;
  if (!Is(alpha, 1)) return CUSOLVER_STATUS_NOT_SUPPORTED;
  return Solve(
      {Solver::kTrsm, IsLower(fill), side == CUBLAS_SIDE_LEFT, diagonal == CUBLAS_DIAG_UNIT,
       operation == CUBLAS_OP_N   ? MatrixTranspose::kNone
       : operation == CUBLAS_OP_T ? MatrixTranspose::kTranspose
                                  : MatrixTranspose::kAdjoint},
      {Matrix(a, order, order, lda)}, {Matrix(b, m, n, ldb)});
}

Status SolverRoutines::Ormqr(cublasSideMode_t side, cublasOperation_t operation,
                             const Literal& reflectors, const void* tau, const Literal& c,
                             const Scratch& scratch) const {
  if (operation != CUBLAS_OP_N && !IsAdjoint(operation)) return CUSOLVER_STATUS_INVALID_VALUE;
  return Solve(
      {.routine = Solver::kOrmqr,
       .left_side = side == CUBLAS_SIDE_LEFT,
       .transpose = IsAdjoint(operation) ? MatrixTranspose::kAdjoint : MatrixTranspose::kNone},
      {reflectors, Vector(tau, ColumnsOf(reflectors))}, {c}, scratch);
}

Status SolverRoutines::Geam(cublasOperation_t of_a, cublasOperation_t of_b, int m, int n,
                            const void* alpha, const void* a, int lda, const void* beta,
                            const void* b, int ldb, void* c, int ldc) const {
  if (!IsAdjoint(of_a) || !IsAdjoint(of_b) || !Is(alpha, 1) || !Is(beta, 0) || c == a || c == b)
    return CUSOLVER_STATUS_NOT_SUPPORTED;
  const Literal from = Matrix(a, n, m, lda), to = Matrix(c, m, n, ldc);
  return Perform({from, to, Matrix(b, n, m, ldb)}, [&] { WriteAdjoint(from, to); });
}

Status SolverRoutines::Gemm(cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k,
                            const void* alpha, const void* a, int lda, const void* b, int ldb,
                            const void* beta, const Literal& c) const {
  const bool takes_adjoint = IsAdjoint(of_b);
  if (of_a != CUBLAS_OP_N || (of_b != CUBLAS_OP_N && !takes_adjoint) || !Is(alpha, 1) ||
      !Is(beta, 0))
    return CUSOLVER_STATUS_NOT_SUPPORTED;
  if (lda < m || ldb < (takes_adjoint ? n : k)) return CUSOLVER_STATUS_INVALID_VALUE;
  const Literal left = Matrix(a, lda, k, lda), right = Matrix(b, ldb, takes_adjoint ? k : n, ldb);
  return Perform({left, right, c}, [&] {
    Literal product = c;
    for (int64_t i = 0; i < product.size(); ++i) {
      std::complex<double> sum = 0;
      for (int64_t row = i % m, column = i / m, j = 0; j < k; ++j) {
        const auto factor =
            ToComplex(type_, right.Get(takes_adjoint ? j * ldb + column : column * ldb + j));
        sum += ToComplex(type_, left.Get(j * lda + row)) *
               (takes_adjoint ? std::conj(factor) : factor);
      }
      product.Set(i, MakeScalar(type_, sum));
    }
  });
}

Status SolverRoutines::Copy(int count, const void* from, int from_step, void* to,
                            int to_step) const {
  const Literal source = Vector(from, int64_t{count - 1} * from_step + 1);
  Literal destination = Vector(to, int64_t{count - 1} * to_step + 1);
  return Perform({source, destination}, [&] {
    for (int64_t i = 0; i < count; ++i) destination.Set(i * to_step, source.Get(i * from_step));
  });
}

}  // namespace hlorun::simulator
