#include "runtime/gpu/libraries/cusolver_operation.h"

namespace hlorun::cusolver {
namespace {

// Beyond this, a reduction to bidiagonal form is quicker than Jacobi's sweeps.
constexpr int kLargestForJacobi = 1024;

cudaDataType DataType(Type type) {
  return type == Type::kF32   ? CUDA_R_32F
         : type == Type::kF64 ? CUDA_R_64F
         : type == Type::kC64 ? CUDA_C_32F
                              : CUDA_C_64F;
}

template <typename Routines>
class ByMatrices : public SolverOperation {
 public:
  ByMatrices(const Cusolver& library, const Routines& routines, const Instruction& x)
      : SolverOperation(library, x, 1), api_(library.api), routines_(routines) {}

 private:
  cusolverStatus_t Solve(const Pointers& in, const Pointers& out, int) override {
    const Routines& r = routines_;
    const Pointer a = out[0], unread_info = Take(sizeof(int));
    switch (call_.routine) {
      case Solver::kPotrf:
        return Wide(api_.cusolverDnXpotrf_bufferSize, api_.cusolverDnXpotrf, out[1], fill(), n_,
                    data_, a, m_);
      case Solver::kTrsm:
        return InBlas(r.trsm, side(), fill(), transpose(), diagonal(), m_, n_, &kOne, in[1],
                      order(), a, m_);
      case Solver::kGetrf: return Getrf(out);
      case Solver::kGeqrf:
        return Wide(api_.cusolverDnXgeqrf_bufferSize, api_.cusolverDnXgeqrf, unread_info, m_, n_,
                    data_, a, m_, data_, out[1]);
      case Solver::kOrgqr:
        return Sized(r.orgqr_size, r.orgqr, unread_info,
                     std::tuple(m_, n_, reflectors_, a, m_, in[1]));
      case Solver::kOrmqr:
        return Sized(
            r.ormqr_size, r.ormqr, unread_info,
            std::tuple(side(), transpose(), m_, n_, reflectors_, in[1], order(), in[2], a, m_));
      case Solver::kSyevd:
        return Wide(api_.cusolverDnXsyevd_bufferSize, api_.cusolverDnXsyevd, out[2], job(), fill(),
                    n_, data_, a, m_, real_, out[1]);
      case Solver::kGesdd:
      case Solver::kGesvd: return std::max(m_, n_) <= kLargestForJacobi ? Gesvdj(out) : Gesvd(out);
      case Solver::kGeev:
        if (call_.left_vectors) return CUSOLVER_STATUS_NOT_SUPPORTED;
        return Wide(api_.cusolverDnXgeev_bufferSize, api_.cusolverDnXgeev, out[4],
                    CUSOLVER_EIG_MODE_NOVECTOR, job(), n_, data_, a, n_,
                    DataType(ComplexType(PartType(type_))), out[1], data_, nullptr, n_, data_,
                    out[3], n_);
      case Solver::kSytrd:
        return Sized(r.sytrd_size, r.sytrd, unread_info,
                     std::tuple(fill(), n_, a, m_, out[1], out[2], out[3]));
      default: return CUSOLVER_STATUS_NOT_SUPPORTED;
    }
  }

  // For a pair of 64-bit functions, which take the same `arguments`.
  cusolverStatus_t Wide(auto size, auto run, Pointer info, auto... arguments) {
    if (run == nullptr) return CUSOLVER_STATUS_NOT_SUPPORTED;
    return is_planned_ ? RunWide(run, info, arguments...) : SizeWide(size, arguments...);
  }
  cusolverStatus_t SizeWide(auto size, auto... arguments) {
    size_t on_host = 0;
    const cusolverStatus_t status =
        size(solver_, library_.parameters.get(), arguments..., data_, &work_bytes_, &on_host);
    if (status != CUSOLVER_STATUS_SUCCESS) return status;
    Take(static_cast<int64_t>(work_bytes_));
    host_work_.resize(on_host);
    return status;
  }
  cusolverStatus_t RunWide(auto run, Pointer info, auto... arguments) {
    return run(solver_, library_.parameters.get(), arguments..., data_,
               Take(static_cast<int64_t>(work_bytes_)), work_bytes_, host_work_.data(),
               host_work_.size(), info);
  }

