// The products that our own kernels run on a GPU's tensor cores.
#pragma once

#include <optional>

#include "ir/module.h"

namespace hlorun {

// The 16-bit float that holds every value of both factors of a dot or convolution, if it has one
// and sums in f32.
std::optional<Type> TensorCoreType(const Instruction& product);

// One block takes all rows of a thin product, so it reads each element of the wide factor once.
inline constexpr int64_t kMostThinRows = 64;
inline bool FillsTensorCores(int64_t fewer_rows, int64_t more_rows, int64_t depth) {
  return fewer_rows >= 2 && more_rows >= 32 && depth >= 16;
}
// Which operand is the wide factor, if `x` is a thin dot for the tensor cores.
std::optional<int64_t> WideFactorOf(const Instruction& x);

// One operand of a dot, with its dimensions by role.
struct DotSide {
  DotSide(const Instruction& dot, int64_t operand);
  int64_t SizeOf(const Dims& dimensions) const { return Product(Pick(array->dims(), dimensions)); }

  Instruction* array;
  Dims batch, contracted, free;
  Dims free_in_result;
};

}  // namespace hlorun
