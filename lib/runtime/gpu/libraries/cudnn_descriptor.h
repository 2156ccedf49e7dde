#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/gpu/platform.h"

namespace hlorun {

// A descriptor of cuDNN's backend API. Copies share it, and it keeps alive those that it refers to.
class Descriptor {
 public:
  Descriptor(const CudnnApi& api, cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return state_->descriptor; }

  template <typename T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const T& value) {
    return Set(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t count,
                  const void* values);
  Descriptor& Set(cudnnBackendAttributeName_t name, std::span<const int64_t> values) {
    return Set(name, CUDNN_TYPE_INT64, std::ssize(values), values.data());
  }
  Descriptor& Set(cudnnBackendAttributeName_t name, int64_t value) {
    return Set(name, CUDNN_TYPE_INT64, value);
  }
  Descriptor& Set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others);
  // Throws Refusal where cuDNN does not take the problem.
  Descriptor& Finalize();

  // This too.
  std::vector<Descriptor> GetDescriptors(cudnnBackendAttributeName_t name,
                                         cudnnBackendDescriptorType_t type, int64_t most) const;

  struct Refusal : std::runtime_error {
    using runtime_error::runtime_error;
  };

 private:
  struct State {
    explicit State(const CudnnApi& api) : api(api) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { api.cudnnBackendDestroyDescriptor(descriptor); }

    const CudnnApi& api;
    cudnnBackendDescriptor_t descriptor = nullptr;
    std::vector<Descriptor> parts;
  };

  std::shared_ptr<State> state_;
};

// Fails with status 4.
void Require(const CudnnApi& api, cudnnStatus_t status, std::string_view action,
             std::string_view object = "");

template <typename T>
std::vector<T> AttributeOf(const CudnnApi& api, cudnnBackendDescriptor_t descriptor,
                           cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                           int64_t most) {
  std::vector<T> values(most);
  int64_t count = 0;
  Require(api, api.cudnnBackendGetAttribute(descriptor, name, type, most, &count, values.data()),
          "read an attribute");
  values.resize(std::min(count, most));
  return values;
}

}  // namespace hlorun
