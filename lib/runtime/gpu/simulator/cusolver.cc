// cuSOLVER and classic cuBLAS. Each call is checked, and computed by the host's LAPACK from its
// arguments alone. Whatever NVIDIA's documents leave undefined afterwards is poisoned.
#include <cstring>

#include "runtime/cpu/lapack.h"
#include "runtime/gpu/libraries/cusolver_api.h"
#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

using Status = cusolverStatus_t;
constexpr int kPoison = 0xff;

// A handle of either library is the address of one.
CUstream& StreamOf(void* handle) { return *static_cast<CUstream*>(handle); }

template <typename Result, typename Handle>
Result Create(Handle* handle) {
  if (IsCapturing() || !LibrariesStart())
    return static_cast<Result>(CUSOLVER_STATUS_NOT_INITIALIZED);
  *handle = reinterpret_cast<Handle>(new CUstream());
  return {};
}

template <typename Result, typename Handle>
Result Destroy(Handle handle) {
  delete &StreamOf(handle);
  return {};
}

template <typename Result, typename Handle>
Result SetStream(Handle handle, CUstream stream) {
  StreamOf(handle) = stream;
  return {};
}

cublasStatus_t ForBlas(Status status) {
  return status == CUSOLVER_STATUS_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

// The real ones may wait for the device, so none may be recorded.
Status Perform(void* handle, const std::vector<Literal>& arrays,
               const std::function<void()>& work) {
  if (!std::ranges::all_of(arrays, [](const Literal& array) {
        return array.size() == 0 || array.data() != nullptr;
      }))
    return CUSOLVER_STATUS_INVALID_VALUE;
  const CUresult result = Unrecorded("a solver", [&] {
    return Submit(StreamOf(handle), [&] {
      work();
      return CUDA_SUCCESS;
    });
  });
  return result == CUDA_SUCCESS ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_EXECUTION_FAILED;
}

void Poison(const Literal& array) { std::memset(array.data(), kPoison, array.shape().bytes()); }

void WriteAdjoint(const Literal& from, Literal to) {
  const Literal transposed = Transposed(from, {0, 2, 1});
  for (int64_t i = 0; i < to.size(); ++i)
    to.Set(i, MakeScalar(to.type(), std::conj(ToComplex(to.type(), transposed.Get(i)))));
}

template <typename T, Type kType>
struct Routines {
  using Real = std::conditional_t<PartType(kType) == Type::kF32, float, double>;
  using Handle = cusolverDnHandle_t;
  using Fill = cublasFillMode_t;

  static Literal Vector(const void* at, int size, Type type = kType) {
    return ViewOf(at, Shape(type, {1, size}));
  }
  static Literal Info(const int* at) { return Vector(at, 1, Type::kS32); }
  // Only packed ones are simulated.
  static Literal Matrix(const void* at, int rows, int columns, int stride) {
    return ViewOf(stride == rows && rows > 0 && columns > 0 ? at : nullptr,
                  Shape(kType, {1, std::max(columns, 1), std::max(rows, 1)}));
  }
  static int WorkCount(int m, int n) { return 3 * (m + n); }
  static Status Ask(int* count, int m, int n) {
    *count = WorkCount(m, n);
    return CUSOLVER_STATUS_SUCCESS;
  }
  static Literal Work(void* at, int count, int m, int n) {
    return Vector(count >= WorkCount(m, n) ? at : nullptr, WorkCount(m, n));
  }
  static bool IsLower(Fill fill) { return fill == CUBLAS_FILL_MODE_LOWER; }
  static bool Is(const T* factor, Real value) {
    const T wanted{value};
    return std::memcmp(factor, &wanted, sizeof(T)) == 0;  // NOLINT(*-memory-comparison)
  }

  // `outputs` begins with the matrix that is overwritten.
  static Status Solve(
      void* handle, const SolverCall& call, const std::vector<Literal>& others,
      const std::vector<Literal>& outputs, const std::vector<Literal>& scratch = {},
      const std::function<void()>& finish = [] {}) {
    return Perform(handle, Join(others, outputs, scratch), [&] {
      std::ranges::for_each(scratch, Poison);
      SolveWithLapack(call, Join(std::vector{outputs[0]}, others), outputs, nullptr);
      finish();
    });
  }

  // Calls `solve` with the number of each matrix, once the `tables` of their addresses are
  // readable.
  static Status ForEach(void* handle, std::initializer_list<const T* const*> tables, int count,
                        const std::function<Status(int)>& solve) {
    std::vector<Literal> arrays;
    for (const T* const* table : tables)
      arrays.push_back(Vector(static_cast<const void*>(table), count, Type::kU64));
    Status status = Perform(handle, arrays, [] {});
    for (int i = 0; i < count && status == CUSOLVER_STATUS_SUCCESS; ++i) status = solve(i);
    return status;
  }

  static Status Potrf(Handle handle, Fill fill, int n, T* a, int lda,
                      const std::vector<Literal>& work, int* info) {
    return Solve(handle, {Solver::kPotrf, IsLower(fill)}, {}, {Matrix(a, n, n, lda), Info(info)},
                 work, [&] {
                   for (int64_t i = 0; i < int64_t{n} * n; ++i) {
                     if (IsLower(fill) ? i % n < i / n : i % n > i / n)
                       std::memset(&a[i], kPoison, sizeof(T));
                   }
                 });
  }

  static Status Getrf(void* handle, int m, int n, T* a, int lda, const std::vector<Literal>& work,
                      int* pivots, int* info) {
    return Solve(handle, {Solver::kGetrf}, {},
                 {Matrix(a, m, n, lda), Vector(pivots, std::min(m, n), Type::kS32), Info(info)},
                 work);
  }

  static Status Trsm(void* handle, cublasSideMode_t side, Fill fill, cublasOperation_t operation,
                     cublasDiagType_t diagonal, int m, int n, const T* alpha, const T* a, int lda,
                     T* b, int ldb) {
    const int order = side == CUBLAS_SIDE_LEFT ? m : n;
    if (!Is(alpha, 1)) return CUSOLVER_STATUS_NOT_SUPPORTED;
    return Solve(
        handle,
        {Solver::kTrsm, IsLower(fill), side == CUBLAS_SIDE_LEFT, diagonal == CUBLAS_DIAG_UNIT,
         operation == CUBLAS_OP_N   ? MatrixTranspose::kNone
         : operation == CUBLAS_OP_T ? MatrixTranspose::kTranspose
                                    : MatrixTranspose::kAdjoint},
        {Matrix(a, order, order, lda)}, {Matrix(b, m, n, ldb)});
  }

  static bool IsAdjoint(cublasOperation_t operation) {
    return operation == (IsComplex(kType) ? CUBLAS_OP_C : CUBLAS_OP_T);
  }

  static Status Ormqr(Handle handle, cublasSideMode_t side, cublasOperation_t operation, int m,
                      int n, int k, const T* a, int lda, const T* tau, T* c, int ldc, T* work,
                      int count, int* info) {
    if (operation != CUBLAS_OP_N && !IsAdjoint(operation)) return CUSOLVER_STATUS_INVALID_VALUE;
    return Solve(
        handle,
        {.routine = Solver::kOrmqr,
         .left_side = side == CUBLAS_SIDE_LEFT,
         .transpose = IsAdjoint(operation) ? MatrixTranspose::kAdjoint : MatrixTranspose::kNone},
        {Matrix(a, side == CUBLAS_SIDE_LEFT ? m : n, k, lda), Vector(tau, k)},
        {Matrix(c, m, n, ldc)}, {Work(work, count, m, n), Info(info)});
  }

  static Status Gesvdj(Handle handle, cusolverEigMode_t job, int is_economical, int m, int n, T* a,
                       int lda, Real* values, T* u, int ldu, T* v, int ldv, T* work, int count,
                       int* info, gesvdjInfo_t) {
    const int k = std::min(m, n), columns = is_economical != 0 ? k : n;
    const SolverCall call{.routine = Solver::kGesvd,
                          .vectors = job == CUSOLVER_EIG_MODE_VECTOR,
                          .full_matrices = is_economical == 0};
    const Literal matrix = Matrix(a, m, n, lda),
                  left = Matrix(u, m, is_economical != 0 ? k : m, ldu),
                  right = Matrix(v, n, columns, ldv), adjoint(Shape(kType, {1, n, columns}));
    return Solve(handle, call, {},
                 {matrix, Vector(values, k, PartType(kType)), left, adjoint, Info(info)},
                 {Work(work, count, m, n), left, right}, [&] {
                   if (call.vectors) WriteAdjoint(adjoint, right);
                   Poison(matrix);
                 });
  }

  static Status Geev(Handle handle, bool has_vectors, int n, void* a, int lda, void* values,
                     void* vectors, int ldv, const Literal& work, int* info) {
    const Literal matrix = Matrix(a, n, n, lda), none(Shape(kType, {1, 0, 0}));
    return Solve(handle, {.routine = Solver::kGeev, .vectors = has_vectors}, {},
                 {matrix, Vector(values, n, ComplexType(PartType(kType))), none,
                  has_vectors ? Matrix(vectors, n, n, ldv) : none, Info(info)},
                 {work}, [&] { Poison(matrix); });
  }

  template <typename Table>
  static Table Filled() {
    return {
        .potrf_size = [](Handle, Fill, int n, T*, int, int* count) { return Ask(count, n, n); },
        .potrf =
            [](Handle handle, Fill fill, int n, T* a, int lda, T* work, int count, int* info) {
              return Potrf(handle, fill, n, a, lda, {Work(work, count, n, n)}, info);
            },
        .getrf_size = [](Handle, int m, int n, T*, int, int* count) { return Ask(count, m, n); },
        .getrf =
            [](Handle handle, int m, int n, T* a, int lda, T* work, int* pivots, int* info) {
              return Getrf(handle, m, n, a, lda, {Work(work, INT32_MAX, m, n)}, pivots, info);
            },
        .geqrf_size = [](Handle, int m, int n, T*, int, int* count) { return Ask(count, m, n); },
        .geqrf =
            [](Handle handle, int m, int n, T* a, int lda, T* tau, T* work, int count, int* info) {
              return Solve(handle, {Solver::kGeqrf}, {},
                           {Matrix(a, m, n, lda), Vector(tau, std::min(m, n))},
                           {Work(work, count, m, n), Info(info)});
            },
        .orgqr_size = [](Handle, int m, int n, int, const T*, int, const T*,
                         int* count) { return Ask(count, m, n); },
        .orgqr =
            [](Handle handle, int m, int n, int k, T* a, int lda, const T* tau, T* work, int count,
               int* info) {
              if (m < n || n < k) return CUSOLVER_STATUS_INVALID_VALUE;
              return Solve(handle, {Solver::kOrgqr}, {Vector(tau, k)}, {Matrix(a, m, n, lda)},
                           {Work(work, count, m, n), Info(info)});
            },
        .ormqr_size = [](Handle, auto, auto, int m, int n, int, const T*, int, const T*, const T*,
                         int, int* count) { return Ask(count, m, n); },
        .ormqr = Ormqr,
        .syevd_size = [](Handle, auto, Fill, int n, const T*, int, const Real*,
                         int* count) { return Ask(count, n, n); },
        .syevd =
            [](Handle handle, auto job, Fill fill, int n, T* a, int lda, Real* values, T* work,
               int count, int* info) {
              return Solve(handle,
                           {.routine = Solver::kSyevd,
                            .lower = IsLower(fill),
                            .vectors = job == CUSOLVER_EIG_MODE_VECTOR},
                           {},
                           {Matrix(a, n, n, lda), Vector(values, n, PartType(kType)), Info(info)},
                           {Work(work, count, n, n)});
            },
        .sytrd_size = [](Handle, Fill, int n, const T*, int, const Real*, const Real*, const T*,
                         int* count) { return Ask(count, n, n); },
        .sytrd =
            [](Handle handle, Fill fill, int n, T* a, int lda, Real* d, Real* e, T* tau, T* work,
               int count, int* info) {
              return Solve(handle, {Solver::kSytrd, IsLower(fill)}, {},
                           {Matrix(a, n, n, lda), Vector(d, n, PartType(kType)),
                            Vector(e, n - 1, PartType(kType)), Vector(tau, n - 1)},
                           {Work(work, count, n, n), Info(info)});
            },
        .gesvdj_size = [](Handle, auto, int, int m, int n, const T*, int, const Real*, const T*,
                          int, const T*, int, int* count,
                          gesvdjInfo_t) { return Ask(count, m, n); },
        .gesvdj = Gesvdj,
        .potrf_batched =
            [](Handle handle, Fill fill, int n, T** a, int lda, int* info, int count) {
              return ForEach(handle, {a}, count, [&](int i) {
                return Potrf(handle, fill, n, a[i], lda, {}, info + i);
              });
            },
        .getrf_batched =
            [](cublasHandle_t handle, int n, T* const* a, int lda, int* pivots, int* info,
               int count) {
              return ForBlas(ForEach(handle, {a}, count, [&](int i) {
                return Getrf(handle, n, n, a[i], lda, {}, pivots + int64_t{i} * n, info + i);
              }));
            },
        .trsm = [](auto... arguments) { return ForBlas(Trsm(arguments...)); },
        .trsm_batched =
            [](cublasHandle_t handle, auto side, Fill fill, auto operation, auto diagonal, int m,
               int n, const T* alpha, const T* const* a, int lda, T* const* b, int ldb, int count) {
              return ForBlas(ForEach(handle, {a, b}, count, [&](int i) {
                return Trsm(handle, side, fill, operation, diagonal, m, n, alpha, a[i], lda, b[i],
                            ldb);
              }));
            },
        .geam =
            [](cublasHandle_t handle, auto of_a, auto of_b, int m, int n, const T* alpha,
               const T* a, int lda, const T* beta, const T* b, int ldb, T* c, int ldc) {
              if (!IsAdjoint(of_a) || !IsAdjoint(of_b) || !Is(alpha, 1) || !Is(beta, 0) || c == a ||
                  c == b)
                return CUBLAS_STATUS_NOT_SUPPORTED;
              const Literal from = Matrix(a, n, m, lda), to = Matrix(c, m, n, ldc);
              return ForBlas(Perform(handle, {from, to, Matrix(b, n, m, ldb)},
                                     [&] { WriteAdjoint(from, to); }));
            }};
  }
};

using F32 = Routines<float, Type::kF32>;
using F64 = Routines<double, Type::kF64>;
using C64 = Routines<cuComplex, Type::kC64>;
using C128 = Routines<cuDoubleComplex, Type::kC128>;

constexpr size_t kGeevBytes = 1000;  // on the device, and on the host

Status Geev(cusolverDnHandle_t handle, cusolverDnParams_t, cusolverEigMode_t left,
            cusolverEigMode_t right, int64_t n, cudaDataType type, void* a, int64_t lda,
            cudaDataType of_values, void* values, cudaDataType, void*, int64_t,
            cudaDataType of_vectors, void* vectors, int64_t ldv, cudaDataType computed, void* work,
            size_t bytes, void* host_work, size_t host_bytes, int* info) {
  const bool is_single = type == CUDA_R_32F || type == CUDA_C_32F;
  if (left != CUSOLVER_EIG_MODE_NOVECTOR || of_values != (is_single ? CUDA_C_32F : CUDA_C_64F) ||
      of_vectors != type || computed != type || std::min(bytes, host_bytes) < kGeevBytes)
    return CUSOLVER_STATUS_INVALID_VALUE;
  std::memset(host_work, kPoison, kGeevBytes);
  const auto geev = type == CUDA_R_32F   ? F32::Geev
                    : type == CUDA_R_64F ? F64::Geev
                    : is_single          ? C64::Geev
                                         : C128::Geev;
  return geev(handle, right == CUSOLVER_EIG_MODE_VECTOR, static_cast<int>(n), a,
              static_cast<int>(lda), values, vectors, static_cast<int>(ldv),
              ViewOf(work, Shape(Type::kU8, {kGeevBytes})), info);
}

}  // namespace

