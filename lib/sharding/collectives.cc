#include "sharding/collectives.h"

#include <map>

#include "ir/rewrite.h"
#include "ir/shape_rules/shape_rules.h"

namespace hlorun {
namespace {

using Value = Builder::Value;

Op Synchronous(Op op) {
  return op == Op::kAllReduceStart           ? Op::kAllReduce
         : op == Op::kAllGatherStart         ? Op::kAllGather
         : op == Op::kCollectivePermuteStart ? Op::kCollectivePermute
                                             : op;
}

GroupMode ModeOf(const Instruction& x) {
  const CollectiveAttrs& attrs = x.attrs<CollectiveAttrs>();
  if (attrs.mode != GroupMode::kImplied) return attrs.mode;
  if (attrs.uses_global_ids) return GroupMode::kFlattened;
  if (!attrs.channel) return GroupMode::kReplica;
  const Op op = Synchronous(x.op);
  return op == Op::kAllReduce || op == Op::kAllGather || op == Op::kReduceScatter
             ? GroupMode::kReplicaAndPartition
             : GroupMode::kPartition;
}

class Resolver {
 public:
  Resolver(const std::vector<Computation*>& computations, const ModuleConfig& config)
      : replicas_(config.replica_count), partitions_(config.partition_count) {
    std::set<std::optional<int64_t>> sent;
    for (const Computation* computation : computations) {
      for (const Instruction* x : computation->instructions()) {
        if (x->Is(Op::kSend)) sent.insert(x->attrs<CollectiveAttrs>().channel);
        if (x->Is(Op::kRecv)) receiving_.emplace(x->attrs<CollectiveAttrs>().channel, *x);
      }
    }
    channels_pair_up_ = std::ranges::all_of(
        receiving_, [&](const auto& recv) { return sent.contains(recv.first); });
  }

  Value Resolve(Builder& b, const Instruction& x) {
    if (x.Is(Op::kInfeed) || x.Is(Op::kOutfeed) || x.Is(Op::kCollectiveReduce) ||
        x.shape.HasBoundedDims())
      Unsupported(x.location, "{} of shape {} is not supported on several devices", Name(x.op),
                  ToString(x.shape));
    if (!x.Has(kCollective)) return nullptr;
    const CollectiveAttrs& attrs = x.attrs<CollectiveAttrs>();
    if (attrs.is_host_transfer)
      Unsupported(x.location, "{} is supported only between devices", Name(x.op));
    if (attrs.has_dynamic_root || attrs.is_in_place)
      Unsupported(x.location,
                  "{} with a dynamic root, or in place, is not supported on several devices",
                  Name(x.op));
    const bool was_resolved = attrs.mode == GroupMode::kFlattened;  // and printed
    switch (x.op) {
      case Op::kReplicaId:
      case Op::kPartitionId: {
        Value id = DeviceId(b), partitions = b.Like(id, static_cast<double>(partitions_));
        return was_resolved
                   ? id
                   : b.Binary(x.Is(Op::kReplicaId) ? Op::kDivide : Op::kRemainder, id, partitions);
      }
      case Op::kSend: {
        Value token = b.Make(Op::kSend, x.operands, Flattened(x));
        return was_resolved ? token : b.Zeros(x.shape);
      }
      case Op::kRecv: {
        if (was_resolved) return b.Make(Op::kRecv, x.operands, Flattened(x), x.shape);
        Value started = b.Zeros(x.shape);
        started_.emplace(started, x);
        return started;
      }
      case Op::kSendDone: return b.Zeros(x.shape);
      case Op::kRecvDone: return Received(b, x);
      case Op::kAllReduceDone: return AsDeclared(x, x.operand(0));
      case Op::kAllGatherDone:
      case Op::kCollectivePermuteDone:
        Require(x.operand(0)->shape.elements.size() >= 2, x,
                "needs the tuple that its start gives");
        return AsDeclared(x, b.Element(x.operand(0), 1));
      case Op::kAllGatherStart:
      case Op::kCollectivePermuteStart: {  // (operands, result, context...)
        Require(x.shape.elements.size() >= 2, x,
                "gives its operands and its result, but is declared as {}", x.shape);
        Operands parts = b.Elements(b.Zeros(x.shape));
        parts[1] = b.Make(Synchronous(x.op), x.operands, Flattened(x), x.shape.elements[1]);
        return AsDeclared(x, b.Tuple(parts));
      }
      default: {
        std::vector<Computation*> called(x.called.begin(), x.called.end());
        return AsDeclared(x, b.Make(Synchronous(x.op), x.operands, Flattened(x), x.shape,
                                    absl::MakeSpan(called)));
      }
    }
  }

 private:
  static Value AsDeclared(const Instruction& x, Value value) {
    Require(Compatible(value->shape, x.shape), x, "gives {}, but is declared as {}", value->shape,
            x.shape);
    return value;
  }

