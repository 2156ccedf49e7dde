// From collectives as XLA writes them to CollectiveForm::kResolved.
#pragma once

#include "ir/builder.h"

namespace hlorun {

// Whether a collective's ids are those of partitions, or else of replicas.
bool CountsPartitions(const Instruction& x);
// Whether it lists replicas, all of whose partitions take part.
bool SpansPartitionsOfNamedReplicas(const Instruction& x);
// One more than the largest id that it names.
int64_t DevicesNamedBy(const Instruction& x);

// In these computations, of a module whose config has the counts of devices.
void ResolveCollectives(const std::vector<Computation*>& computations, const ModuleConfig& config);

// The flattened id of the device that runs it, as a u32.
Instruction* DeviceId(Builder& b);

}  // namespace hlorun
