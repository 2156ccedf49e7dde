#include "runtime/gpu/libraries/cusolver_operation.h"

namespace hlorun::cusolver {
namespace {

constexpr int kLargestBatch = 65535;  // a dimension of the kernels' grids
constexpr int kLargestOrder = 512, kLargestForReflectors = 256, kLargestForJacobi = 32;

template <typename Routines>
class ByBatches : public SolverOperation {
 public:
  ByBatches(const Cusolver& library, const Routines& routines, const Instruction& x)
      : SolverOperation(library, x, kLargestBatch), routines_(routines) {}

  std::string_view schedule() const override { return "batches"; }

 private:
  using Number = Routines::Number;

  cusolverStatus_t Solve(const Pointers& in, const Pointers& out, int count) override {
    const Routines& r = routines_;
    const int side_length = std::max(m_, n_);
    const auto table_of_result = [&](size_t i) { return Table(out[i], result_strides_[i], count); };
    switch (call_.routine) {
      case Solver::kPotrf: {
        if (n_ > kLargestOrder) break;
        const Pointer matrices = table_of_result(0);
        return is_planned_ ? r.potrf_batched(solver_, fill(), n_, matrices, m_, out[1], count)
                           : CUSOLVER_STATUS_SUCCESS;
      }
      case Solver::kTrsm:
        if (order() > kLargestOrder) break;
        return InBlas(r.trsm_batched, side(), fill(), transpose(), diagonal(), m_, n_, &kOne,
                      Table(in[1], operand_strides_[1], count), order(), table_of_result(0), m_,
                      count);
      case Solver::kGetrf:
        if (m_ != n_ || n_ > kLargestOrder) break;
        return InBlas(r.getrf_batched, n_, table_of_result(0), m_, out[1], out[2], count);
      case Solver::kGeqrf: {
        if (side_length > kLargestForReflectors) break;
        int illegal_argument = 0;  // which the status tells too
        return InBlas(r.geqrf_batched, m_, n_, table_of_result(0), m_, table_of_result(1),
                      &illegal_argument, count);
      }
      case Solver::kSyevd:
        if (side_length > kLargestForJacobi) break;
        return Sized(r.syevj_batched_size, r.syevj_batched, out[2],
                     std::tuple(job(), fill(), n_, out[0], m_, out[1]),
                     library_.eigen_options.get(), count);
      case Solver::kGesdd:
      case Solver::kGesvd:
        if (side_length > kLargestForJacobi) break;
        return Gesvdj(out, count);
      default: break;
    }
    return CUSOLVER_STATUS_NOT_SUPPORTED;
  }

  template <typename T>
  Pointer Uploaded(const std::vector<T>& values) {
    const Pointer place = Take(std::ssize(values) * sizeof(T));
    if (is_planned_) library_.context.Upload(std::as_bytes(std::span(values)), place.address);
    return place;
  }

  // The address of each matrix.
  Pointer Table(Pointer first, int64_t stride, int count) {
    std::vector<CUdeviceptr> addresses;
    for (int64_t i = 0; i < count; ++i) addresses.push_back(first.address + i * stride);
    return Uploaded(addresses);
  }

  // It gives all of U and of V. Products with the identity, which are exact, take the columns that
  // are asked for and make V' of V.
  cusolverStatus_t Gesvdj(const Pointers& out, int count) {
    const Pointer u = TakeMatrices(m_, m_, count), v = TakeMatrices(n_, n_, count);
    const cusolverStatus_t status =
        Sized(routines_.gesvdj_batched_size, routines_.gesvdj_batched, out[4],
              std::tuple(job(), m_, n_, out[0], m_, out[1], u, m_, v, n_),
              library_.svd_options.get(), count);
    if (status != CUSOLVER_STATUS_SUCCESS || !call_.vectors) return status;
    constexpr int kSide = kLargestForJacobi;
    std::vector<Number> ones_on_diagonal(kSide * kSide, kZero);
    for (int i = 0; i < kSide; ++i) ones_on_diagonal[i * kSide + i] = kOne;
    const Pointer identity = Uploaded(ones_on_diagonal);
    InBlas(routines_.gemm_batched, CUBLAS_OP_N, CUBLAS_OP_N, m_, columns_of_u(), m_, &kOne, u, m_,
           m_ * m_, identity, kSide, 0, &kZero, out[2], m_, m_ * columns_of_u(), count);
    return InBlas(routines_.gemm_batched, CUBLAS_OP_N, adjoint(), columns_of_v(), n_, n_, &kOne,
                  identity, kSide, 0, v, n_, n_ * n_, &kZero, out[3], columns_of_v(),
                  columns_of_v() * n_, count);
  }

  static constexpr Number kOne{1}, kZero{0};

  const Routines& routines_;
};

}  // namespace

std::shared_ptr<Operation> PlanByBatches(const Cusolver& library, const Instruction& call) {
  return call.operand(0)->dims()[0] > 1 ? Planned<ByBatches>(library, call) : nullptr;
}

}  // namespace hlorun::cusolver
