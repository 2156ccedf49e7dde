// Several devices are one instruction of an ordinary module: Op::kOnDevices, whose computation each
// of them runs. Its arrays are stacked, with a leading dimension of devices. An operand's array
// that lacks that dimension goes to them all.
#pragma once

#include "ir/module.h"

namespace hlorun {

inline int64_t DeviceCountOf(const Instruction& x) { return x.attrs<OnDevicesAttrs>().count; }

// Tokens stay as they are.
Shape Stacked(const Shape& shape, int64_t devices);

// For each leaf of the operands.
std::vector<bool> WhichAreStacked(const Instruction& on_devices);

// Every such call that the entry reaches.
std::vector<const Instruction*> CallsOnDevices(const Module& module);

// The computation that `x` calls, as a module that borrows its texts from the one of `x`.
std::unique_ptr<Module> DeviceProgramOf(const Instruction& on_devices);

}  // namespace hlorun
