#include <map>
#include <numbers>

#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

using Complex = std::complex<double>;

std::map<cufftHandle, CufftPlan>& Plans() { return CurrentMachine().cufft_plans; }

// Splits off the least prime factor each time. `roots` are all those of the whole line's length.
std::vector<Complex> Transform(const Complex* first, int64_t length, int64_t stride,
                               const std::vector<Complex>& roots) {
  if (length == 1) return {*first};
  int64_t factor = 2;
  while (length % factor != 0) ++factor;
  std::vector<Complex> sums(length);
  for (int64_t j = 0; j < factor; ++j) {
    const std::vector<Complex> part =
        Transform(first + j * stride, length / factor, stride * factor, roots);
    for (int64_t k = 0; k < length; ++k)
      sums[k] += part[k % part.size()] * roots[j * k % length * (roots.size() / length)];
  }
  return sums;
}

void TransformAlong(std::vector<Complex>& values, int64_t length, int64_t stride, int sign) {
  std::vector<Complex> roots(length);
  for (int64_t k = 0; k < length; ++k)
    roots[k] = std::polar(
        1.0, 2 * std::numbers::pi * static_cast<double>(sign * k) / static_cast<double>(length));
  for (int64_t line = 0; line < std::ssize(values) / length; ++line) {
    Complex* first = &values[line / stride * stride * length + line % stride];
    for (int64_t k = 0; const Complex value : Transform(first, length, stride, roots))
      first[k++ * stride] = value;
  }
}

// Of a real input's spectrum, the first half is written.
template <typename From, typename To>
cufftResult Execute(cufftHandle handle, From* from, To* to, int sign) {
  const CufftPlan& plan = Plans().at(handle);
  Shape spectrum(ComplexType(PartType(plan.shape.type)), plan.shape.dims);
  if (!IsComplex(plan.shape.type)) spectrum.dims.back() = spectrum.dims.back() / 2 + 1;
  const Literal input = ViewOf(from, plan.shape), output = ViewOf(to, spectrum);
  if (input.data() == nullptr || output.data() == nullptr ||
      sizeof(From) != ByteWidth(input.type()) || sizeof(To) != ByteWidth(output.type()))
    return CUFFT_INVALID_VALUE;
  if (!plan.allocates && !IsAllocated(plan.work_area, plan.shape.bytes()))
    return CUFFT_NO_WORKSPACE;
  const CUresult result = Submit(plan.stream, [input, written = output, sign]() mutable {
    std::vector<Complex> values(input.size());
    for (int64_t i = 0; i < input.size(); ++i) values[i] = ToComplex(input.type(), input.Get(i));
    for (int64_t d = 1; d < input.shape().rank(); ++d)
      TransformAlong(values, input.dims()[d], RowMajorStrides(input.dims())[d], sign);
    const int64_t length = input.dims().back(), kept = written.dims().back();
    for (int64_t i = 0; i < written.size(); ++i)
      written.Set(i, MakeScalar(written.type(), values[i / kept * length + i % kept]));
    return CUDA_SUCCESS;
  });
  return result == CUDA_SUCCESS ? CUFFT_SUCCESS : CUFFT_EXEC_FAILED;
}

cufftResult Create(cufftHandle* handle) {
  if (IsCapturing() || !LibrariesStart()) return CUFFT_INTERNAL_ERROR;
  *handle = Plans().empty() ? 1 : Plans().rbegin()->first + 1;
  Plans()[*handle] = {};
  return CUFFT_SUCCESS;
}

cufftResult MakePlanMany(cufftHandle handle, int rank, int* lengths, int* input_layout, int, int,
                         int* output_layout, int, int, cufftType type, int batch,
                         size_t* work_bytes) {
  static const std::map<cufftType, Type> kInputs = {{CUFFT_R2C, Type::kF32},
                                                    {CUFFT_D2Z, Type::kF64},
                                                    {CUFFT_C2C, Type::kC64},
                                                    {CUFFT_Z2Z, Type::kC128}};
  if (rank < 1 || rank > 3 || input_layout != nullptr || output_layout != nullptr ||
      !kInputs.contains(type)) {
    return CUFFT_INVALID_VALUE;
  }
  Shape& shape = Plans().at(handle).shape;
  shape = Shape(kInputs.at(type), Join(Dims{batch}, Dims(lengths, lengths + rank)));
  *work_bytes = shape.bytes();
  return CUFFT_SUCCESS;
}

}  // namespace

CufftApi Cufft() {
  return {
      .cufftGetVersion =
          [](int* version) {
            *version = CUFFT_VERSION;
            return CUFFT_SUCCESS;
          },
      .cufftCreate = Create,
      .cufftSetAutoAllocation =
          [](cufftHandle handle, int allocates) {
            Plans().at(handle).allocates = allocates != 0;
            return CUFFT_SUCCESS;
          },
      .cufftMakePlanMany = MakePlanMany,
      .cufftSetWorkArea =
          [](cufftHandle handle, void* work_area) {
            Plans().at(handle).work_area = work_area;
            return CUFFT_SUCCESS;
          },
      .cufftDestroy =
          [](cufftHandle handle) {
            return Plans().erase(handle) > 0 ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
          },
      .cufftSetStream =
          [](cufftHandle handle, cudaStream_t stream) {
            Plans().at(handle).stream = stream;
            return CUFFT_SUCCESS;
          },
      .cufftExecC2C = Execute<cufftComplex>,
      .cufftExecZ2Z = Execute<cufftDoubleComplex>,
      .cufftExecR2C = [](auto... arguments) { return Execute(arguments..., CUFFT_FORWARD); },
      .cufftExecD2Z = [](auto... arguments) { return Execute(arguments..., CUFFT_FORWARD); },
  };
}

}  // namespace hlorun::simulator
