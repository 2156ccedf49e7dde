// What the two ways to run a solver call on a GPU share: matrix by matrix, and in batches.
#pragma once

#include "ir/custom_call.h"
#include "runtime/gpu/libraries/cusolver.h"

namespace hlorun::cusolver {

// Null if the library lacks the routine, or refuses these sizes.
std::shared_ptr<Operation> PlanByMatrices(const Cusolver& library, const Instruction& call);
// Also null unless there are several, so small that a launch for each would leave the card idle.
std::shared_ptr<Operation> PlanByBatches(const Cusolver& library, const Instruction& call);

void Require(cusolverStatus_t status, std::string_view action, std::string_view object = "");
void Require(cublasStatus_t status, std::string_view action, std::string_view object = "");

// A device address, as whichever pointer a routine takes.
struct Pointer {
  template <typename T>
  operator T*() const {  // NOLINT(*-explicit-constructor)
    return static_cast<T*>(AsPointer(address));
  }
  CUdeviceptr address = 0;
};
using Pointers = std::vector<Pointer>;

// It calls Solve once with null pointers to learn how much workspace that needs, and then for real.
class SolverOperation : public Operation {
 public:
  SolverOperation(const Cusolver& library, const Instruction& x, int most_at_once);

  bool Plan();
  int64_t workspace_bytes() const override { return bytes_in_use_; }
  // Some of the routines wait for the device.
  bool can_be_recorded() const override { return false; }
  void Enqueue(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
               CUdeviceptr workspace, std::string_view purpose) override;

 protected:
  // The first result starts as a copy of the first operand.
  virtual cusolverStatus_t Solve(const Pointers& in, const Pointers& out, int count) = 0;

  // A part of the workspace, until Solve returns.
  Pointer Take(int64_t bytes);
  Pointer TakeMatrices(int64_t rows, int64_t columns, int64_t count = 1) {
    return Take(rows * columns * count * ByteWidth(type_));
  }

  // For a pair of 32-bit functions, whose arguments differ only between `before` and `after`.
  cusolverStatus_t Sized(auto size, auto run, Pointer info, const auto& before, auto... after) {
    const auto call = [&](auto function, auto... middle) {
      return std::apply(
          function, std::tuple_cat(std::tuple(solver_), before, std::tuple(middle..., after...)));
    };
    if (run == nullptr) return CUSOLVER_STATUS_NOT_SUPPORTED;
    if (is_planned_) return call(run, TakeMatrices(work_count_, 1), work_count_, info);
    const cusolverStatus_t status = call(size, &work_count_);
    TakeMatrices(work_count_, 1);
    return status;
  }
  // Has cuBLAS run `function`, unless this is only the plan.
  cusolverStatus_t InBlas(auto function, auto... arguments) const {
    if (is_planned_) Require(function(library_.blas.get(), arguments...), "run a step of a solver");
    return CUSOLVER_STATUS_SUCCESS;
  }

  int order() const { return call_.left_side ? m_ : n_; }
  // Of the singular vectors that are asked for.
  int columns_of_u() const { return call_.full_matrices ? m_ : std::min(m_, n_); }
  int columns_of_v() const { return call_.full_matrices ? n_ : std::min(m_, n_); }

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
  cublasOperation_t transpose() const;

  const Cusolver& library_;
  cusolverDnHandle_t solver_;
  const SolverCall call_;
  const Type type_;
  const int m_, n_, reflectors_;
  Dims operand_strides_, result_strides_;  // in bytes, from one matrix's part to the next
  bool is_planned_ = false;

 private:
  const int64_t count_;
  const int most_at_once_;
  int work_count_ = 0;
  CUdeviceptr workspace_ = 0;
  int64_t bytes_taken_ = 0, bytes_in_use_ = 0;
};

template <template <typename> class Solving>
std::shared_ptr<Operation> Planned(const Cusolver& library, const Instruction& call) {
  const auto plan = [&]<typename Routines>(const Routines& routines) -> std::shared_ptr<Operation> {
    const auto solving = std::make_shared<Solving<Routines>>(library, routines, call);
    return solving->Plan() ? solving : nullptr;
  };
  const Type type = call.operand(0)->type();
  return type == Type::kF32   ? plan(library.api.f32)
         : type == Type::kF64 ? plan(library.api.f64)
         : type == Type::kC64 ? plan(library.api.c64)
                              : plan(library.api.c128);
}

}  // namespace hlorun::cusolver
