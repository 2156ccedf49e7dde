#include "sharding/spread.h"

#include "ir/limits.h"
#include "ir/on_devices.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "ir/verifier.h"
#include "sharding/collectives.h"
#include "sharding/regions.h"

namespace hlorun {
namespace {

bool IsMarker(const Instruction& x) { return EntersRegion(x) || LeavesRegion(x); }

void Stack(Module& module) {
  const int64_t count = module.config.device_count();
  Computation* program = std::exchange(module.entry, module.AddComputation("all_devices"));
  Operands parameters;
  for (const Instruction* x : program->parameters()) {
    if (x->shape.TotalBytes() > kMaxElements / count)
      BadInput(x->location, "{} is too large for {} devices", ToString(x->shape), count);
    parameters.push_back(
        Builder(*module.entry, *x).Parameter(std::ssize(parameters), Stacked(x->shape, count)));
  }
  Builder b(*module.entry, *program->root);
  module.entry->root = CallOnDevices(b, program, parameters, count);
  module.config.is_stacked = true;
  std::erase_if(module.annotations,
                [](const Annotation& note) { return note.name == "entry_computation_layout"; });
}

// Callees first.
std::vector<Computation*> ComputationsOnDevices(const Module& module) {
  std::set<const Computation*> inside;
  std::vector<Computation*> computations = module.CalledComputations();
  for (const Computation* computation : computations | std::views::reverse) {
    for (const Instruction* x : computation->callers()) {
      if (x->Is(Op::kOnDevices) &&
          (inside.contains(computation) || DeviceCountOf(*x) != module.config.device_count()))
        BadInput(x->location,
                 "a call on devices must be for all those of the module, and not inside another");
      if (x->Is(Op::kOnDevices) || inside.contains(computation))
        inside.insert(x->called.begin(), x->called.end());
    }
  }
  std::erase_if(computations,
                [&](const Computation* computation) { return !inside.contains(computation); });
  return computations;
}

}  // namespace

bool HasRegions(const Module& module) { return AnyInstruction(module, IsMarker); }

bool UsesSeveralDevices(const Module& module) {
  return AnyInstruction(module, [&](const Instruction& x) {
    return IsMarker(x) || x.Is(Op::kOnDevices) ||
           (x.Has(kCollective) && (x.Has(kSideEffect) || !InvolvesOneDevice(module.config, x)));
  });
}

void SettleDeviceCount(Module& module, std::optional<int64_t> stated) {
  ModuleConfig& config = module.config;
  const auto require_few = [&] {
    if (std::min(config.replica_count, config.partition_count) < 1 ||
        config.replica_count > kMaxDevices / config.partition_count)
      BadInput({}, "a module cannot run on {} replicas of {} partitions", config.replica_count,
               config.partition_count);
  };
  if (config.replica_count != 1 || config.partition_count != 1) {
    if (stated || UsesSeveralDevices(module)) require_few();
    if (stated && stated != config.device_count())
      BadInput({}, "--devices={} is for a module that does not say, and this one has {}", *stated,
               config.device_count());
    return;
  }
  int64_t replicas = 0, devices = 0;
  bool has_partitions = false;
  AnyInstruction(module, [&](const Instruction& x) {
    for (const Sharding& sharding : IsMarker(x) ? ShardingsAtMarker(x) : std::vector<Sharding>())
      devices = std::max(devices, sharding.device_count());
    const bool counts_partitions = IsMarker(x) || (x.Has(kCollective) && CountsPartitions(x));
    has_partitions = has_partitions || counts_partitions ||
                     (x.Has(kCollective) && SpansPartitionsOfNamedReplicas(x));
    int64_t& named = counts_partitions ? devices : replicas;
    if (x.Has(kCollective)) named = std::max(named, DevicesNamedBy(x));
    return false;
  });
  config.replica_count = has_partitions || !stated ? std::max<int64_t>(replicas, 1) : *stated;
  if (has_partitions)
    config.partition_count = std::max<int64_t>(stated.value_or(devices) / config.replica_count, 1);
  require_few();
  if (stated && stated != config.device_count())
    BadInput({}, "--devices={} is not a multiple of the {} replicas that the module names", *stated,
             config.replica_count);
}

void SpreadOverDevices(Module& module, const CallRegistry& calls, bool is_partitioned) {
  if (module.config.is_spread || !(is_partitioned || UsesSeveralDevices(module))) return;
  module.config.is_spread = true;
  if (CallsOnDevices(module).empty() && HasRegions(module)) {
    OutlineRegions(module);
  } else if (CallsOnDevices(module).empty()) {
    Stack(module);
  }
  const std::vector<Computation*> computations = ComputationsOnDevices(module);
  for (Computation* computation : computations) {
    Rewrite(*computation,
            [&](Builder& b, Instruction& x) { return IsMarker(x) ? InnerMarker(b, x) : nullptr; });
  }
  ResolveCollectives(computations, module.config);
  // Their callers now have side effects too.
  Rewrite(module, [](Builder&, Instruction&) -> Instruction* { return nullptr; });
  module.RemoveUncalledComputations();
  calls.Define(module);
  Verify(module);
}

}  // namespace hlorun
