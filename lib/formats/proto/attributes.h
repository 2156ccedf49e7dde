#pragma once

#include "formats/proto/module.pb.h"
#include "ir/module.h"

namespace hlorun::proto {

// The attributes of `x`, but for a constant's value and a backend_config. Fails at x.location.
void ReadAttributes(const schema::Instruction& message, Instruction& x);

// Row-major; empty for 0, 1, 2, ...
void WriteAttributes(const Instruction& x, schema::Instruction& message);

Dims DeviceIdsOf(const schema::Mesh& mesh, Location where);

}  // namespace hlorun::proto