std::shared_ptr<const CusolverApi> Cusolver() {
  return std::make_shared<const CusolverApi>(
      CusolverApi{.cusolverGetProperty = [](auto, int*) { return CUSOLVER_STATUS_SUCCESS; },
                  .cusolverDnCreate = Create,
                  .cusolverDnDestroy = Destroy,
                  .cusolverDnSetStream = SetStream,
                  .cusolverDnCreateParams = Create,
                  .cusolverDnDestroyParams = Destroy,
                  .cusolverDnCreateGesvdjInfo = Create,
                  .cusolverDnDestroyGesvdjInfo = Destroy,
                  .cublasCreate = Create,
                  .cublasDestroy = Destroy,
                  .cublasSetStream = SetStream,
                  .cusolverDnXgeev_bufferSize =
                      [](auto... arguments) {
                        const std::tuple all(arguments...);
                        *std::get<sizeof...(arguments) - 2>(all) =
                            *std::get<sizeof...(arguments) - 1>(all) = kGeevBytes;
                        return CUSOLVER_STATUS_SUCCESS;
                      },
                  .cusolverDnXgeev = Geev,
                  .f32 = F32::Filled<CusolverApi::F32>(),
                  .f64 = F64::Filled<CusolverApi::F64>(),
                  .c64 = C64::Filled<CusolverApi::C64>(),
                  .c128 = C128::Filled<CusolverApi::C128>()});
}

}  // namespace hlorun::simulator
