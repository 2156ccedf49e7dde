// Writes out a loop of a few trips, so that its trips can fuse and its state needs no copies.
#include "ir/rewrite.h"
#include "passes/passes.h"
#include "passes/simplify/trip_count.h"

namespace hlorun {

bool UnrollLoops(Module& module, const PassContext&) {
  constexpr int64_t kMostTrips = 8, kMostInstructions = 600;
  return Rewrite(module, [](Builder& b, Instruction& x) -> Instruction* {
    const int64_t trips = x.Is(Op::kWhile) ? TripCount(x).value_or(INT32_MAX) : INT32_MAX;
    if (trips > kMostTrips || trips * x.called[kLoopBody]->size() > kMostInstructions)
      return nullptr;
    Instruction* state = x.operand(0);
    for (int64_t trip = 0; trip < trips; ++trip) state = b.Inline(*x.called[kLoopBody], {state});
    return state;
  });
}

}  // namespace hlorun
