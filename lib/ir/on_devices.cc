#include "ir/on_devices.h"

#include "ir/limits.h"
#include "ir/shape_rules/shape_rules.h"

namespace hlorun {

Shape Stacked(const Shape& shape, int64_t devices) {
  Shape stacked(shape.type, shape.is_array() ? Join(Dims{devices}, shape.dims) : Dims());
  for (const Shape& element : shape.elements) stacked.elements.push_back(Stacked(element, devices));
  return stacked;
}

Shape InferOnDevices(const Instruction& x) {
  const int64_t count = DeviceCountOf(x);
  Require(x.called.size() == 1 && count > 0 && count <= kMaxDevices, x,
          "needs one computation, and a count of devices");
  const Computation& program = *x.called[0];
  Require(x.operands.size() == program.parameters().size(), x, "needs {} operands, but has {}",
          program.parameters().size(), x.operand_count());
  const auto fits = [&](const Shape* given, const Shape* own) {
    return Compatible(*given, *own) || Compatible(*given, Stacked(*own, count));
  };
  for (int64_t i = 0; const Instruction* parameter : program.parameters()) {
    const Shape& given = x.operand(i++)->shape;
    Require(std::ranges::equal(given.Leaves(), parameter->shape.Leaves(), fits), x,
            "cannot give {} to {} devices that take {}", given, count, parameter->shape);
  }
  return Stacked(program.root->shape, count);
}

std::vector<bool> WhichAreStacked(const Instruction& on_devices) {
  std::vector<bool> are_stacked;
  for (const Instruction* parameter : on_devices.called[0]->parameters()) {
    const std::vector<const Shape*> given =
        on_devices.operand(parameter->parameter_number())->shape.Leaves();
    for (size_t i = 0; const Shape* own : parameter->shape.Leaves())
      are_stacked.push_back(given[i++]->rank() > own->rank());
  }
  return are_stacked;
}

std::vector<const Instruction*> CallsOnDevices(const Module& module) {
  std::vector<const Instruction*> calls;
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->callers()) {
      if (x->Is(Op::kOnDevices)) calls.push_back(x);
    }
  }
  return calls;
}

std::unique_ptr<Module> DeviceProgramOf(const Instruction& on_devices) {
  Module borrowing;
  borrowing.entry = on_devices.called[0];
  borrowing.name = borrowing.entry->name;
  return borrowing.Clone();
}

}  // namespace hlorun
