#include "runtime/gpu/libraries/cusolver.h"

#include "ir/custom_call.h"
#include "runtime/gpu/toolkit.h"

namespace hlorun {
namespace {

void Require(cusolverStatus_t status, std::string_view action, std::string_view object = "") {
  if (status != CUSOLVER_STATUS_SUCCESS)
    MachineFailure("cuSOLVER cannot {}{}: status {}", action, object, static_cast<int>(status));
}

void Require(cublasStatus_t status, std::string_view action, std::string_view object = "") {
  if (status != CUBLAS_STATUS_SUCCESS)
    MachineFailure("cuBLAS cannot {}{}: status {}", action, object, static_cast<int>(status));
}

template <typename Object>
std::shared_ptr<Object> Made(auto create, auto destroy) {
  Object* object = nullptr;
  Require(create(&object), "start");
  return {object, destroy};
}

// A device address, as whichever pointer a routine takes.
struct Pointer {
  template <typename T>
  operator T*() const {  // NOLINT(*-explicit-constructor)
    return static_cast<T*>(AsPointer(address));
  }
  CUdeviceptr address = 0;
};

cudaDataType DataType(Type type) {
  return type == Type::kF32   ? CUDA_R_32F
         : type == Type::kF64 ? CUDA_R_64F
         : type == Type::kC64 ? CUDA_C_32F
                              : CUDA_C_64F;
}

// Its workspace holds the routine's own, then `spare`: an info that nobody reads, the addresses of
// a batch's matrices, or singular vectors.
template <typename Routines>
class Solving : public Operation {
 public:
  Solving(const Cusolver& library, const Routines& routines, const Instruction& x)
      : library_(library),
        routines_(routines),
        solver_(library.solver.get()),
        blas_(library.blas.get()),
        call_(ConfigOf<SolverCall>(x)),
        type_(x.operand(0)->type()),
        count_(static_cast<int>(x.operand(0)->dims()[0])),
        m_(static_cast<int>(x.operand(0)->dims()[2])),
        n_(static_cast<int>(x.operand(0)->dims()[1])),
        reflectors_(static_cast<int>(x.operands.back()->dims().back())) {
    for (const Instruction* operand : x.operands)
      operand_strides_.push_back(operand->shape.bytes() / count_);
    for (const Shape& result : x.shape.elements) result_strides_.push_back(result.bytes() / count_);
  }

  // False if the library lacks the routine, or refuses these sizes.
  bool Plan() {
    const std::vector<Pointer> none(operand_strides_.size() + result_strides_.size());
    if (!IsBatched() && Solve(none, none) != CUSOLVER_STATUS_SUCCESS) return false;
    work_bytes_ = RoundUp(std::max(work_bytes_, work_count_ * ByteWidth(type_)) + 1, kAlignment);
    spare_bytes_ = std::max(spare_bytes_, 2 * int64_t{count_} * 8);
    return is_planned_ = true;
  }

  int64_t workspace_bytes() const override { return work_bytes_ + spare_bytes_; }
  // Some of the routines wait for the device.
  bool can_be_recorded() const override { return false; }

  void Enqueue(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
               CUdeviceptr workspace, std::string_view purpose) override {
    library_.context.Copy(operands[0], results[0], count_ * result_strides_[0]);
    const auto of_matrix = [](std::span<const CUdeviceptr> arrays, const Dims& strides,
                              int64_t number) {
      std::vector<Pointer> parts;
      for (const int64_t stride : strides)
        parts.push_back({arrays[parts.size()] + number * stride});
      return parts;
    };
    work_ = {workspace};
    spare_ = {workspace + work_bytes_};
    if (IsBatched()) return RunBatch(operands, results, spare_, purpose);
    for (int64_t number = 0; number < count_; ++number) {
      Require(Solve(of_matrix(operands, operand_strides_, number),
                    of_matrix(results, result_strides_, number)),
              "run ", purpose);
    }
  }

 private:
  using Number = Routines::Number;
  static constexpr int64_t kAlignment = 256;

  // A launch for each of many small matrices would leave the card idle.
  bool IsBatched() const {
    constexpr int kLargestOrder = 512;
    return count_ > 1 && order() <= kLargestOrder &&
           (call_.routine == Solver::kPotrf || call_.routine == Solver::kTrsm ||
            (call_.routine == Solver::kGetrf && m_ == n_));
  }
  int order() const { return call_.left_side ? m_ : n_; }
  cublasFillMode_t fill() const {
    return call_.lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  }
  cublasSideMode_t side() const { return call_.left_side ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT; }
  cublasDiagType_t diagonal() const {
    return call_.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  }
  cusolverEigMode_t job() const {
    return call_.vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  }
  cublasOperation_t adjoint() const { return IsComplex(type_) ? CUBLAS_OP_C : CUBLAS_OP_T; }
  cublasOperation_t transpose() const {
    if (call_.transpose == MatrixTranspose::kNone) return CUBLAS_OP_N;
    return call_.transpose == MatrixTranspose::kAdjoint || call_.Has(kAppliesQ) ? adjoint()
                                                                                : CUBLAS_OP_T;
  }

