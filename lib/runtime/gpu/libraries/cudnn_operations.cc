#include "runtime/gpu/libraries/cudnn_operations.h"

#include "ir/custom_call.h"

namespace hlorun {
namespace {

struct ConvolutionFields {
  cudnnBackendDescriptorType_t operation;
  cudnnBackendAttributeName_t alpha, beta, convolution, x, w, y;
};

#define HLORUN_FIELDS(OPERATION, KIND, X, W, Y)                   \
  ConvolutionFields {                                             \
    CUDNN_BACKEND_OPERATION_CONVOLUTION_##OPERATION##_DESCRIPTOR, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_ALPHA,          \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_BETA,           \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_CONV_DESC,      \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##X,            \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##W,            \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##Y             \
  }
constexpr ConvolutionFields kForward = HLORUN_FIELDS(FORWARD, FORWARD, X, W, Y);
constexpr ConvolutionFields kBackwardInput = HLORUN_FIELDS(BACKWARD_DATA, BWD_DATA, DX, W, DY);
constexpr ConvolutionFields kBackwardFilter = HLORUN_FIELDS(BACKWARD_FILTER, BWD_FILTER, X, DW, DY);
#undef HLORUN_FIELDS

cudnnDataType_t DataType(Type type) {
  return type == Type::kF16    ? CUDNN_DATA_HALF
         : type == Type::kBF16 ? CUDNN_DATA_BFLOAT16
         : type == Type::kF32  ? CUDNN_DATA_FLOAT
                               : CUDNN_DATA_DOUBLE;
}

class GraphBuilder {
 public:
  GraphBuilder(const CudnnApi& api, const Instruction& call)
      : api_(api),
        call_(call),
        attrs_(call.attrs<CustomCallAttrs>().convolution),
        result_(MainResult(call)),
        compute_(WorkingType(result_.type)),
        next_id_(call.operand_count() + 3) {}

  std::vector<Descriptor> Build() && {
    const ConvCall& config = ConfigOf<ConvCall>(call_);
    if (config.form == ConvForm::kBackwardInput) {
      Convolve(kBackwardInput, Result(), Operand(1), Operand(0));
    } else if (config.form == ConvForm::kBackwardFilter) {
      Convolve(kBackwardFilter, Operand(0), Result(), Operand(1));
    } else if (config.form == ConvForm::kForward) {
      Convolve(kForward, Operand(0), Operand(1), Result());
    } else {
      ConvolveWithEpilogue(config);
    }
    return std::move(operations_);
  }

