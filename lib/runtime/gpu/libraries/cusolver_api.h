// The functions that hlorun calls in cuSOLVER and in classic cuBLAS, typed by their headers. Those
// with an X take any type, and count in 64 bits. The others serve where there is no such function.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include "support/shared_library.h"

namespace hlorun {

// clang-format off
#define HLORUN_WIDE(F, routine) F(cusolverDnX##routine##_bufferSize) F(cusolverDnX##routine)
#define HLORUN_CUSOLVER(F)                                                                       \
  F(cusolverGetProperty) F(cusolverDnCreate) F(cusolverDnDestroy) F(cusolverDnSetStream)         \
  F(cusolverDnCreateParams) F(cusolverDnDestroyParams)                                           \
  F(cusolverDnCreateGesvdjInfo) F(cusolverDnDestroyGesvdjInfo)                                   \
  F(cusolverDnCreateSyevjInfo) F(cusolverDnDestroySyevjInfo)                                     \
  F(cublasCreate) F(cublasDestroy) F(cublasSetStream) F(cublasScopy)                             \
  HLORUN_WIDE(F, potrf) HLORUN_WIDE(F, getrf) HLORUN_WIDE(F, geqrf) HLORUN_WIDE(F, syevd)        \
  HLORUN_WIDE(F, gesvd)

// These are null before CUDA 12.6.
#define HLORUN_NEWER_CUSOLVER(F) HLORUN_WIDE(F, geev)

// F(our name, the library's), for the type T. The rest spell orthogonal and symmetric for it.
#define HLORUN_SIZED(F, name, function) F(name##_size, function##_bufferSize) F(name, function)
#define HLORUN_ROUTINES(F, T, QG, QM, H)                                                         \
  HLORUN_SIZED(F, orgqr, cusolverDn##T##QG##qr) HLORUN_SIZED(F, ormqr, cusolverDn##T##QM##qr)    \
  HLORUN_SIZED(F, sytrd, cusolverDn##T##H##trd) HLORUN_SIZED(F, gesvdj, cusolverDn##T##gesvdj)   \
  HLORUN_SIZED(F, syevj_batched, cusolverDn##T##H##evjBatched)                                   \
  HLORUN_SIZED(F, gesvdj_batched, cusolverDn##T##gesvdjBatched)                                  \
  F(potrf_batched, cusolverDn##T##potrfBatched) F(getrf_batched, cublas##T##getrfBatched)        \
  F(geqrf_batched, cublas##T##geqrfBatched) F(gemm_batched, cublas##T##gemmStridedBatched)       \
  F(trsm, cublas##T##trsm_v2) F(trsm_batched, cublas##T##trsmBatched) F(geam, cublas##T##geam)

#define HLORUN_F32_ROUTINES(F) HLORUN_ROUTINES(F, S, org, orm, sy)
#define HLORUN_F64_ROUTINES(F) HLORUN_ROUTINES(F, D, org, orm, sy)
#define HLORUN_C64_ROUTINES(F) HLORUN_ROUTINES(F, C, ung, unm, he)
#define HLORUN_C128_ROUTINES(F) HLORUN_ROUTINES(F, Z, ung, unm, he)
#define HLORUN_RENAMED_FIELD(name, function) decltype(&::function) name;  // NOLINT(bugprone-macro-parentheses)

struct CusolverApi {
  struct F32 { using Number = float; HLORUN_F32_ROUTINES(HLORUN_RENAMED_FIELD) };
  struct F64 { using Number = double; HLORUN_F64_ROUTINES(HLORUN_RENAMED_FIELD) };
  struct C64 { using Number = cuComplex; HLORUN_C64_ROUTINES(HLORUN_RENAMED_FIELD) };
  struct C128 { using Number = cuDoubleComplex; HLORUN_C128_ROUTINES(HLORUN_RENAMED_FIELD) };

  HLORUN_CUSOLVER(HLORUN_FIELD)
  HLORUN_NEWER_CUSOLVER(HLORUN_FIELD)
  F32 f32;
  F64 f64;
  C64 c64;
  C128 c128;
};
// clang-format on

}  // namespace hlorun
