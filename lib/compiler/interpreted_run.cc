#include "compiler/interpreted_run.h"

#include "interpreter/interpreter.h"
#include "runtime/cpu/host_device.h"

namespace hlorun {
namespace {

class InterpretedRun : public Run {
 public:
  using Run::Run;

  DeviceBuffers Enqueue(DeviceBuffers& arguments, HostState& host) override {
    const ThreadAllowance allowance(dynamic_cast<HostDevice&>(device()).threads().size());
    const Computation& entry = *program().module().entry;
    std::vector<Literal> leaves, values;
    for (const DeviceBuffer& buffer : arguments) leaves.push_back(device().Download(buffer));
    for (std::span<const Literal> rest = leaves; const Instruction* parameter : entry.parameters())
      values.push_back(Literal::TakeLeaves(parameter->shape, rest));
    return device().Upload(Interpret(entry, values, host).Leaves(), {});
  }
};

}  // namespace

std::unique_ptr<Run> NewInterpretedRun(const Program& program, Device& device) {
  return std::make_unique<InterpretedRun>(program, device);
}

}  // namespace hlorun
