// CUB's radix sorts, as operations.
#pragma once

#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

// The library that the binary carries. Empty if it was built with no nvcc.
std::optional<CubApi> OpenCub();

class Cub {
 public:
  // Fails with status 4 if it cannot start.
  Cub(const CubApi& api, const CudaContext& context);

  // For the sizes in `sort`. The operands are the keys and the values, and so are the results.
  std::shared_ptr<Operation> Plan(const CubSort& sort) const;

 private:
  CubApi api_;
  CUstream stream_;
};

}  // namespace hlorun
