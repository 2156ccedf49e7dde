// Another compiler as a backend.
#pragma once

#include <map>

#include "passes/passes.h"
#include "runtime/cpu/host_device.h"
#include "runtime/pjrt/client.h"
#include "runtime/program.h"

namespace hlorun {

// Its buffers are for its runs alone to make and to read.
class PluginDevice : public HostDevice {
 public:
  // `options` are KEY=VALUE. Fails with status 4.
  PluginDevice(const Backend& backend, std::vector<std::string> options);

  pjrt::Client& ClientFor(int64_t devices);

  // It is given a proto if it takes any, and else StableHLO. `module` is changed into what it was
  // given.
  std::shared_ptr<pjrt::Executable> Compile(Module& module, const PassContext& context);

 private:
  bool TakesProtos();

  std::string library_;
  std::vector<std::string> options_;
  std::vector<std::unique_ptr<pjrt::Client>> clients_;  // with more and more devices
  std::optional<bool> takes_protos_;
};

RunFactory RunsInPlugin(const Module& module, PluginDevice& device, const PassContext& context);

// What the plug-in is given, and what its passes make of that. Fails with status 3 if it does not
// say.
struct PluginStages {
  std::unique_ptr<Module> given, optimized;
};
PluginStages StagesInPlugin(const Module& module, PluginDevice& device, const PassContext& context);

}  // namespace hlorun
