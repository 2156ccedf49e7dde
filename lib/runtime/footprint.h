// How much memory a run needs, worked out before any of it is allocated.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/plan.h"

namespace hlorun {

class Footprint {
 public:
  // The arena, the arguments, the results and the constants.
  static Footprint Of(const Plan& plan, int64_t scratch_bytes = 0);
  // The least that the interpreter holds at once.
  static Footprint OfInterpreting(const Module& module);
  static Footprint OfArguments(const Module& module);
  static Footprint OfElidedConstants(const Module& module);

  // For this many runs at once, beside `other_bytes`.
  Footprint Times(int64_t copies, double other_bytes) const;
  double bytes() const { return bytes_; }

  // Fails with status 4 past `limit`, which by default is what the machine has free.
  void RequireWithin(std::optional<int64_t> limit) const;
  std::string LargestBuffers() const;

 private:
  struct Array {
    const Shape* shape;
    const Instruction* origin;
  };

  // Lists the value's arrays, and returns their size.
  double List(const Instruction& x);

  double bytes_ = 0;  // an integer could overflow
  std::vector<Array> arrays_;
};

}  // namespace hlorun