  // Its pivots have 64 bits, and ours are their lower halves.
  cusolverStatus_t Getrf(const Pointers& out) {
    const int count = std::min(m_, n_);
    const Pointer pivots = Take(int64_t{count} * 8);
    if (!is_planned_) return SizeWide(api_.cusolverDnXgetrf_bufferSize, m_, n_, data_, out[0], m_);
    const cusolverStatus_t status =
        RunWide(api_.cusolverDnXgetrf, out[2], m_, n_, data_, out[0], m_, pivots);
    return status != CUSOLVER_STATUS_SUCCESS
               ? status
               : InBlas(api_.cublasScopy, count, pivots, 2, out[1], 1);
  }

  // `rows` and `columns` are those of `to`.
  cusolverStatus_t WriteAdjoint(Pointer from, Pointer to, int rows, int columns) {
    return InBlas(routines_.geam, adjoint(), adjoint(), rows, columns, &kOne, from, columns, &kZero,
                  from, columns, to, rows);
  }

  // Jacobi's method takes any shape. It gives V, not V', and needs room for both factors always.
  cusolverStatus_t Gesvdj(const Pointers& out) {
    const Pointer u = call_.vectors ? out[2] : TakeMatrices(m_, columns_of_u()),
                  v = TakeMatrices(n_, columns_of_v());
    const cusolverStatus_t status = Sized(
        routines_.gesvdj_size, routines_.gesvdj, out[4],
        std::tuple(job(), call_.full_matrices ? 0 : 1, m_, n_, out[0], m_, out[1], u, m_, v, n_),
        library_.svd_options.get());
    if (status != CUSOLVER_STATUS_SUCCESS || !call_.vectors) return status;
    return WriteAdjoint(v, out[3], columns_of_v(), n_);
  }

  // It takes no wide matrix. The adjoint of one has the same factors, the other way round.
  cusolverStatus_t Gesvd(const Pointers& out) {
    const auto of_tall = [&](int m, int n, Pointer a, Pointer u, Pointer vt) {
      const signed char wanted = !call_.vectors ? 'N' : call_.full_matrices ? 'A' : 'S';
      return Wide(api_.cusolverDnXgesvd_bufferSize, api_.cusolverDnXgesvd, out[4], wanted, wanted,
                  m, n, data_, a, m, real_, out[1], data_, u, m, data_, vt, n);
    };
    if (m_ >= n_) return of_tall(m_, n_, out[0], out[2], out[3]);
    const Pointer tall = TakeMatrices(n_, m_),
                  v = TakeMatrices(n_, call_.vectors ? columns_of_v() : 0),
                  ut = TakeMatrices(m_, m_);
    WriteAdjoint(out[0], tall, n_, m_);
    const cusolverStatus_t status = of_tall(n_, m_, tall, v, ut);
    if (status != CUSOLVER_STATUS_SUCCESS || !call_.vectors) return status;
    WriteAdjoint(ut, out[2], m_, m_);
    return WriteAdjoint(v, out[3], columns_of_v(), n_);
  }

  static constexpr Routines::Number kOne{1}, kZero{0};

  const CusolverApi& api_;
  const Routines& routines_;
  const cudaDataType data_ = DataType(type_), real_ = DataType(PartType(type_));
  size_t work_bytes_ = 0;
  std::vector<std::byte> host_work_;
};

}  // namespace

std::shared_ptr<Operation> PlanByMatrices(const Cusolver& library, const Instruction& call) {
  return Planned<ByMatrices>(library, call);
}

}  // namespace hlorun::cusolver
