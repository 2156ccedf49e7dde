#include "ir/host_state.h"

namespace hlorun {

HostState HostState::ForDevice(int64_t device, const ModuleConfig& config) const {
  return {.rng_seed = rng_seed ^ static_cast<uint64_t>(device) << 32,
          .rng_position = rng_position,
          .checkpoint = {checkpoint.iterations, device},
          .logical_device = {device, config.replica_count, config.partition_count},
          .observer = observer,
          .profile = profile ? std::optional(Profile{profile->clock}) : std::nullopt};
}

Literal HostState::Perform(const Instruction& effect, const Literal& data) {
  if (effect.Is(Op::kPartitionId))
    return Literal::Filled(effect.shape, {static_cast<uint64_t>(checkpoint.device.value_or(0))});
  if (effect.Is(Op::kOutfeed)) {
    outfeed.push_back(data);
    return Literal(effect.shape);
  }
  if (effect.Is(Op::kRngGetAndUpdateState)) {
    Literal state(effect.shape);
    state.Set(0, {rng_seed});
    state.Set(1, {rng_position});
    rng_position += effect.attrs<RngStateAttrs>().delta;
    return state;
  }
  std::vector<Literal> leaves;
  for (const Shape* leaf : effect.shape.Leaves()) {
    if (leaf->is_token()) {
      leaves.emplace_back(*leaf);
      continue;
    }
    if (infeed.empty() || !Compatible(infeed[0].shape(), *leaf)) {
      BadInput(effect.location, "infeed needs {}, but --infeed has {}", ToString(*leaf),
               infeed.empty() ? "nothing left" : ToString(infeed[0].shape()) + " next");
    }
    leaves.push_back(infeed[0]);
    infeed = infeed.subspan(1);
  }
  return Literal::FromLeaves(effect.shape, leaves);
}

}  // namespace hlorun
