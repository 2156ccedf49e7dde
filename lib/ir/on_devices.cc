#include "ir/on_devices.h"

namespace hlorun {

Shape Stacked(const Shape& shape, int64_t devices) {
  Shape stacked(shape.type, shape.is_array() ? Join(Dims{devices}, shape.dims) : Dims());
  for (const Shape& element : shape.elements) stacked.elements.push_back(Stacked(element, devices));
  return stacked;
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
      if (IsOnDevices(*x)) calls.push_back(x);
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
