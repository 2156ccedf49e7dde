#include "runtime/gpu/libraries/cufft.h"

namespace hlorun {
namespace {

void Require(cufftResult status, std::string_view action, std::string_view object) {
  if (status != CUFFT_SUCCESS)
    MachineFailure("cuFFT cannot {}{}: status {}", action, object, static_cast<int>(status));
}

class Transform : public Operation {
 public:
  Transform(const CufftApi& api, cufftHandle plan, cufftType type)
      : api_(api), plan_(plan), type_(type) {}
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;
  ~Transform() override { api_.cufftDestroy(plan_); }

  bool Plan(const Instruction& fft) {
    // A custom call is the inverse.
    const Dims& dims = fft.operand(0)->dims();
    const Dims lengths =
        fft.Is(Op::kFft) ? fft.attrs<FftAttrs>().lengths : Dims(dims.begin() + 1, dims.end());
    direction_ = fft.Is(Op::kFft) ? CUFFT_FORWARD : CUFFT_INVERSE;
    std::vector<int> sizes(lengths.begin(), lengths.end());
    // With no layouts given the lines are packed, and the distances are not read.
    const auto each = static_cast<int>(Product(lengths));
    Require(api_.cufftSetAutoAllocation(plan_, 0), "share our workspace for ", fft.name);
    return api_.cufftMakePlanMany(plan_, static_cast<int>(sizes.size()), sizes.data(), nullptr, 1,
                                  each, nullptr, 1, each, type_,
                                  static_cast<int>(fft.operand(0)->shape.size() / each),
                                  &workspace_bytes_) == CUFFT_SUCCESS;
  }

  int64_t workspace_bytes() const override { return static_cast<int64_t>(workspace_bytes_); }

  void Enqueue(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
               CUdeviceptr workspace, std::string_view purpose) override {
    if (workspace_bytes_ > 0)
      Require(api_.cufftSetWorkArea(plan_, AsPointer(workspace)), "take our workspace for ",
              purpose);
    const auto run = [&]<typename From, typename To, typename... Direction>(
                         cufftResult (*execute)(cufftHandle, From*, To*, Direction...)) {
      return execute(plan_, static_cast<From*>(AsPointer(operands[0])),
                     static_cast<To*>(AsPointer(results[0])), Direction{direction_}...);
    };
    Require(type_ == CUFFT_R2C   ? run(api_.cufftExecR2C)
            : type_ == CUFFT_D2Z ? run(api_.cufftExecD2Z)
            : type_ == CUFFT_C2C ? run(api_.cufftExecC2C)
                                 : run(api_.cufftExecZ2Z),
            "run ", purpose);
  }

 private:
  CufftApi api_;
  cufftHandle plan_;
  cufftType type_;
  int direction_ = CUFFT_FORWARD;
  size_t workspace_bytes_ = 0;
};

}  // namespace

// It has no handle, so a first plan shows whether it starts.
Cufft::Cufft(const CufftApi& api, const CudaContext& context)
    : api_(api), stream_(context.stream()) {
  api_.cufftDestroy(NewPlan());
}

cufftHandle Cufft::NewPlan() const {
  cufftHandle plan = 0;
  Require(api_.cufftCreate(&plan), "start", "");
  return plan;
}

std::vector<Engine> Cufft::Engines(const Instruction& fft, bool, size_t) {
  const cufftHandle plan = NewPlan();
  const Type type = fft.operand(0)->type();
  auto transform = std::make_shared<Transform>(api_, plan,
                                               type == Type::kF32   ? CUFFT_R2C
                                               : type == Type::kF64 ? CUFFT_D2Z
                                               : type == Type::kC64 ? CUFFT_C2C
                                                                    : CUFFT_Z2Z);
  if (!transform->Plan(fft)) return {};
  Require(api_.cufftSetStream(plan, stream_), "use our stream for ", fft.name);
  return OnlyEngine(transform);
}

}  // namespace hlorun
