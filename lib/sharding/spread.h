// Turns a module for several devices into one that any backend runs: see ir/on_devices.h.
#pragma once

#include "ir/custom_call.h"

namespace hlorun {

// Whether it is a whole program with regions of shard_map's.
bool HasRegions(const Module& module);

// Whether it has a region of shard_map's, or a collective or an id that concerns other devices.
bool UsesSeveralDevices(const Module& module);

// Fills in the counts of devices where the header gave none: from `stated`, or else from the ids
// that the module names. Fails with status 2 if `stated` is not what the header says.
void SettleDeviceCount(Module& module, std::optional<int64_t> stated);

// A whole program keeps its signature. Any other is taken for one device's, and its arrays are
// stacked. One that needs no spreading stays as it is. The counts must be settled, and the calls
// defined.
// `is_partitioned` says that it is one device's even if it never asks which, or meets the others.
void SpreadOverDevices(Module& module, const CallRegistry& calls, bool is_partitioned = false);

}  // namespace hlorun
