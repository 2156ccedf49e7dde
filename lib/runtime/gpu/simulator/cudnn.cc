// The installed cuDNN checks every descriptor and builds every plan. Only running a plan is ours,
// and that goes by cuDNN's own record of the problem, so a descriptor that says the wrong thing
// gives the wrong result.
#include <nlohmann/json.hpp>

#include <cmath>
#include <map>
#include <set>

#include "runtime/gpu/libraries/cudnn_descriptor.h"
#include "runtime/gpu/simulator/convolution.h"
#include "runtime/gpu/simulator/machine.h"
#include "support/error.h"

namespace hlorun::simulator {

// What cuDNN does not give back.
struct Remembered {
  std::vector<int64_t> ids;
  std::vector<void*> pointers;
  void* workspace = nullptr;
  bool is_faulty = false, uses_tensor_cores = false;  // of a plan
};

struct CudnnState {
  CudnnApi installed{};
  CUstream stream = nullptr;
  std::map<cudnnBackendDescriptor_t, Remembered> descriptors;
  std::set<int64_t> tensor_ids;  // since the last graph
  bool is_first_plan = true;
  bool engine_uses_tensor_cores = false;  // by the notes that were read last
};

namespace {

using Json = nlohmann::json;

CudnnState& TheState() { return *CurrentMachine().cudnn; }

Dims DimsOf(const Json& list) {
  const auto values = list.get<std::vector<int64_t>>();
  return {values.begin(), values.end()};
}

class Execution {
 public:
  Execution(const Json& graph, const Remembered& pack, SimulatedFault fault, bool uses_tensor_cores)
      : graph_(graph), pack_(pack), fault_(fault), uses_tensor_cores_(uses_tensor_cores) {}

  // Fails by throwing.
  void Run() {
    std::set<std::string> results;
    for (const Json& node : graph_.at("nodes")) results.insert(ResultOf(node));
    for (const Json& described : graph_.at("tensors")) {
      const auto name = described.at("name").get<std::string>();
      Tensor& tensor = tensors_[name] = {DimsOf(described.at("dim"))};
      tensor.is_f32 = described.at("dataType") == "CUDNN_DATA_FLOAT";
      tensor.values.resize(Product(tensor.sizes));
      if (!results.contains(name))
        ForEachElement(described, [](Literal& array, int64_t at, double& value) {
          value = ToDouble(array.type(), array.Get(at));
        });
    }
    for (const Json& node : graph_.at("nodes"))
      node.contains("pointwiseMode") ? ApplyPointwise(node) : ApplyConvolution(node);
    for (const Json& described : graph_.at("tensors")) {
      if (described.at("isVirtual").get<bool>() ||
          !results.contains(described.at("name").get<std::string>()))
        continue;
      ForEachElement(described, [&](Literal& array, int64_t at, double value) {
        array.Set(at, MakeScalar(array.type(), fault_ == SimulatedFault::kWrongEngine && at % 7 == 0
                                                   ? value + 1
                                                   : value));
        if (fault_ == SimulatedFault::kOverrun && at + 1 == array.size()) array.Set(at + 1, {});
      });
    }
  }

 private:
  static std::string ResultOf(const Json& node) {
    return node.at(node.contains("dX")   ? "dX"
                   : node.contains("dW") ? "dW"
                                         : "Y")
        .get<std::string>();
  }
  Tensor& Named(const Json& node, const std::string& role) {
    return tensors_.at(node.at(node.contains(role) ? role : "d" + role).get<std::string>());
  }

