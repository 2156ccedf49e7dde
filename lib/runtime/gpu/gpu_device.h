#pragma once

#include "runtime/device.h"
#include "runtime/gpu/libraries/libraries.h"

namespace hlorun {

inline constexpr int64_t kDeviceAlignment = 256;

// A GPU or the simulator of one. It has one stream, on which runs take turns.
class GpuDevice : public Device {
 public:
  // What the runs of one program share.
  struct Resident {
    CudaContext::LoadedModule module;
    DeviceBuffers constants;
  };

  // Fails with status 4 if there is no driver, or no GPU.
  explicit GpuDevice(Platform platform);
  ~GpuDevice() override;

  const Platform& platform() const { return platform_; }
  const CudaContext& context() const { return context_; }
  // Both need a turn of the context.
  Libraries& libraries() { return *libraries_; }
  // What `load` gave for this program, for as long as anybody holds that.
  std::shared_ptr<const Resident> ResidentOf(const void* program,
                                             const std::function<Resident()>& load);

  std::shared_ptr<std::byte> Allocate(int64_t bytes) override;
  DeviceBuffers Upload(std::span<const Literal> leaves, DeviceBuffers spent) override;
  Literal Download(const DeviceBuffer& buffer) override;
  void Fill(const DeviceBuffers& buffers,
            const std::function<void(std::span<Literal>)>& fill) override;
  std::shared_ptr<Network> Connect(int64_t devices, Ranks* ranks) override;
  // A card for each, if there are enough.
  int64_t ShareOf(int64_t devices) override {
    return context_.card_count() >= devices ? 1 : devices;
  }
  std::string TakeNotes() override { return std::exchange(notes_, {}); }

 private:
  void Write(std::span<const Literal> leaves, const DeviceBuffers& buffers);

  Platform platform_;
  CudaContext context_;
  std::optional<Libraries> libraries_;
  std::map<const void*, std::weak_ptr<const Resident>> residents_;
  std::map<std::pair<int64_t, Ranks*>, std::weak_ptr<Network>>
      networks_;  // by the count of devices
  std::string notes_;
};

}  // namespace hlorun
