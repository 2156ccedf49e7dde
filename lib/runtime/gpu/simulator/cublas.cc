// cuBLASLt from its descriptors alone. The real one checks almost nothing until it runs.
#include <cmath>
#include <cstring>
#include <numbers>

#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

constexpr int64_t kAssumedAlignment = 256;

struct Product {
  cublasComputeType_t compute;
  cudaDataType_t scale;
  int32_t transposes_a = CUBLAS_OP_N, transposes_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

// Column-major.
struct Layout {
  cudaDataType_t type;
  int64_t rows, columns, leading;
  int32_t count = 1;
  int64_t stride = 0;
};

Type TypeOf(cudaDataType_t type) {
  switch (type) {
    case CUDA_R_8I: return Type::kS8;
    case CUDA_R_32I: return Type::kS32;
    case CUDA_R_8F_E4M3: return Type::kF8E4M3FN;
    case CUDA_R_8F_E5M2: return Type::kF8E5M2;
    case CUDA_R_16F: return Type::kF16;
    case CUDA_R_16BF: return Type::kBF16;
    case CUDA_R_32F: return Type::kF32;
    case CUDA_R_64F: return Type::kF64;
    case CUDA_C_32F: return Type::kC64;
    default: return Type::kC128;
  }
}

struct Matrices {
  Matrices(const void* address, const Layout& layout, bool is_transposed)
      : layout(layout),
        is_transposed(is_transposed),
        array(ViewOf(address, Shape(TypeOf(layout.type),
                                    {(layout.count - 1) * layout.stride +
                                     (layout.columns - 1) * layout.leading + layout.rows}))) {}

  int64_t rows() const { return is_transposed ? layout.columns : layout.rows; }
  int64_t columns() const { return is_transposed ? layout.rows : layout.columns; }
  int64_t Place(int64_t batch, int64_t row, int64_t column) const {
    return batch * layout.stride +
           (is_transposed ? row * layout.leading + column : column * layout.leading + row);
  }
  std::complex<double> At(int64_t batch, int64_t row, int64_t column) const {
    return ToComplex(array.type(), array.Get(Place(batch, row, column)));
  }
  bool is_fp8() const { return layout.type == CUDA_R_8F_E4M3 || layout.type == CUDA_R_8F_E5M2; }
  bool IsValid() const {
    return array.data() != nullptr && layout.leading >= layout.rows &&
           std::bit_cast<int64_t>(array.data()) % kAssumedAlignment == 0;
  }

  Layout layout;
  bool is_transposed;
  Literal array;
};

std::complex<double> Finish(std::complex<double> value, uint32_t epilogue) {
  const double v = value.real();
  if ((epilogue & CUBLASLT_EPILOGUE_RELU) != 0) return std::max(v, 0.0);
  if ((epilogue & CUBLASLT_EPILOGUE_GELU) != 0)
    return v / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v)));
  return value;
}

template <typename Number>
void Multiply(const Matrices& a, const Matrices& b, bool is_tf32, const auto& store) {
  const auto number = [is_tf32](std::complex<double> value) {
    if (is_tf32) value = {RoundedToTf32(value.real()), RoundedToTf32(value.imag())};
    if constexpr (std::is_floating_point_v<Number>) {
      return value.real();
    } else {
      return value;
    }
  };
  std::vector<Number> left(a.rows() * a.columns());
  for (int64_t batch = 0; batch < a.layout.count; ++batch) {
    for (int64_t i = 0; i < std::ssize(left); ++i)
      left[i] = number(a.At(batch, i % a.rows(), i / a.rows()));
    CurrentMachine().threads.Run(b.columns(),
                                 [&, rows = a.rows()](int64_t first, int64_t end, int64_t) {
                                   for (int64_t column = first; column < end; ++column) {
                                     std::vector<Number> sums(rows);
                                     for (int64_t k = 0; k < b.rows(); ++k) {
                                       const Number factor = number(b.At(batch, k, column));
                                       for (int64_t row = 0; row < rows; ++row)
                                         sums[row] += left[k * rows + row] * factor;
                                     }
                                     for (int64_t row = 0; row < rows; ++row)
                                       store(batch, row, column, sums[row]);
                                   }
                                 });
  }
}

