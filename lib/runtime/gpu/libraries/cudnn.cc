#include "runtime/gpu/libraries/cudnn.h"

#include "runtime/gpu/libraries/cudnn_operations.h"

namespace hlorun {
namespace {

class Plan : public Operation {
 public:
  Plan(const CudnnApi& api, const CudaContext& context, cudnnHandle_t handle, Descriptor plan,
       const Instruction& call)
      : api_(api),
        context_(context),
        handle_(handle),
        plan_(std::move(plan)),
        side_input_bytes_(NamesResultTwice(call) ? MainResult(call).bytes() : 0),
        workspace_bytes_(AttributeOf<int64_t>(api, plan_.get(),
                                              CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                              CUDNN_TYPE_INT64, 1)
                             .at(0)) {}

  int64_t workspace_bytes() const override { return workspace_bytes_; }

  void Enqueue(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
               CUdeviceptr workspace, std::string_view purpose) override {
    std::vector<void*> pointers;
    for (const CUdeviceptr operand : operands) pointers.push_back(AsPointer(operand));
    pointers.push_back(AsPointer(results[0]));
    if (side_input_bytes_ > 0) {
      context_.Zero(results[0], side_input_bytes_);  // or 0 times a stale NaN might show
      pointers.push_back(AsPointer(results[0]));
    }
    Descriptor pack(api_, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, Sequence(std::ssize(pointers), 1))
        .Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(pointers),
             static_cast<const void*>(pointers.data()))
        .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, AsPointer(workspace));
    Require(api_, api_.cudnnBackendFinalize(pack.get()), "take the buffers of ", purpose);
    Require(api_, api_.cudnnBackendExecute(handle_, plan_.get(), pack.get()), "run ", purpose);
  }

 private:
  const CudnnApi& api_;
  const CudaContext& context_;
  cudnnHandle_t handle_;
  Descriptor plan_;
  int64_t side_input_bytes_;  // of the result, if it stands in for one
  int64_t workspace_bytes_;
};

// For f32, tensor cores mean TF32, though such engines do not say that they convert their inputs.
// Transforms lose precision, and spread a NaN over the whole image.
bool IsDeterministicAndExact(const CudnnApi& api, const Descriptor& engine, Type type,
                             bool allows_tf32) {
  const auto notes = AttributeOf<cudnnBackendNumericalNote_t>(
      api, engine.get(), CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
      CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  return std::ranges::all_of(notes, [&](cudnnBackendNumericalNote_t note) {
    switch (note) {
      case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return type != Type::kF32 || allows_tf32;
      case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
      case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
      case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
      case CUDNN_NUMERICAL_NOTE_FFT:
      case CUDNN_NUMERICAL_NOTE_WINOGRAD: return false;
      default: return true;
    }
  });
}

}  // namespace

Cudnn::Cudnn(const CudnnApi& api, const CudaContext& context, std::string device_description)
    : api_(api), context_(context), device_description_(std::move(device_description)) {
  Require(api_, api_.cudnnCreate(&handle_), "start");
  Require(api_, api_.cudnnSetStream(handle_, context.stream()), "use our stream");
}

Cudnn::~Cudnn() { api_.cudnnDestroy(handle_); }

std::vector<Engine> Cudnn::Engines(const Instruction& call, bool allows_tf32, size_t count) {
  constexpr int64_t kMostConfigs = 256;
  std::vector<Engine> engines;
  // With a device cuDNN learns of it from the handle, and without one from a description.
  std::vector<Descriptor> description;
  const auto for_device = [&](Descriptor descriptor,
                              std::optional<cudnnBackendAttributeName_t> of_handle,
                              std::optional<cudnnBackendAttributeName_t> of_description) {
    if (description.empty() && of_handle) descriptor.Set(*of_handle, CUDNN_TYPE_HANDLE, handle_);
    if (!description.empty() && of_description) descriptor.Set(*of_description, description);
    return descriptor.Finalize();
  };
  const auto consider = [&](const Descriptor& config) {
    const Descriptor engine =
        config.GetDescriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
            .at(0);
    if (!IsDeterministicAndExact(api_, engine, MainResult(call).type, allows_tf32)) return;
    const auto plan = std::make_shared<Plan>(
        api_, context_, handle_,
        for_device(Descriptor(api_, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                       .Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {config}),
                   CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP),
        call);
    const int64_t index = AttributeOf<int64_t>(api_, engine.get(), CUDNN_ATTR_ENGINE_GLOBAL_INDEX,
                                               CUDNN_TYPE_INT64, 1)
                              .at(0);
    if (plan->workspace_bytes() <= kLargestWorkspace)
      engines.push_back({fmt::format("{}:eng{}", engines.size(), index), plan});
  };

  // The heuristics also list engines that cannot do the problem, and one list may fail where the
  // next does not.
  const auto attempt = [&](const auto& step) {
    try {
      if (engines.size() < count) step();
    } catch (const Descriptor::Refusal& refusal) {
      last_refusal_ = refusal.what();
    }
  };
  const auto search = [&](const Descriptor& graph, cudnnBackendHeurMode_t mode) {
    const Descriptor heuristic =
        for_device(Descriptor(api_, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                       .Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
                       .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode),
                   {}, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
    for (const Descriptor& config : heuristic.GetDescriptors(
             CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, kMostConfigs)) {
      attempt([&] { consider(config); });
    }
  };

  last_refusal_.clear();
  attempt([&] {
    if (!device_description_.empty()) {
      description.push_back(Descriptor(api_, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
                                .Set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                     std::ssize(device_description_), device_description_.data())
                                .Finalize());
    }
    const Descriptor graph =
        for_device(Descriptor(api_, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                       .Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, OperationsOf(api_, call)),
                   CUDNN_ATTR_OPERATIONGRAPH_HANDLE, {});
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK})
      attempt([&] { search(graph, mode); });
  });
  return engines;
}

}  // namespace hlorun
