#include "runtime/program.h"

namespace hlorun {

std::unique_ptr<Run> Program::NewRun(Device& device) const { return new_run_(*this, device); }

DeviceBuffers Run::Execute(DeviceBuffers arguments, HostState& host) {
  DeviceBuffers results = Enqueue(arguments, host);
  device_.Synchronize();
  return results;
}

DeviceBuffers Run::Upload(std::span<const Literal> arguments) {
  const std::vector<Literal> leaves =
      Literal::LeavesOf(PadArguments(program_.signature().parameters, arguments));
  return uploaded_ = device_.Upload(leaves, std::move(uploaded_));
}

Literal Run::Download(const DeviceBuffers& results) const {
  std::vector<Literal> leaves;
  for (const DeviceBuffer& buffer : results) leaves.push_back(device_.Download(buffer));
  return TrimResult(program_.signature().result,
                    Literal::FromLeaves(program_.module().entry->root->shape, leaves));
}

}  // namespace hlorun
