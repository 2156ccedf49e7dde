// The call of ir/on_devices.h, which the interpreter and the runtime each carry out themselves.
#include "calls/backend_config.h"
#include "calls/calls.h"
#include "ir/limits.h"
#include "ir/on_devices.h"

namespace hlorun::calls {
namespace {

DevicesCall ReadCount(const CustomCallAttrs&, BackendConfig& config) {
  return {config.Integer("count", 0)};
}

void CheckOnDevices(const Instruction& x) {
  const int64_t count = DeviceCountOf(x);
  Require(x.called.size() == 1 && count > 0 && count <= kMaxDevices, x,
          "needs one computation, and a count of devices");
  const Computation& program = *x.called[0];
  RequireOperandCount(x, std::ssize(program.parameters()), std::ssize(program.parameters()));
  const auto fits = [&](const Shape* given, const Shape* own) {
    return Compatible(*given, *own) || Compatible(*given, Stacked(*own, count));
  };
  for (int64_t i = 0; const Instruction* parameter : program.parameters()) {
    const Shape& given = x.operand(i++)->shape;
    Require(std::ranges::equal(given.Leaves(), parameter->shape.Leaves(), fits), x,
            "cannot give {} to {} devices that take {}", given, count, parameter->shape);
  }
  Require(Compatible(x.shape, Stacked(program.root->shape, count)), x,
          "gives {}, but is declared as {}", Stacked(program.root->shape, count), x.shape);
}

}  // namespace

void AddDevices(CallRegistry& registry) {
  registry.Add(kOnDevicesTarget, {.read_config = Reading(ReadCount), .check = CheckOnDevices});
}

}  // namespace hlorun::calls
