#pragma once

#include "ir/module.h"

namespace hlorun::proto {

// A serialized HloModuleProto. Fails with status 3 for what that cannot hold.
std::string WriteModule(const Module& module);

// A serialized CompileOptionsProto, for this many replicas of one partition.
std::string WriteCompileOptions(int64_t replicas, bool is_for_xla_cpu);

}  // namespace hlorun::proto
