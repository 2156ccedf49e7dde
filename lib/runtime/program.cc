#include "runtime/program.h"

namespace hlorun {

void Run::Upload(std::span<const Literal> arguments) {
  const std::vector<Literal> leaves =
      Literal::LeavesOf(PadArguments(program_.signature().parameters, arguments));
  arguments_.clear();
  arguments_ = uploaded_ = device_.Upload(leaves, std::move(uploaded_));
}

Literal Run::Download(const DeviceBuffers& results) const {
  std::vector<Literal> leaves;
  for (const DeviceBuffer& buffer : results) leaves.push_back(device_.Download(buffer));
  return TrimResult(program_.signature().result,
                    Literal::FromLeaves(program_.module().entry->root->shape, leaves));
}

}  // namespace hlorun