  // A pipelined loop starts a recv in one trip and ends it in the next, so only its channel tells.
  Value Received(Builder& b, const Instruction& done) const {
    const auto direct = started_.find(done.operand(0));
    const auto by_channel = receiving_.find(done.attrs<CollectiveAttrs>().channel);
    Require(done.shape.elements.size() == 2 &&
                (direct != started_.end() || by_channel != receiving_.end()),
            done, "needs a recv on its channel, and gives the data and a token");
    Value token = b.Zeros(Shape(Type::kToken));
    const CollectiveAttrs attrs =
        Flattened(direct != started_.end() ? direct->second : by_channel->second);
    return AsDeclared(done,
                      b.Tuple({b.Make(Op::kRecv, {token}, attrs, done.shape.elements[0]), token}));
  }

  // Each list of ids stands for one in every replica or partition that its mode leaves out.
  std::vector<Dims> Flattened(const Instruction& x, const std::vector<Dims>& lists) const {
    const GroupMode mode = ModeOf(x);
    const int64_t others = mode == GroupMode::kReplica     ? partitions_
                           : mode == GroupMode::kPartition ? replicas_
                                                           : 1;
    std::vector<Dims> flattened;
    for (const Dims& list : lists) {
      for (int64_t other = 0; other < others && !list.empty(); ++other) {
        Dims& devices = flattened.emplace_back();
        for (const int64_t id : list) {
          Require(id < IdCount(mode), x,
                  "names {} {}, but the module has {}; its header or --devices says how many",
                  mode == GroupMode::kFlattened   ? "device"
                  : mode == GroupMode::kPartition ? "partition"
                                                  : "replica",
                  id, IdCount(mode));
          devices = Join(std::move(devices),
                         mode == GroupMode::kReplicaAndPartition
                             ? Sequence(partitions_, id * partitions_)
                             : Dims{mode == GroupMode::kReplica ? id * partitions_ + other
                                                                : other * partitions_ + id});
        }
      }
    }
    return flattened;
  }

  int64_t IdCount(GroupMode mode) const {
    return mode == GroupMode::kFlattened   ? replicas_ * partitions_
           : mode == GroupMode::kPartition ? partitions_
                                           : replicas_;
  }

  CollectiveAttrs Flattened(const Instruction& x) const {
    const CollectiveAttrs& attrs = x.attrs<CollectiveAttrs>();
    CollectiveAttrs flat{.channel = attrs.channel,
                         .source_target_pairs = Flattened(x, attrs.pairs()),
                         .dimensions = attrs.dimensions,
                         .mode = GroupMode::kFlattened,
                         .form = CollectiveForm::kResolved};
    if (x.Is(Op::kSend) || x.Is(Op::kRecv)) {
      if (flat.source_target_pairs.empty())
        Unsupported(x.location, "{} is not supported without its sources and targets", Name(x.op));
      if (!channels_pair_up_) flat.channel.reset();
    } else if (Synchronous(x.op) != Op::kCollectivePermute) {
      std::vector<Dims> groups =
          Flattened(x, attrs.groups->IsEveryone() ? std::vector{Sequence(IdCount(ModeOf(x)))}
                                                  : attrs.groups->Listed());
      const int64_t named = std::ranges::distance(groups | std::views::join);
      Require(named == replicas_ * partitions_ || x.Is(Op::kCollectiveBroadcast), x,
              "has {} of the module's {} devices in its groups", named, replicas_ * partitions_);
      flat.groups = ReplicaGroups{std::move(groups)};
    }
    return flat;
  }

  const int64_t replicas_, partitions_;
  // Copies of the recvs, by channel and by what has taken their place.
  std::map<std::optional<int64_t>, Instruction> receiving_;
  std::map<const Instruction*, Instruction> started_;
  bool channels_pair_up_;  // or else messages are taken in the order in which they were sent
};

}  // namespace

bool CountsPartitions(const Instruction& x) {
  return x.Is(Op::kPartitionId) || ModeOf(x) == GroupMode::kPartition ||
         ModeOf(x) == GroupMode::kFlattened;
}

bool SpansPartitionsOfNamedReplicas(const Instruction& x) {
  return ModeOf(x) == GroupMode::kReplicaAndPartition &&
         !x.attrs<CollectiveAttrs>().groups->IsEveryone();
}

int64_t DevicesNamedBy(const Instruction& x) {
  int64_t count = 0;
  const CollectiveAttrs& attrs = x.attrs<CollectiveAttrs>();
  const std::vector<Dims> lists = Join(attrs.groups->Listed(), attrs.pairs());
  for (const int64_t id : lists | std::views::join)
    count = std::max(count, std::min(id, INT64_MAX - 1) + 1);
  return count;
}

void ResolveCollectives(const std::vector<Computation*>& computations, const ModuleConfig& config) {
  Resolver resolver(computations, config);
  for (Computation* computation : computations) {
    // Once resolved, they are never dead.
    RemoveDeadInstructions(*computation);
    Rewrite(*computation, [&](Builder& b, Instruction& x) {
      return x.IsResolvedCollective() ? nullptr : resolver.Resolve(b, x);
    });
  }
}

Value DeviceId(Builder& b) {
  return b.Make(Op::kPartitionId, {},
                CollectiveAttrs{.mode = GroupMode::kFlattened, .form = CollectiveForm::kResolved});
}

}  // namespace hlorun
