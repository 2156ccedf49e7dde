// cuBLAS is column-major, so it sees each of our matrices transposed. It is asked for D' = B' A'.
#include "runtime/gpu/libraries/cublas.h"

#include "ir/custom_call.h"

namespace hlorun {
namespace {

void Require(cublasStatus_t status, std::string_view action, std::string_view object = "") {
  if (status != CUBLAS_STATUS_SUCCESS)
    MachineFailure("cuBLASLt cannot {}{}: status {}", action, object, static_cast<int>(status));
}

cudaDataType_t DataType(Type type) {
  switch (type) {
    case Type::kS8: return CUDA_R_8I;
    case Type::kS32: return CUDA_R_32I;
    case Type::kF8E4M3FN: return CUDA_R_8F_E4M3;
    case Type::kF8E5M2: return CUDA_R_8F_E5M2;
    case Type::kF16: return CUDA_R_16F;
    case Type::kBF16: return CUDA_R_16BF;
    case Type::kF32: return CUDA_R_32F;
    case Type::kF64: return CUDA_R_64F;
    case Type::kC64: return CUDA_C_32F;
    default: return CUDA_C_64F;
  }
}

cublasLtEpilogue_t EpilogueOf(const GemmCall& call) {
  if (call.activation == Activation::kRelu)
    return call.has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  if (call.activation == Activation::kGelu)
    return call.has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  return call.has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

template <typename Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

class Matmul : public Operation {
 public:
  Matmul(const CublasApi& api, cublasLtHandle_t handle, CUstream stream, const Instruction& x,
         bool allows_tf32)
      : api_(api), handle_(handle), stream_(stream), call_(ConfigOf<GemmCall>(x)) {
    const Shape& result = MainResult(x);
    const Type scale = WorkingType(result.type);
    const bool takes_tf32 = allows_tf32 && PartType(x.operand(0)->type()) == Type::kF32;
    const cublasComputeType_t compute = scale == Type::kS32             ? CUBLAS_COMPUTE_32I
                                        : PartType(scale) == Type::kF64 ? CUBLAS_COMPUTE_64F
                                        : takes_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                     : CUBLAS_COMPUTE_32F;
    alpha_ = Literal::Filled(Shape(scale), MakeScalar(scale, call_.alpha));
    beta_ = Literal::Filled(Shape(scale), MakeScalar(scale, call_.beta));
    cublasLtMatmulDesc_t description = nullptr;
    Require(api.cublasLtMatmulDescCreate(&description, compute, DataType(scale)),
            "describe a product");
    description_.reset(description, api.cublasLtMatmulDescDestroy);
    const int64_t last = result.rank() - 1;
    Describe<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA,
                      call_.dot.rhs_contracting[0] == last ? CUBLAS_OP_T : CUBLAS_OP_N);
    Describe<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB,
                      call_.dot.lhs_contracting[0] == last ? CUBLAS_OP_N : CUBLAS_OP_T);
    Describe<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, EpilogueOf(call_));
    const int64_t batch = last == 2 ? result.dims[0] : 1;
    first_ = Layout(x.operand(1)->shape, batch);
    second_ = Layout(x.operand(0)->shape, batch);
    result_ = Layout(result, batch);
  }

  // Partial sums may be kept only in the compute type, which also rules out adding them atomically.
  bool ChooseAlgorithm() {
    constexpr uint64_t kWorkspaceBytes = 32 << 20;
    constexpr uint32_t kReductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    constexpr CUdeviceptr kSomeAlignedAddress = 256;  // the heuristic looks only at its alignment
    cublasLtMatmulPreference_t preference = nullptr;
    Require(api_.cublasLtMatmulPreferenceCreate(&preference), "create a preference");
    const Owned<cublasLtMatmulPreference_t> owned(preference, api_.cublasLtMatmulPreferenceDestroy);
    Require(api_.cublasLtMatmulPreferenceSetAttribute(preference,
                                                      CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                      &kWorkspaceBytes, sizeof(kWorkspaceBytes)),
            "set a preference");
    Require(api_.cublasLtMatmulPreferenceSetAttribute(preference,
                                                      CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                                      &kReductions, sizeof(kReductions)),
            "set a preference");
    if (call_.has_bias) Describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, AsPointer(kSomeAlignedAddress));
    int found = 0;
    return api_.cublasLtMatmulAlgoGetHeuristic(
               handle_, description_.get(), first_.get(), second_.get(), result_.get(),
               result_.get(), preference, 1, &choice_, &found) == CUBLAS_STATUS_SUCCESS &&
           found > 0;
  }

  int64_t workspace_bytes() const override { return static_cast<int64_t>(choice_.workspaceSize); }

  void Enqueue(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
               CUdeviceptr workspace, std::string_view purpose) override {
    if (call_.has_bias)
      Describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, AsPointer(operands[call_.bias_operand()]));
    Require(api_.cublasLtMatmul(handle_, description_.get(), alpha_.data(), AsPointer(operands[1]),
                                first_.get(), AsPointer(operands[0]), second_.get(), beta_.data(),
                                AsPointer(call_.beta != 0 ? operands[2] : results[0]),
                                result_.get(), AsPointer(results[0]), result_.get(), &choice_.algo,
                                AsPointer(workspace), choice_.workspaceSize, stream_),
            "run ", purpose);
  }

 private:
  template <typename T>
  void Describe(cublasLtMatmulDescAttributes_t name, T value) {
    Require(api_.cublasLtMatmulDescSetAttribute(description_.get(), name,
                                                static_cast<const void*>(&value), sizeof(T)),
            "describe a product");
  }

  // A lone matrix serves for the whole batch.
  Owned<cublasLtMatrixLayout_t> Layout(const Shape& shape, int64_t batch) const {
    const int64_t rows = shape.dims.back(), columns = shape.dims[shape.rank() - 2];
    cublasLtMatrixLayout_t layout = nullptr;
    Require(api_.cublasLtMatrixLayoutCreate(&layout, DataType(shape.type), rows, columns, rows),
            "describe a matrix");
    Owned<cublasLtMatrixLayout_t> owned(layout, api_.cublasLtMatrixLayoutDestroy);
    const auto count = static_cast<int32_t>(batch);
    const int64_t stride = shape.size() == rows * columns ? 0 : rows * columns;
    Require(api_.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                                  &count, sizeof(count)),
            "describe a matrix");
    Require(api_.cublasLtMatrixLayoutSetAttribute(
                layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof(stride)),
            "describe a matrix");
    return owned;
  }

  const CublasApi& api_;
  cublasLtHandle_t handle_;
  CUstream stream_;
  GemmCall call_;
  Literal alpha_, beta_;
  Owned<cublasLtMatmulDesc_t> description_;
  Owned<cublasLtMatrixLayout_t> first_, second_, result_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

Cublas::Cublas(const CublasApi& api, const CudaContext& context)
    : api_(api), stream_(context.stream()) {
  Require(api_.cublasLtCreate(&handle_), "start");
}

Cublas::~Cublas() { api_.cublasLtDestroy(handle_); }

std::vector<Engine> Cublas::Engines(const Instruction& call, bool allows_tf32, size_t) {
  constexpr int64_t kLargestBatch = 65535;  // a dimension of its kernels' grids
  if (const Shape& result = MainResult(call); result.rank() == 3 && result.dims[0] > kLargestBatch)
    return {};
  auto matmul = std::make_shared<Matmul>(api_, handle_, stream_, call, allows_tf32);
  return OnlyEngine(matmul->ChooseAlgorithm() ? matmul : nullptr);
}

}  // namespace hlorun
