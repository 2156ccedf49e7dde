#include "runtime/gpu/libraries/cusolver_operation.h"

namespace hlorun::cusolver {

void Require(cusolverStatus_t status, std::string_view action, std::string_view object) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    MachineFailure("cuSOLVER cannot {}{}: status {}", action, object, static_cast<int>(status));
}

void Require(cublasStatus_t status, std::string_view action, std::string_view object) {
  if (status != CUBLAS_STATUS_SUCCESS)
    MachineFailure("cuBLAS cannot {}{}: status {}", action, object, static_cast<int>(status));
}

SolverOperation::SolverOperation(const Cusolver& library, const Instruction& x, int most_at_once)
    : library_(library),
      solver_(library.solver.get()),
      call_(ConfigOf<SolverCall>(x)),
      type_(x.operand(0)->type()),
      m_(static_cast<int>(x.operand(0)->dims()[2])),
      n_(static_cast<int>(x.operand(0)->dims()[1])),
      reflectors_(static_cast<int>(x.operands.back()->dims().back())),
      count_(x.operand(0)->dims()[0]),
      most_at_once_(static_cast<int>(std::min<int64_t>(count_, most_at_once))) {
  for (const Instruction* operand : x.operands)
    operand_strides_.push_back(operand->shape.bytes() / count_);
  for (const Shape& result : x.shape.elements) result_strides_.push_back(result.bytes() / count_);
}

bool SolverOperation::Plan() {
  const Pointers none(operand_strides_.size() + result_strides_.size());
  is_planned_ = Solve(none, none, most_at_once_) == CUSOLVER_STATUS_SUCCESS;
  bytes_in_use_ = bytes_taken_;
  return is_planned_;
}

void SolverOperation::Enqueue(std::span<const CUdeviceptr> operands,
                              std::span<const CUdeviceptr> results, CUdeviceptr workspace,
                              std::string_view purpose) {
  library_.context.Copy(operands[0], results[0], count_ * result_strides_[0]);
  workspace_ = workspace;
  for (int64_t first = 0; first < count_; first += most_at_once_) {
    const auto from_first = [&](std::span<const CUdeviceptr> arrays, const Dims& strides) {
      Pointers parts;
      for (const int64_t stride : strides) parts.push_back({arrays[parts.size()] + first * stride});
      return parts;
    };
    bytes_taken_ = 0;
    Require(Solve(from_first(operands, operand_strides_), from_first(results, result_strides_),
                  static_cast<int>(std::min<int64_t>(most_at_once_, count_ - first))),
            "run ", purpose);
  }
}

Pointer SolverOperation::Take(int64_t bytes) {
  constexpr int64_t kAlignment = 256;
  return {workspace_ + std::exchange(bytes_taken_, bytes_taken_ + RoundUp(bytes + 1, kAlignment))};
}

cublasOperation_t SolverOperation::transpose() const {
  if (call_.transpose == MatrixTranspose::kNone) return CUBLAS_OP_N;
  return call_.transpose == MatrixTranspose::kAdjoint || call_.Has(kAppliesQ) ? adjoint()
                                                                              : CUBLAS_OP_T;
}

}  // namespace hlorun::cusolver
