// What the CPU schedules share: which axis the lanes run along, and how loops become tasks.
// The last vector of an axis is computed whole, and only its store is cut short.
#pragma once

#include "codegen/cpu/lanes.h"
#include "codegen/kernel/formula.h"

namespace hlorun::codegen::cpu {

struct VectorAxis {
  Axis axis;
  int64_t lanes = 1;
  double work = 0;  // of the whole formula, if done this way
  bool bypasses_cache = false;

  int64_t vector_count() const { return CeilDiv(axis.extent, lanes); }
  // The point `at`, spread over the lanes from `start` on.
  Substitution From(const Substitution& at, Expr start) const {
    return at.With(axis.variable, start + start->pool->Lane(lanes));
  }
  // Stores the lanes that are inside the axis. `start` is a multiple of the lane count.
  void Store(KernelBuilder& kernel, const std::vector<Write>& writes, Expr start) const;
};

// The cheapest of the axes that `allows`. If none beats one lane, that is what the innermost
// parallel axis gets, or else a new axis of extent 1.
VectorAxis ChooseVectorAxis(const Formula& formula, const Target& target,
                            absl::FunctionRef<bool(const Axis&)> allows);

// Less work than this is not worth handing to another thread.
inline constexpr double kLeastTaskWork = 10000;
int64_t TaskCountFor(double work);

struct Tiled {
  Axis axis;
  int64_t step;
};

// Loops over `axes`, and within them over `tiles`, which replace any of the same axes. The outer
// loops become about `tasks` tasks. `body` gets the point on `axes`, and where each tile starts.
void Nest(KernelBuilder& kernel, const Axes& axes, const std::vector<Tiled>& tiles, int64_t tasks,
          absl::FunctionRef<void(const Substitution& at, const Exprs& starts)> body);

}  // namespace hlorun::codegen::cpu
