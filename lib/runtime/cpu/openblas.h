// OpenBLAS itself: opening it, and the memory that it works in.
#pragma once

#include <cstdint>

#include "support/shared_library.h"

namespace hlorun {

// Opened on first use. Fails with status 4 if it is not installed.
const SharedLibrary& OpenBlas();

// The right to call OpenBLAS from this thread. Each call borrows a large buffer, and if OpenBLAS
// cannot map one it tries for ever. So there are only as many leases at a time as it has buffers.
class OpenBlasLease {
 public:
  // Has it map buffers for this many more threads, or as many as fit. Fails with status 4 if it has
  // none at all.
  static void Reserve(int64_t threads);

  // Waits for a buffer, of which there must be one.
  OpenBlasLease();
  OpenBlasLease(const OpenBlasLease&) = delete;
  OpenBlasLease& operator=(const OpenBlasLease&) = delete;
  ~OpenBlasLease();
};

}  // namespace hlorun
