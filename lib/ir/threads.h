#pragma once

#include <cstdint>

namespace hlorun {

// How many threads may work at once. Until it is set, one for each core that the process may use.
int64_t ThreadCount();
void SetThreadCount(int64_t count);

}  // namespace hlorun
