#pragma once

#include <bit>
#include <functional>

#include "codegen/kernel/kernel.h"

namespace hlorun::codegen::cpu {

// Runs of adjacent elements, all of one length, to be searched a vector at a time.
struct Runs {
  int64_t length;
  int64_t most_lanes;
  std::function<Exprs(Expr positions)> load;  // from each run

  int64_t lanes() const {
    return std::min(most_lanes,
                    static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(length))));
  }

  // `step` gets a vector of each run, and where those end. The last may overlap the one before it.
  Expr Fold(KernelBuilder& kernel, Expr initial,
            absl::FunctionRef<Expr(Expr state, const Exprs& vectors, Expr end)> step) const {
    return kernel.Fold(CeilDiv(length, lanes()), {initial}, [&](Expr i, const Exprs& state) {
      const Expr start = Min(i * lanes(), length - lanes());
      return Exprs{step(state[0], load(start + kernel.pool().Lane(lanes())), start + lanes())};
    })[0];
  }
};

}  // namespace hlorun::codegen::cpu
