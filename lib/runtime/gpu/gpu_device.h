#pragma once

#include "runtime/device.h"
#include "runtime/gpu/libraries/libraries.h"

namespace hlorun {

inline constexpr int64_t kDeviceAlignment = 256;

// A GPU has one stream, on which runs take turns.
class GpuDevice : public Device {
 public:
  // What the runs of one program share.
  struct Resident {
    CudaContext::LoadedModule module;
    DeviceBuffers constants;
  };

  // Fails with status 4 if there is no driver, or no GPU.
  GpuDevice(const Backend& backend, Platform platform,
            std::shared_ptr<ProcessGroup> processes = nullptr);
  ~GpuDevice() override;

  const Platform& platform() const { return platform_; }
  const CudaContext& context() const { return context_; }
  // Both need a ScopedContext.
  Libraries& libraries() { return *libraries_; }
  // What `load` gave for this program, for as long as anybody holds that.
  std::shared_ptr<const Resident> ResidentOf(const void* program,
                                             const std::function<Resident()>& load);

  std::shared_ptr<std::byte> Allocate(int64_t bytes) override;
  std::shared_ptr<std::byte> AllocateResult(int64_t bytes) override;
  void Copy(const std::byte* from, std::byte* to, int64_t bytes) override {
    context_.Copy(AsAddress(from), AsAddress(to), bytes);
  }
  void Synchronize() override { context_.Synchronize(); }
  DeviceBuffers Upload(std::span<const Literal> leaves, DeviceBuffers earlier) override;
  Literal Download(const DeviceBuffer& buffer) override;
  void Fill(const DeviceBuffers& buffers,
            const std::function<void(std::span<Literal>)>& fill) override;
  std::shared_ptr<Network> Connect(int64_t devices) override;
  // A card for each, if there are enough.
  int64_t ShareOf(int64_t devices) override {
    return processes().size() == 1 && context_.card_count() >= devices ? 1
                                                                       : Device::ShareOf(devices);
  }
  // The card that comes this many after this one. It stays open for as long as this one does.
  GpuDevice& OtherCard(int distance);
  std::string TakeNotes() override { return std::exchange(notes_, {}); }

 private:
  void Write(std::span<const Literal> leaves, const DeviceBuffers& buffers);

  Platform platform_;
  CudaContext context_;
  std::optional<Libraries> libraries_;
  std::map<int, std::unique_ptr<GpuDevice>> other_cards_;
  std::map<const void*, std::weak_ptr<const Resident>> residents_;
  std::map<int64_t, std::weak_ptr<Network>> networks_;  // by the count of devices
  std::shared_ptr<std::byte> slab_;                     // that small results are cut from
  int64_t slab_bytes_left_ = 0;
  std::string notes_;
};

}  // namespace hlorun