  // Runs the routine on one matrix. While planning, it only learns how much workspace that needs.
  cusolverStatus_t Solve(const std::vector<Pointer>& in, const std::vector<Pointer>& out) {
    const Routines& r = routines_;
    const Pointer a = out[0];
    switch (call_.routine) {
      case Solver::kPotrf: return Sized(r.potrf_size, r.potrf, out[1], fill(), n_, a, m_);
      case Solver::kTrsm:
        if (is_planned_)
          Require(r.trsm(blas_, side(), fill(), transpose(), diagonal(), m_, n_, &kOne, in[1],
                         order(), a, m_),
                  "solve");
        return CUSOLVER_STATUS_SUCCESS;
      case Solver::kGetrf:
        if (!is_planned_) return r.getrf_size(solver_, m_, n_, a, m_, &work_count_);
        return r.getrf(solver_, m_, n_, a, m_, work_, out[1], out[2]);
      case Solver::kGeqrf:
        if (!is_planned_) return r.geqrf_size(solver_, m_, n_, a, m_, &work_count_);
        return r.geqrf(solver_, m_, n_, a, m_, out[1], work_, work_count_, spare_);
      case Solver::kOrgqr:
        return Sized(r.orgqr_size, r.orgqr, spare_, m_, n_, reflectors_, a, m_, in[1]);
      case Solver::kOrmqr:
        return Sized(r.ormqr_size, r.ormqr, spare_, side(), transpose(), m_, n_, reflectors_, in[1],
                     order(), in[2], a, m_);
      case Solver::kSyevd:
        return Sized(r.syevd_size, r.syevd, out[2], job(), fill(), n_, a, m_, out[1]);
      case Solver::kGesdd:
      case Solver::kGesvd: return Gesvdj(out);
      case Solver::kGeev: return Geev(out);
      case Solver::kSytrd:
        return Sized(r.sytrd_size, r.sytrd, spare_, fill(), n_, a, m_, out[1], out[2], out[3]);
      default: return CUSOLVER_STATUS_NOT_SUPPORTED;
    }
  }

  // For the usual pair of functions, which take the same `arguments`.
  cusolverStatus_t Sized(auto size, auto run, Pointer info, auto... arguments) {
    if (run == nullptr) return CUSOLVER_STATUS_NOT_SUPPORTED;
    if (!is_planned_) return size(solver_, arguments..., &work_count_);
    return run(solver_, arguments..., work_, work_count_, info);
  }

  // Jacobi's method takes any shape. It gives V, not V', and needs room for both factors always.
  cusolverStatus_t Gesvdj(const std::vector<Pointer>& out) {
    const int k = std::min(m_, n_), rows = call_.full_matrices ? n_ : k;
    const int64_t u_bytes =
        RoundUp(int64_t{m_} * (call_.full_matrices ? m_ : k) * ByteWidth(type_), kAlignment);
    const Pointer u = call_.vectors ? out[2] : spare_, v{spare_.address + u_bytes};
    const auto call = [&](auto function, auto... rest) {
      return function(solver_, job(), call_.full_matrices ? 0 : 1, m_, n_, out[0], m_, out[1], u,
                      m_, v, n_, rest..., library_.jacobi.get());
    };
    if (!is_planned_) {
      spare_bytes_ = u_bytes + int64_t{n_} * rows * ByteWidth(type_);
      return call(routines_.gesvdj_size, &work_count_);
    }
    const cusolverStatus_t status = call(routines_.gesvdj, work_, work_count_, out[4]);
    if (status == CUSOLVER_STATUS_SUCCESS && call_.vectors)
      Require(routines_.geam(blas_, adjoint(), adjoint(), rows, n_, &kOne, v, n_, &kZero, v, n_,
                             out[3], rows),
              "transpose");
    return status;
  }

  cusolverStatus_t Geev(const std::vector<Pointer>& out) {
    const CusolverApi& api = library_.api;
    if (call_.left_vectors || api.cusolverDnXgeev == nullptr) return CUSOLVER_STATUS_NOT_SUPPORTED;
    const auto call = [&, type = DataType(type_)](auto function, auto... rest) {
      return function(solver_, library_.parameters.get(), CUSOLVER_EIG_MODE_NOVECTOR, job(), n_,
                      type, out[0], n_, DataType(ComplexType(PartType(type_))), out[1], type,
                      nullptr, n_, type, out[3], n_, type, rest...);
    };
    if (is_planned_)
      return call(api.cusolverDnXgeev, work_, work_bytes_, host_work_.data(), host_work_.size(),
                  out[4]);
    size_t on_device = 0, on_host = 0;
    const cusolverStatus_t status = call(api.cusolverDnXgeev_bufferSize, &on_device, &on_host);
    work_bytes_ = static_cast<int64_t>(on_device);
    host_work_.resize(on_host);
    return status;
  }