 private:
  // Dimensions are always in the order batch, feature, spatial. Only the strides tell the layout.
  Descriptor Tensor(int64_t id, const Shape& shape, bool is_virtual = false) const {
    constexpr int64_t kAlignment = 32;
    return Descriptor(api_, CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, DataType(shape.type))
        .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, Pick(shape.dims, attrs_.labels.input))
        .Set(CUDNN_ATTR_TENSOR_STRIDES, Pick(RowMajorStrides(shape.dims), attrs_.labels.input))
        .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
        .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kAlignment)
        .Set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual)
        .Finalize();
  }
  Descriptor Operand(int64_t i) const { return Tensor(i + 1, call_.operand(i)->shape); }
  Descriptor Result() const { return Tensor(call_.operand_count() + 1, result_); }
  Descriptor Intermediate() { return Tensor(next_id_++, Shape(compute_, result_.dims), true); }

  void SetScale(Descriptor& descriptor, cudnnBackendAttributeName_t name, double value) const {
    if (compute_ == Type::kF64) {
      descriptor.Set(name, CUDNN_TYPE_DOUBLE, value);
    } else {
      descriptor.Set(name, CUDNN_TYPE_FLOAT, static_cast<float>(value));
    }
  }

  void Convolve(const ConvolutionFields& fields, const Descriptor& x, const Descriptor& w,
                const Descriptor& y) {
    const auto each = [&](int64_t WindowDim::* field) {
      Dims values;
      for (const WindowDim& dim : attrs_.window) values.push_back(dim.*field);
      return values;
    };
    // The mode must be set: by default cuDNN flips the filter.
    const Descriptor convolution =
        Descriptor(api_, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, DataType(compute_))
            .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                 CUDNN_CROSS_CORRELATION)
            .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, std::ssize(attrs_.window))
            .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, each(&WindowDim::pad_low))
            .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, each(&WindowDim::pad_high))
            .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, each(&WindowDim::window_dilation))
            .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, each(&WindowDim::stride))
            .Finalize();
    Descriptor operation(api_, fields.operation);
    SetScale(operation, fields.alpha, 1);
    SetScale(operation, fields.beta, 0);
    operations_.push_back(operation.Set(fields.convolution, {convolution})
                              .Set(fields.x, {x})
                              .Set(fields.w, {w})
                              .Set(fields.y, {y})
                              .Finalize());
  }

  Descriptor Function(cudnnPointwiseMode_t mode) const {
    return Descriptor(api_, CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
        .Set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
        .Set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, DataType(compute_));
  }

  Descriptor Pointwise(Descriptor function, const Descriptor& x, const Descriptor& y) const {
    return Descriptor(api_, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
        .Set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function.Finalize()})
        .Set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {x})
        .Set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {y});
  }

  Descriptor Add(const Descriptor& x, double x_scale, const Descriptor& b, double b_scale,
                 const Descriptor& y) {
    Descriptor operation = Pointwise(Function(CUDNN_POINTWISE_ADD), x, y);
    SetScale(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, x_scale);
    SetScale(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, b_scale);
    operations_.push_back(operation.Set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {b}).Finalize());
    return y;
  }

  void ConvolveWithEpilogue(const ConvCall& epilogue) {
    constexpr double kRelu6Limit = 6;
    Descriptor value = Intermediate();
    Convolve(kForward, Operand(0), Operand(1), value);
    if (ReadsSideInput(call_)) {
      value =
          Add(value, epilogue.result_scale, Operand(3), epilogue.side_input_scale, Intermediate());
    } else if (NamesResultTwice(call_)) {
      value = Add(value, epilogue.result_scale, Tensor(call_.operand_count() + 2, result_), 0,
                  Intermediate());
    }
    Shape bias(result_.type, Dims(result_.rank(), 1));
    bias.dims[attrs_.labels.output[1]] = call_.operand(2)->shape.size();
    value = Add(value, 1, Tensor(3, bias), 1,
                epilogue.activation == Activation::kNone ? Result() : Intermediate());
    if (epilogue.activation == Activation::kNone) return;

    Descriptor function =
        Function(epilogue.activation == Activation::kElu ? CUDNN_POINTWISE_ELU_FWD
                                                         : CUDNN_POINTWISE_RELU_FWD);
    if (epilogue.activation == Activation::kElu)
      SetScale(function, CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1);
    if (epilogue.activation == Activation::kRelu6)
      SetScale(function, CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, kRelu6Limit);
    if (epilogue.activation == Activation::kLeakyRelu)
      SetScale(function, CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, epilogue.leaky_slope);
    operations_.push_back(Pointwise(function, value, Result()).Finalize());
  }

  const CudnnApi& api_;
  const Instruction& call_;
  const ConvolutionAttrs& attrs_;
  const Shape& result_;
  Type compute_;
  int64_t next_id_;
  std::vector<Descriptor> operations_;
};

}  // namespace

bool NamesResultTwice(const Instruction& call) {
  const ConvCall& config = ConfigOf<ConvCall>(call);
  return config.form == ConvForm::kBiasActivation && config.result_scale != 1 &&
         !ReadsSideInput(call);
}

std::vector<Descriptor> OperationsOf(const CudnnApi& api, const Instruction& call) {
  return GraphBuilder(api, call).Build();
}

}  // namespace hlorun
