#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

namespace hlorun {

// How many threads may work at once. Until it is set, one for each core that the process may use.
int64_t ThreadCount();
void SetThreadCount(int64_t count);

// Covers [0, count) with calls of `range`, on all cores if `count` items of this cost are worth it.
void ParallelFor(int64_t count, int64_t cost_of_each,
                 absl::FunctionRef<void(int64_t begin, int64_t end)> range);

}  // namespace hlorun
