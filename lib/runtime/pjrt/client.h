// Another compiler and its devices, through PJRT's C interface. What the plug-in refuses fails with
// status 3 and its own message, and what it has no memory for with status 4.
#pragma once

#include <array>

#include "runtime/device.h"

namespace hlorun::pjrt {

// A module that has been compiled for some replicas, all of which take the same arrays.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual DeviceBuffer Upload(const Literal& array) = 0;
  // It waits for the results, which must have these shapes.
  virtual DeviceBuffers Execute(const DeviceBuffers& arguments, std::span<const Shape> results) = 0;
  // Of the first replica.
  virtual Literal Download(const DeviceBuffer& buffer) = 0;

  struct Code {
    std::string format, bytes;
  };
  // After the plug-in's passes.
  virtual Code Optimized() = 0;
};

// It must outlive its executables, and they their buffers.
class Client {
 public:
  // `options` are KEY=VALUE. It has at least `devices`, if the plug-in can be told how many. Fails
  // with status 4.
  static std::unique_ptr<Client> Open(const std::string& library,
                                      const std::vector<std::string>& options, int64_t devices);
  virtual ~Client() = default;

  virtual int64_t device_count() const = 0;
  virtual bool IsXlaCpu() const = 0;
  // Nothing if it does not say.
  virtual std::optional<std::array<int64_t, 3>> StablehloVersion() const = 0;
  // For --doctor.
  virtual std::string Description() const = 0;
  virtual std::unique_ptr<Executable> Compile(Executable::Code code,
                                              const std::string& options) = 0;
};

}  // namespace hlorun::pjrt