cublasStatus_t Matmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void* alpha_bytes,
                      const void* a_data, cublasLtMatrixLayout_t a_layout, const void* b_data,
                      cublasLtMatrixLayout_t b_layout, const void* beta_bytes, const void* c_data,
                      cublasLtMatrixLayout_t c_layout, void* d_data,
                      cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t*, void* workspace,
                      size_t workspace_bytes, cudaStream_t stream) {
  const Product product = *reinterpret_cast<Product*>(description);
  const auto layout = [](cublasLtMatrixLayout_t opaque) {
    return *reinterpret_cast<Layout*>(opaque);
  };
  const Matrices a(a_data, layout(a_layout), product.transposes_a == CUBLAS_OP_T),
      b(b_data, layout(b_layout), product.transposes_b == CUBLAS_OP_T);
  const Matrices c(c_data, layout(c_layout), false), d(d_data, layout(d_layout), false);
  const bool has_bias = (product.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
  const Literal bias = ViewOf(product.bias, Shape(d.array.type(), {d.rows()}));
  const Type scale = TypeOf(product.scale);
  const bool agree = a.columns() == b.rows() && a.rows() == d.rows() &&
                     b.columns() == d.columns() && a.layout.count == d.layout.count &&
                     b.layout.count == d.layout.count &&
                     (a.layout.type == b.layout.type || (a.is_fp8() && b.is_fp8())) &&
                     IsComplex(scale) == IsComplex(d.array.type()) && !IsNarrowFloat(scale) &&
                     (product.compute == CUBLAS_COMPUTE_64F) == (PartType(scale) == Type::kF64);
  const bool is_integer = a.array.type() == Type::kS8;
  if (is_integer != (product.compute == CUBLAS_COMPUTE_32I) ||
      is_integer != (scale == Type::kS32) ||
      (is_integer && (!a.is_transposed || b.is_transposed || a.layout.leading % 4 != 0 ||
                      b.layout.leading % 4 != 0 || d.layout.leading % 4 != 0))) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (a.is_fp8() && (CurrentMachine().architecture < 89 || !a.is_transposed || b.is_transposed ||
                     a.layout.leading % 16 != 0 || b.layout.leading % 16 != 0 ||
                     d.layout.leading * ByteWidth(d.array.type()) % 16 != 0 ||
                     (a.layout.type == CUDA_R_8F_E5M2 && b.layout.type == CUDA_R_8F_E5M2))) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (!agree || !a.IsValid() || !b.IsValid() || !c.IsValid() || !d.IsValid() || d_data == a_data ||
      d_data == b_data || (has_bias && bias.data() == nullptr) ||
      !IsAllocated(workspace, static_cast<int64_t>(workspace_bytes))) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const auto read_scale = [&](const void* bytes) {
    const Literal value{Shape(scale)};
    std::memcpy(value.data(), bytes, ByteWidth(scale));
    return ToComplex(scale, value.Get(0));
  };
  const auto store = [=, alpha = read_scale(alpha_bytes), beta = read_scale(beta_bytes)](
                         int64_t batch, int64_t row, int64_t column, std::complex<double> sum) {
    if (alpha != 1.0) sum *= alpha;
    if (beta != 0.0) sum += beta * c.At(batch, row, column);
    if (has_bias) sum += ToDouble(bias.type(), bias.Get(row));
    const_cast<Literal&>(d.array).Set(d.Place(batch, row, column),
                                      MakeScalar(d.array.type(), Finish(sum, product.epilogue)));
  };
  const CUresult result = Submit(stream, [=] {
    const bool is_tf32 = product.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    if (IsComplex(scale)) {
      Multiply<std::complex<double>>(a, b, is_tf32, store);
    } else {
      Multiply<double>(a, b, is_tf32, store);
    }
    return CUDA_SUCCESS;
  });
  return result == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

template <typename Field>
cublasStatus_t Assign(Field& field, const void* value, size_t size) {
  if (size != sizeof(Field)) return CUBLAS_STATUS_INVALID_VALUE;
  field = *static_cast<const Field*>(value);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t Describe(cublasLtMatmulDesc_t description, cublasLtMatmulDescAttributes_t name,
                        const void* value, size_t size) {
  Product& product = *reinterpret_cast<Product*>(description);
  switch (name) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return Assign(product.transposes_a, value, size);
    case CUBLASLT_MATMUL_DESC_TRANSB: return Assign(product.transposes_b, value, size);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return Assign(product.epilogue, value, size);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return Assign(product.bias, value, size);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t DescribeLayout(cublasLtMatrixLayout_t opaque, cublasLtMatrixLayoutAttribute_t name,
                              const void* value, size_t size) {
  Layout& layout = *reinterpret_cast<Layout*>(opaque);
  if (name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return Assign(layout.count, value, size);
  return name == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET ? Assign(layout.stride, value, size)
                                                             : CUBLAS_STATUS_NOT_SUPPORTED;
}

template <typename Opaque, typename Own>
cublasStatus_t Create(Opaque* handle, const Own& value) {
  *handle = reinterpret_cast<Opaque>(new Own(value));
  return CUBLAS_STATUS_SUCCESS;
}

template <typename Own, typename Opaque>
cublasStatus_t Destroy(Opaque handle) {
  delete reinterpret_cast<Own*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

CublasApi Cublas() {
  constexpr auto kSucceed = [](auto...) { return CUBLAS_STATUS_SUCCESS; };
  return {
      .cublasLtGetVersion = [] { return size_t{CUBLAS_VERSION}; },
      .cublasLtCreate =
          [](cublasLtHandle_t*) {
            return LibrariesStart() ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
          },
      .cublasLtDestroy = kSucceed,
      .cublasLtMatmulDescCreate =
          [](cublasLtMatmulDesc_t* handle, cublasComputeType_t compute, cudaDataType_t scale) {
            return Create(handle, Product{compute, scale});
          },
      .cublasLtMatmulDescDestroy = Destroy<Product>,
      .cublasLtMatmulDescSetAttribute = Describe,
      .cublasLtMatrixLayoutCreate =
          [](cublasLtMatrixLayout_t* handle, cudaDataType type, uint64_t rows, uint64_t columns,
             int64_t leading) {
            return Create(handle, Layout{type, static_cast<int64_t>(rows),
                                         static_cast<int64_t>(columns), leading});
          },
      .cublasLtMatrixLayoutDestroy = Destroy<Layout>,
      .cublasLtMatrixLayoutSetAttribute = DescribeLayout,
      .cublasLtMatmulPreferenceCreate = kSucceed,
      .cublasLtMatmulPreferenceDestroy = kSucceed,
      .cublasLtMatmulPreferenceSetAttribute = kSucceed,
      .cublasLtMatmulAlgoGetHeuristic =
          [](auto, auto, auto, auto, auto, auto, auto, int,
             cublasLtMatmulHeuristicResult_t* results, int* found) {
            *results = {.workspaceSize = kAssumedAlignment};
            *found = 1;
            return CUBLAS_STATUS_SUCCESS;
          },
      .cublasLtMatmul = Matmul,
  };
}

}  // namespace hlorun::simulator
