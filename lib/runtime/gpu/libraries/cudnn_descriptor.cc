#include "runtime/gpu/libraries/cudnn_descriptor.h"

#include "support/error.h"

namespace hlorun {

namespace {

void RefuseUnless(const CudnnApi& api, cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> details{};
  api.cudnnGetLastErrorString(details.data(), details.size());
  throw Descriptor::Refusal(fmt::format("{}: {}", api.cudnnGetErrorString(status), details.data()));
}

}  // namespace

void Require(const CudnnApi& api, cudnnStatus_t status, std::string_view action,
             std::string_view object) {
  if (status != CUDNN_STATUS_SUCCESS)
    MachineFailure("cuDNN cannot {}{}: {}", action, object, api.cudnnGetErrorString(status));
}

Descriptor::Descriptor(const CudnnApi& api, cudnnBackendDescriptorType_t type)
    : state_(std::make_shared<State>(api)) {
  Require(api, api.cudnnBackendCreateDescriptor(type, &state_->descriptor), "create a descriptor");
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                            int64_t count, const void* values) {
  Require(state_->api, state_->api.cudnnBackendSetAttribute(get(), name, type, count, values),
          "set an attribute");
  return *this;
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name,
                            const std::vector<Descriptor>& others) {
  std::vector<cudnnBackendDescriptor_t> raw;
  for (const Descriptor& other : others) raw.push_back(state_->parts.emplace_back(other).get());
  return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(raw),
             static_cast<const void*>(raw.data()));
}

Descriptor& Descriptor::Finalize() {
  RefuseUnless(state_->api, state_->api.cudnnBackendFinalize(get()));
  return *this;
}

std::vector<Descriptor> Descriptor::GetDescriptors(cudnnBackendAttributeName_t name,
                                                   cudnnBackendDescriptorType_t type,
                                                   int64_t most) const {
  const CudnnApi& api = state_->api;
  std::vector<Descriptor> filled;
  std::vector<cudnnBackendDescriptor_t> raw;
  for (int64_t i = 0; i < most; ++i) {
    raw.push_back(filled.emplace_back(api, type).get());
    filled.back().state_->parts.push_back(*this);
  }
  int64_t count = 0;
  RefuseUnless(api, api.cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most,
                                                 &count, static_cast<void*>(raw.data())));
  filled.erase(filled.begin() + std::min(count, most), filled.end());
  return filled;
}

}  // namespace hlorun
