// What the simulated cuSOLVER and classic cuBLAS compute. Each call is checked, and computed by the
// host's LAPACK from its arguments alone. Whatever NVIDIA's documents leave undefined afterwards is
// poisoned.
#pragma once

#include "ir/attributes/solver.h"
#include "runtime/gpu/libraries/cusolver_api.h"
#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {

// A handle of either library is the address of one.
inline CUstream& StreamOf(void* handle) { return *static_cast<CUstream*>(handle); }

// An array that is not all in device memory, or a workspace that is too small, has null data.
class SolverRoutines {
 public:
  using Status = cusolverStatus_t;
  using Scratch = std::vector<Literal>;

  SolverRoutines(void* handle, Type type) : handle_(handle), type_(type) {}

  // Only packed ones are simulated.
  Literal Matrix(const void* at, int64_t rows, int64_t columns, int64_t stride) const;
  Literal Vector(const void* at, int64_t size) const { return ViewOf(at, Shape(type_, {1, size})); }
  Literal Reals(const void* at, int64_t size) const {
    return ViewOf(at, Shape(PartType(type_), {1, size}));
  }
  static Literal Integers(const void* at, int64_t size = 1) {
    return ViewOf(at, Shape(Type::kS32, {1, size}));
  }

  // `outputs` begins with the matrix that is overwritten.
  Status Solve(
      const SolverCall& call, const std::vector<Literal>& others,
      const std::vector<Literal>& outputs, const Scratch& scratch = {},
      const std::function<void()>& finish = [] {}) const;
  // The addresses of a batch's matrices.
  struct Table {
    template <typename T>
    Table(T* const* addresses) : start(static_cast<const void*>(addresses)) {}
    const void* start;
  };
  // Calls `solve` with the number of each matrix, once the tables are readable.
  Status ForEach(std::initializer_list<Table> tables, int count,
                 const std::function<Status(int64_t)>& solve) const;

  Status Potrf(cublasFillMode_t fill, const Literal& a, const Scratch& scratch, int* info) const;
  // The pivots may be s32 or s64.
  Status Getrf(const Literal& a, const Literal& pivots, const Scratch& scratch, int* info) const;
  Status Syevd(cusolverEigMode_t job, cublasFillMode_t fill, const Literal& a, void* values,
               const Scratch& scratch, int* info) const;
  Status Geev(cusolverEigMode_t job, const Literal& a, void* values, const Literal& vectors,
              const Scratch& scratch, int* info) const;
  // Jacobi's gives V and not V', and it writes to both factors in any case.
  Status Gesvd(const SolverCall& call, bool is_jacobi, const Literal& a, void* values,
               const Literal& u, const Literal& v, Scratch scratch, int* info) const;
  Status Trsm(cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t operation,
              cublasDiagType_t diagonal, int m, int n, const void* alpha, const void* a, int lda,
              void* b, int ldb) const;
  Status Ormqr(cublasSideMode_t side, cublasOperation_t operation, const Literal& reflectors,
               const void* tau, const Literal& c, const Scratch& scratch) const;

  // The two that we use only to move elements.
  Status Geam(cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, const void* alpha,
              const void* a, int lda, const void* beta, const void* b, int ldb, void* c,
              int ldc) const;
  Status Gemm(cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k,
              const void* alpha, const void* a, int lda, const void* b, int ldb, const void* beta,
              const Literal& c) const;
  Status Copy(int count, const void* from, int from_step, void* to, int to_step) const;

 private:
  Status Perform(const std::vector<Literal>& arrays, const std::function<void()>& work) const;
  bool IsAdjoint(cublasOperation_t operation) const {
    return operation == (IsComplex(type_) ? CUBLAS_OP_C : CUBLAS_OP_T);
  }
  bool Is(const void* factor, double value) const;

  void* handle_;
  Type type_;
};

}  // namespace hlorun::simulator