  void ForEachElement(const Json& described, const auto& visit) {
    static const std::map<std::string, Type> kTypes = {{"CUDNN_DATA_HALF", Type::kF16},
                                                       {"CUDNN_DATA_BFLOAT16", Type::kBF16},
                                                       {"CUDNN_DATA_FLOAT", Type::kF32},
                                                       {"CUDNN_DATA_DOUBLE", Type::kF64}};
    const auto name = described.at("name").get<std::string>();
    Tensor& tensor = tensors_.at(name);
    const Dims order = Join(Dims{0}, Sequence(std::ssize(tensor.sizes) - 2, 2), Dims{1});
    const Dims sizes = Pick(tensor.sizes, order),
               strides = Pick(DimsOf(described.at("stride")), order);
    const void* address =
        pack_.pointers.at(std::ranges::find(pack_.ids, std::stoll(name)) - pack_.ids.begin());
    const int64_t span = std::inner_product(sizes.begin(), sizes.end(), strides.begin(),
                                            1 - std::reduce(strides.begin(), strides.end()));
    Literal array =
        ViewOf(address, Shape(kTypes.at(described.at("dataType").get<std::string>()), {span}));
    Check(array.data() != nullptr &&
              std::bit_cast<int64_t>(address) % described.at("ptrAlignment").get<int64_t>() == 0,
          "a tensor lies in device memory, and is as aligned as it claims");
    Dims index(sizes.size());
    for (double& value : tensor.values) {
      visit(array, std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}),
            value);
      NextIndex(index, sizes);
    }
  }

  void ApplyConvolution(const Json& node) {
    Tensor& result = tensors_.at(ResultOf(node));
    Check(node.at("beta") == 0, "nothing is added to what a convolution overwrites");
    for (const char* role : {"X", "W", "Y"}) {
      if (Tensor& factor = Named(node, role); uses_tensor_cores_ && factor.is_f32)
        std::ranges::transform(factor.values, factor.values.begin(), RoundedToTf32);
    }
    Convolve({DimsOf(node.at("pad")), DimsOf(node.at("stride")), DimsOf(node.at("dilation")),
              node.at("mode") != "CUDNN_CROSS_CORRELATION"},
             Named(node, "X"), Named(node, "W"), Named(node, "Y"), result);
    for (const auto alpha = node.at("alpha").get<double>(); double& value : result.values)
      value *= alpha;
  }

  void ApplyPointwise(const Json& node) {
    const auto number = [&](const char* key, double otherwise) {
      return node.value(key, otherwise);
    };
    const std::vector<double>& x = Named(node, "X").values;
    std::vector<double>& y = Named(node, "Y").values;
    if (node.at("pointwiseMode") == "CUDNN_POINTWISE_ADD") {
      const std::vector<double>& b = Named(node, "B").values;  // all of it, or one for each feature
      const double alpha1 = number("alpha1", 1), alpha2 = number("alpha2", 1);
      for (size_t i = 0; i < y.size(); ++i) y[i] = alpha1 * x[i] + alpha2 * b[i % b.size()];
      return;
    }
    const bool is_elu = node.at("pointwiseMode") == "CUDNN_POINTWISE_ELU_FWD";
    const double slope = is_elu ? number("eluAlpha", 1) : number("lowerClipSlope", 0),
                 limit = number("upperClip", INFINITY);
    std::ranges::transform(x, y.begin(), [&](double v) {
      return v > 0 ? std::min(v, limit) : slope * (is_elu ? std::expm1(v) : v);
    });
  }

  const Json& graph_;
  const Remembered& pack_;
  SimulatedFault fault_;
  bool uses_tensor_cores_;
  std::map<std::string, Tensor> tensors_;
};

cudnnStatus_t SetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                           cudnnBackendAttributeType_t type, int64_t count, const void* values) {
  CudnnState& state = TheState();
  const auto* numbers = static_cast<const int64_t*>(values);
  const auto* pointers = static_cast<void* const*>(values);
  switch (name) {
    case CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS:
      state.descriptors[descriptor].ids.assign(numbers, numbers + count);
      break;
    case CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS:
      state.descriptors[descriptor].pointers.assign(pointers, pointers + count);
      break;
    case CUDNN_ATTR_VARIANT_PACK_WORKSPACE:
      state.descriptors[descriptor].workspace = *pointers;
      break;
    case CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG:
      state.descriptors[descriptor].is_faulty = std::exchange(state.is_first_plan, false);
      state.descriptors[descriptor].uses_tensor_cores = state.engine_uses_tensor_cores;
      break;
    case CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION:
      state.tensor_ids.clear();
      state.is_first_plan = true;
      break;
    case CUDNN_ATTR_TENSOR_UNIQUE_ID:
      if (!state.tensor_ids.insert(*numbers).second)
        return Refuse(CUDNN_STATUS_BAD_PARAM, "two tensors have one id");
      break;
    case CUDNN_ATTR_CONVOLUTION_CONV_MODE:
      if (CurrentMachine().fault == SimulatedFault::kFlippedFilter)
        return CUDNN_STATUS_SUCCESS;  // as if it had been forgotten
      break;
    default: break;
  }
  return state.installed.cudnnBackendSetAttribute(descriptor, name, type, count, values);
}

