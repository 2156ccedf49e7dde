// The entry points of cuSOLVER and classic cuBLAS, and the workspaces that they ask for.
#include <cstring>

#include "runtime/gpu/simulator/solver_routines.h"

namespace hlorun::simulator {
namespace {

using Status = cusolverStatus_t;
using Handle = cusolverDnHandle_t;
using Fill = cublasFillMode_t;
using Scratch = SolverRoutines::Scratch;

template <typename Result, typename Object>
Result Create(Object* handle) {
  if (IsCapturing() || !LibrariesStart())
    return static_cast<Result>(CUSOLVER_STATUS_NOT_INITIALIZED);
  *handle = reinterpret_cast<Object>(new CUstream());
  return {};
}

template <typename Result, typename Object>
Result Destroy(Object handle) {
  delete &StreamOf(handle);
  return {};
}

template <typename Result, typename Object>
Result SetStream(Object handle, CUstream stream) {
  StreamOf(handle) = stream;
  return {};
}

cublasStatus_t ForBlas(Status status) {
  return status == CUSOLVER_STATUS_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

// In elements. It is about what the real syevd asks for, which is the most of any routine.
int64_t WorkCount(int64_t m, int64_t n) { return 4 * m * n; }

// The 32-bit functions refuse what they cannot count.
Status Ask(int* count, int64_t m, int64_t n) {
  if (WorkCount(m, n) > INT32_MAX) return CUSOLVER_STATUS_INVALID_VALUE;
  *count = static_cast<int>(WorkCount(m, n));
  return CUSOLVER_STATUS_SUCCESS;
}

Literal Work(const SolverRoutines& r, void* at, int64_t count, int64_t m, int64_t n) {
  return r.Vector(count >= WorkCount(m, n) ? at : nullptr, WorkCount(m, n));
}

SolverCall Svd(bool has_vectors, bool is_full) {
  return {.routine = Solver::kGesvd, .vectors = has_vectors, .full_matrices = is_full};
}

template <typename Table, Type kType>
Table OfType() {
  using T = Table::Number;
  using Real = std::conditional_t<PartType(kType) == Type::kF32, float, double>;
  using Blas = cublasHandle_t;
  constexpr int kLargestForBatches = 32;
  return {
      .orgqr_size = [](Handle, int m, int n, int, const T*, int, const T*,
                       int* count) { return Ask(count, m, n); },
      .orgqr =
          [](Handle handle, int m, int n, int k, T* a, int lda, const T* tau, T* work, int count,
             int* info) {
            if (m < n || n < k) return CUSOLVER_STATUS_INVALID_VALUE;
            const SolverRoutines r(handle, kType);
            return r.Solve({Solver::kOrgqr}, {r.Vector(tau, k)}, {r.Matrix(a, m, n, lda)},
                           {Work(r, work, count, m, n), r.Integers(info)});
          },
      .ormqr_size = [](Handle, auto, auto, int m, int n, int, const T*, int, const T*, const T*,
                       int, int* count) { return Ask(count, m, n); },
      .ormqr =
          [](Handle handle, auto side, auto operation, int m, int n, int k, const T* a, int lda,
             const T* tau, T* c, int ldc, T* work, int count, int* info) {
            const SolverRoutines r(handle, kType);
            return r.Ormqr(side, operation, r.Matrix(a, side == CUBLAS_SIDE_LEFT ? m : n, k, lda),
                           tau, r.Matrix(c, m, n, ldc),
                           {Work(r, work, count, m, n), r.Integers(info)});
          },
      .sytrd_size = [](Handle, Fill, int n, const T*, int, const Real*, const Real*, const T*,
                       int* count) { return Ask(count, n, n); },
      .sytrd =
          [](Handle handle, Fill fill, int n, T* a, int lda, Real* d, Real* e, T* tau, T* work,
             int count, int* info) {
            const SolverRoutines r(handle, kType);
            return r.Solve(
                {Solver::kSytrd, fill == CUBLAS_FILL_MODE_LOWER}, {},
                {r.Matrix(a, n, n, lda), r.Reals(d, n), r.Reals(e, n - 1), r.Vector(tau, n - 1)},
                {Work(r, work, count, n, n), r.Integers(info)});
          },
      .gesvdj_size = [](Handle, auto, int, int m, int n, const T*, int, const Real*, const T*, int,
                        const T*, int, int* count, gesvdjInfo_t) { return Ask(count, m, n); },
      .gesvdj =
          [](Handle handle, auto job, int is_economical, int m, int n, T* a, int lda, Real* values,
             T* u, int ldu, T* v, int ldv, T* work, int count, int* info, gesvdjInfo_t) {
            const SolverRoutines r(handle, kType);
            const int most = is_economical != 0 ? std::min(m, n) : INT32_MAX;
            return r.Gesvd(Svd(job == CUSOLVER_EIG_MODE_VECTOR, is_economical == 0), true,
                           r.Matrix(a, m, n, lda), values, r.Matrix(u, m, std::min(m, most), ldu),
                           r.Matrix(v, n, std::min(n, most), ldv), {Work(r, work, count, m, n)},
                           info);
          },
      .syevj_batched_size =
          [](Handle, auto, Fill, int n, const T*, int, const Real*, int* count, syevjInfo_t, int) {
            return n > kLargestForBatches ? CUSOLVER_STATUS_INVALID_VALUE : Ask(count, n, n);
          },
      .syevj_batched =
          [](Handle handle, auto job, Fill fill, int n, T* a, int lda, Real* values, T* work,
             int count, int* info, syevjInfo_t, int batch) {
            const SolverRoutines r(handle, kType);
            return r.ForEach({}, batch, [&](int64_t i) {
              return r.Syevd(job, fill, r.Matrix(a + i * lda * n, n, n, lda), values + i * n,
                             {Work(r, work, count, n, n)}, info + i);
            });
          },
      .gesvdj_batched_size =
          [](Handle, auto, int m, int n, const T*, int, const Real*, const T*, int, const T*, int,
             int* count, gesvdjInfo_t, int) {
            return std::max(m, n) > kLargestForBatches ? CUSOLVER_STATUS_INVALID_VALUE
                                                       : Ask(count, m, n);
          },
      .gesvdj_batched =
          [](Handle handle, auto job, int m, int n, T* a, int lda, Real* values, T* u, int ldu,
             T* v, int ldv, T* work, int count, int* info, gesvdjInfo_t, int batch) {
            const SolverRoutines r(handle, kType);
            return r.ForEach({}, batch, [&](int64_t i) {
              return r.Gesvd(Svd(job == CUSOLVER_EIG_MODE_VECTOR, true), true,
                             r.Matrix(a + i * lda * n, m, n, lda), values + i * std::min(m, n),
                             r.Matrix(u + i * ldu * m, m, m, ldu),
                             r.Matrix(v + i * ldv * n, n, n, ldv), {Work(r, work, count, m, n)},
                             info + i);
            });
          },
      .potrf_batched =
          [](Handle handle, Fill fill, int n, T** a, int lda, int* info, int batch) {
            const SolverRoutines r(handle, kType);
            return r.ForEach({a}, batch, [&](int64_t i) {
              return r.Potrf(fill, r.Matrix(a[i], n, n, lda), {}, info + i);
            });
          },
      .getrf_batched =
          [](Blas handle, int n, T* const* a, int lda, int* pivots, int* info, int batch) {
            const SolverRoutines r(handle, kType);
            return ForBlas(r.ForEach({a}, batch, [&](int64_t i) {
              return r.Getrf(r.Matrix(a[i], n, n, lda), r.Integers(pivots + i * n, n), {},
                             info + i);
            }));
          },
      .geqrf_batched =
          [](Blas handle, int m, int n, T* const* a, int lda, T* const* tau, int* info_on_host,
             int batch) {
            const SolverRoutines r(handle, kType);
            if (IsAllocated(info_on_host, 1)) return CUBLAS_STATUS_INVALID_VALUE;
            return ForBlas(r.ForEach({a, tau}, batch, [&](int64_t i) {
              return r.Solve({Solver::kGeqrf}, {},
                             {r.Matrix(a[i], m, n, lda), r.Vector(tau[i], std::min(m, n))});
            }));
          },
      .gemm_batched =
          [](Blas handle, auto of_a, auto of_b, int m, int n, int k, const T* alpha, const T* a,
             int lda, auto a_stride, const T* b, int ldb, auto b_stride, const T* beta, T* c,
             int ldc, auto c_stride, int batch) {
            const SolverRoutines r(handle, kType);
            return ForBlas(r.ForEach({}, batch, [&](int64_t i) {
              return r.Gemm(of_a, of_b, m, n, k, alpha, a + i * a_stride, lda, b + i * b_stride,
                            ldb, beta, r.Matrix(c + i * c_stride, m, n, ldc));
            }));
          },
      .trsm =
          [](Blas handle, auto... arguments) {
            return ForBlas(SolverRoutines(handle, kType).Trsm(arguments...));
          },
      .trsm_batched =
          [](Blas handle, auto side, Fill fill, auto operation, auto diagonal, int m, int n,
             const T* alpha, const T* const* a, int lda, T* const* b, int ldb, int batch) {
            const SolverRoutines r(handle, kType);
            return ForBlas(r.ForEach({a, b}, batch, [&](int64_t i) {
              return r.Trsm(side, fill, operation, diagonal, m, n, alpha, a[i], lda, b[i], ldb);
            }));
          },
      .geam =
          [](Blas handle, auto... arguments) {
            return ForBlas(SolverRoutines(handle, kType).Geam(arguments...));
          }};
}

// The 64-bit functions.

Type TypeOf(cudaDataType type) {
  return type == CUDA_R_32F   ? Type::kF32
         : type == CUDA_R_64F ? Type::kF64
         : type == CUDA_C_32F ? Type::kC64
                              : Type::kC128;
}

constexpr size_t kHostBytes = 1000;

Status AskWide(cudaDataType type, int64_t m, int64_t n, size_t* on_device, size_t* on_host) {
  *on_device = WorkCount(m, n) * ByteWidth(TypeOf(type));
  *on_host = kHostBytes;
  return CUSOLVER_STATUS_SUCCESS;
}

// What each of them takes last.
struct WideEnd {
  // The workspace, whose data is null unless all is in order and `types_fit`.
  Scratch Checked(cudaDataType type, int64_t m, int64_t n, bool types_fit = true) const {
    const bool is_in_order = types_fit && computed == type && host_bytes >= kHostBytes;
    if (is_in_order) std::memset(host_work, 0xff, kHostBytes);
    return {Work({nullptr, TypeOf(type)}, work, is_in_order ? bytes / ByteWidth(TypeOf(type)) : 0,
                 m, n)};
  }

  cudaDataType computed;
  void* work;
  size_t bytes;
  void* host_work;
  size_t host_bytes;
  int* info;
};

void AddWideFunctions(CusolverApi& api) {
  using Data = cudaDataType;
  using Size = int64_t;
  api.cusolverDnXpotrf_bufferSize = [](Handle, auto, Fill, Size n, Data type, auto, Size, Data,
                                       auto... bytes) { return AskWide(type, n, n, bytes...); };
  api.cusolverDnXpotrf = [](Handle handle, auto, Fill fill, Size n, Data type, void* a, Size lda,
                            auto... rest) {
    const SolverRoutines r(handle, TypeOf(type));
    const WideEnd end{rest...};
    return r.Potrf(fill, r.Matrix(a, n, n, lda), end.Checked(type, n, n), end.info);
  };
  api.cusolverDnXgetrf_bufferSize = [](Handle, auto, Size m, Size n, Data type, auto, Size, Data,
                                       auto... bytes) { return AskWide(type, m, n, bytes...); };
  api.cusolverDnXgetrf = [](Handle handle, auto, Size m, Size n, Data type, void* a, Size lda,
                            Size* pivots, auto... rest) {
    const SolverRoutines r(handle, TypeOf(type));
    const WideEnd end{rest...};
    return r.Getrf(r.Matrix(a, m, n, lda), ViewOf(pivots, Shape(Type::kS64, {1, std::min(m, n)})),
                   end.Checked(type, m, n), end.info);
  };
  api.cusolverDnXgeqrf_bufferSize = [](Handle, auto, Size m, Size n, Data type, auto, Size, Data,
                                       auto, Data,
                                       auto... bytes) { return AskWide(type, m, n, bytes...); };
  api.cusolverDnXgeqrf = [](Handle handle, auto, Size m, Size n, Data type, void* a, Size lda,
                            Data of_tau, void* tau, auto... rest) {
    const SolverRoutines r(handle, TypeOf(type));
    const WideEnd end{rest...};
    return r.Solve(
        {Solver::kGeqrf}, {}, {r.Matrix(a, m, n, lda), r.Vector(tau, std::min(m, n))},
        Join(end.Checked(type, m, n, of_tau == type), std::vector{r.Integers(end.info)}));
  };
  api.cusolverDnXsyevd_bufferSize = [](Handle, auto, auto, Fill, Size n, Data type, auto, Size,
                                       Data, auto, Data,
                                       auto... bytes) { return AskWide(type, n, n, bytes...); };
  api.cusolverDnXsyevd = [](Handle handle, auto, auto job, Fill fill, Size n, Data type, void* a,
                            Size lda, Data of_values, void* values, auto... rest) {
    const SolverRoutines r(handle, TypeOf(type));
    const WideEnd end{rest...};
    return r.Syevd(job, fill, r.Matrix(a, n, n, lda), values,
                   end.Checked(type, n, n, TypeOf(of_values) == PartType(TypeOf(type))), end.info);
  };
  api.cusolverDnXgesvd_bufferSize = [](Handle, auto, auto, auto, Size m, Size n, Data type, auto,
                                       Size, Data, auto, Data, auto, Size, Data, auto, Size, Data,
                                       auto... bytes) { return AskWide(type, m, n, bytes...); };
  api.cusolverDnXgesvd = [](Handle handle, auto, auto of_left, auto of_right, Size m, Size n,
                            Data type, void* a, Size lda, Data of_values, void* values, Data of_u,
                            void* u, Size ldu, Data of_vt, void* vt, Size ldvt, auto... rest) {
    const SolverRoutines r(handle, TypeOf(type));
    const WideEnd end{rest...};
    const bool types_fit =
        TypeOf(of_values) == PartType(TypeOf(type)) && of_u == type && of_vt == type;
    if (of_left != of_right) return CUSOLVER_STATUS_NOT_SUPPORTED;
    return r.Gesvd(Svd(of_left != 'N', of_left == 'A'), false, r.Matrix(a, m, n, lda), values,
                   r.Matrix(u, m, of_left == 'A' ? m : n, ldu), r.Matrix(vt, n, n, ldvt),
                   end.Checked(type, m, n, types_fit), end.info);
  };
  api.cusolverDnXgeev_bufferSize = [](Handle, auto, auto, auto, Size n, Data type, auto, Size, Data,
                                      auto, Data, auto, Size, Data, auto, Size, Data,
                                      auto... bytes) { return AskWide(type, n, n, bytes...); };
  api.cusolverDnXgeev = [](Handle handle, auto, auto left, auto right, Size n, Data type, void* a,
                           Size lda, Data of_values, void* values, Data, void*, Size,
                           Data of_vectors, void* vectors, Size ldv, auto... rest) {
    const SolverRoutines r(handle, TypeOf(type));
    const WideEnd end{rest...};
    const bool types_fit =
        TypeOf(of_values) == ComplexType(PartType(TypeOf(type))) && of_vectors == type;
    if (left != CUSOLVER_EIG_MODE_NOVECTOR) return CUSOLVER_STATUS_INVALID_VALUE;
    return r.Geev(right, r.Matrix(a, n, n, lda), values, r.Matrix(vectors, n, n, ldv),
                  end.Checked(type, n, n, types_fit), end.info);
  };
}

}  // namespace

std::shared_ptr<const CusolverApi> Cusolver() {
  CusolverApi api{.cusolverGetProperty = [](auto, int*) { return CUSOLVER_STATUS_SUCCESS; },
                  .cusolverDnCreate = Create,
                  .cusolverDnDestroy = Destroy,
                  .cusolverDnSetStream = SetStream,
                  .cusolverDnCreateParams = Create,
                  .cusolverDnDestroyParams = Destroy,
                  .cusolverDnCreateGesvdjInfo = Create,
                  .cusolverDnDestroyGesvdjInfo = Destroy,
                  .cusolverDnCreateSyevjInfo = Create,
                  .cusolverDnDestroySyevjInfo = Destroy,
                  .cublasCreate = Create,
                  .cublasDestroy = Destroy,
                  .cublasSetStream = SetStream,
                  .cublasScopy =
                      [](cublasHandle_t handle, auto... arguments) {
                        return ForBlas(SolverRoutines(handle, Type::kF32).Copy(arguments...));
                      },
                  .f32 = OfType<CusolverApi::F32, Type::kF32>(),
                  .f64 = OfType<CusolverApi::F64, Type::kF64>(),
                  .c64 = OfType<CusolverApi::C64, Type::kC64>(),
                  .c128 = OfType<CusolverApi::C128, Type::kC128>()};
  AddWideFunctions(api);
  return std::make_shared<const CusolverApi>(api);
}

}  // namespace hlorun::simulator