  void RunBatch(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
                Pointer table, std::string_view purpose) {
    std::vector<CUdeviceptr> matrices;
    for (int64_t i = 0; i < count_; ++i) matrices.push_back(results[0] + i * result_strides_[0]);
    for (int64_t i = 0; i < count_; ++i)
      matrices.push_back(operands.back() + i * operand_strides_.back());
    library_.context.Upload(std::as_bytes(std::span(matrices)), table.address);
    const auto run = [&](auto status) { Require(status, "run ", purpose); };
    const Pointer info{results.back()}, triangles{table.address + count_ * sizeof(CUdeviceptr)};
    if (call_.routine == Solver::kPotrf)
      return run(routines_.potrf_batched(solver_, fill(), n_, table, m_, info, count_));
    if (call_.routine == Solver::kGetrf)
      return run(routines_.getrf_batched(blas_, n_, table, m_, Pointer{results[1]}, info, count_));
    run(routines_.trsm_batched(blas_, side(), fill(), transpose(), diagonal(), m_, n_, &kOne,
                               triangles, order(), table, m_, count_));
  }

  static constexpr Number kOne{1}, kZero{0};

  const Cusolver& library_;
  const Routines& routines_;
  cusolverDnHandle_t solver_;
  cublasHandle_t blas_;
  const SolverCall call_;
  const Type type_;
  const int count_, m_, n_, reflectors_;
  Dims operand_strides_, result_strides_;  // from one matrix's part to the next
  bool is_planned_ = false;
  Pointer work_, spare_;
  int work_count_ = 0;
  int64_t work_bytes_ = 0, spare_bytes_ = 0;
  std::vector<std::byte> host_work_;
};

}  // namespace

// cuSOLVER links cuBLAS, so the one handle finds both. cuBLAS goes first, in case they lie apart.
std::shared_ptr<const CusolverApi> OpenCusolver(const std::string& cuda_dir) {
  OpenCudaLibrary({"libcublas.so.13", "libcublas.so.12"}, cuda_dir);
  const SharedLibrary library =
      OpenCudaLibrary({"libcusolver.so.12", "libcusolver.so.11"}, cuda_dir);
  if (!library) return nullptr;
#define HLORUN_RENAMED(name, function) HLORUN_FOUND(function)
  return std::make_shared<const CusolverApi>(CusolverApi{
      HLORUN_CUSOLVER(HLORUN_FOUND)
          HLORUN_NEWER_CUSOLVER(HLORUN_FOUND_IF_ANY){HLORUN_F32_ROUTINES(HLORUN_RENAMED)},
      {HLORUN_F64_ROUTINES(HLORUN_RENAMED)},
      {HLORUN_C64_ROUTINES(HLORUN_RENAMED)},
      {HLORUN_C128_ROUTINES(HLORUN_RENAMED)}});
#undef HLORUN_RENAMED
}

Cusolver::Cusolver(const CusolverApi& functions, const CudaContext& context)
    : api(functions),
      context(context),
      solver(Made<cusolverDnContext>(api.cusolverDnCreate, api.cusolverDnDestroy)),
      blas(Made<cublasContext>(api.cublasCreate, api.cublasDestroy)),
      parameters(Made<cusolverDnParams>(api.cusolverDnCreateParams, api.cusolverDnDestroyParams)),
      jacobi(Made<gesvdjInfo>(api.cusolverDnCreateGesvdjInfo, api.cusolverDnDestroyGesvdjInfo)) {
  Require(api.cusolverDnSetStream(solver.get(), context.stream()), "use our stream");
  Require(api.cublasSetStream(blas.get(), context.stream()), "use our stream");
}

std::vector<Engine> Cusolver::Engines(const Instruction& call, bool, size_t) {
  if (call.operand(0)->dims()[0] > INT32_MAX) return {};
  const auto plan = [&]<typename Routines>(const Routines& routines) {
    const auto solving = std::make_shared<Solving<Routines>>(*this, routines, call);
    return OnlyEngine(solving->Plan() ? solving : nullptr);
  };
  const Type type = call.operand(0)->type();
  return type == Type::kF32   ? plan(api.f32)
         : type == Type::kF64 ? plan(api.f64)
         : type == Type::kC64 ? plan(api.c64)
                              : plan(api.c128);
}

}  // namespace hlorun