cudnnStatus_t GetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                           cudnnBackendAttributeType_t type, int64_t room, int64_t* count,
                           void* values) {
  const cudnnStatus_t status =
      TheState().installed.cudnnBackendGetAttribute(descriptor, name, type, room, count, values);
  if (status == CUDNN_STATUS_SUCCESS && name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
    const std::span notes(static_cast<cudnnBackendNumericalNote_t*>(values),
                          std::min(room, *count));
    TheState().engine_uses_tensor_cores =
        std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0;
  }
  return status;
}

cudnnStatus_t Execute(cudnnHandle_t, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack) {
  constexpr int64_t kLongestRecord = 1 << 16;
  CudnnState& state = TheState();
  const Remembered buffers = state.descriptors[pack];
  const int64_t workspace =
      AttributeOf<int64_t>(state.installed, plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                           CUDNN_TYPE_INT64, 1)
          .at(0);
  if (workspace > 0 && !IsAllocated(buffers.workspace, workspace))
    return Refuse(CUDNN_STATUS_BAD_PARAM, "the workspace is too small");
  if (std::set(buffers.ids.begin(), buffers.ids.end()).size() != buffers.ids.size())
    return Refuse(CUDNN_STATUS_BAD_PARAM, "two buffers have one id");
  const Json graph = Json::parse(AttributeOf<char>(state.installed, plan,
                                                   CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                                                   CUDNN_TYPE_CHAR, kLongestRecord))
                         .at("operationGraph");
  const SimulatedFault fault =
      state.descriptors[plan].is_faulty ? CurrentMachine().fault : SimulatedFault::kNone;
  const bool uses_tensor_cores = state.descriptors[plan].uses_tensor_cores;
  const CUresult result = Submit(state.stream, [=] {
    Execution(graph, buffers, fault, uses_tensor_cores).Run();
    return CUDA_SUCCESS;
  });
  return result == CUDA_SUCCESS ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}

}  // namespace

CudnnApi Cudnn(const CudnnApi& installed) {
  CurrentMachine().cudnn = std::make_shared<CudnnState>(CudnnState{installed});
  CudnnApi api = installed;
  api.cudnnCreate = [](cudnnHandle_t*) {
    return LibrariesStart() ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_INITIALIZED;
  };
  api.cudnnDestroy = [](cudnnHandle_t) { return CUDNN_STATUS_SUCCESS; };
  api.cudnnSetStream = [](cudnnHandle_t, cudaStream_t stream) {
    TheState().stream = stream;
    return CUDNN_STATUS_SUCCESS;
  };
  api.cudnnGetErrorString = [](cudnnStatus_t status) {
    return LastReason().empty() ? TheState().installed.cudnnGetErrorString(status)
                                : LastReason().c_str();
  };
  api.cudnnBackendDestroyDescriptor = [](cudnnBackendDescriptor_t descriptor) {
    TheState().descriptors.erase(descriptor);
    return TheState().installed.cudnnBackendDestroyDescriptor(descriptor);
  };
  api.cudnnBackendSetAttribute = SetAttribute;
  api.cudnnBackendGetAttribute = GetAttribute;
  api.cudnnBackendExecute = Execute;
  return api;
}

}  // namespace hlorun::simulator
