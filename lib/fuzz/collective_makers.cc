#include "fuzz/scope.h"

namespace hlorun::fuzz {
namespace {

// Its groups, in any of the modes, and their size.
std::pair<CollectiveAttrs, int64_t> SomeGroups(Scope& s, bool reduces_or_gathers) {
  const ModuleConfig& config = s.b.module().config;
  CollectiveAttrs attrs;
  if (!s.dice.OneIn(3)) attrs.channel = 1;
  attrs.uses_global_ids = attrs.channel && reduces_or_gathers && !s.dice.OneIn(3);
  const bool spans_partitions = attrs.channel && reduces_or_gathers && !attrs.uses_global_ids;
  const int64_t ids = attrs.uses_global_ids                ? config.device_count()
                      : attrs.channel && !spans_partitions ? config.partition_count
                                                           : config.replica_count;
  int64_t size = s.dice.OneIn(2) ? ids : s.dice.Between(1, ids);
  while (ids % size != 0) ++size;
  ReplicaGroups groups;
  const Dims order = s.dice.Permutation(ids);
  for (const int64_t* first = order.begin(); first != order.end(); first += size)
    groups.listed.emplace_back(first, first + size);
  if (s.dice.OneIn(4)) groups = {.iota = {{size, ids / size}, {1, 0}}, .group_size = size};
  if (size < ids || s.dice.OneIn(2)) attrs.groups = groups;
  return {attrs, size * (spans_partitions ? config.partition_count : 1)};
}

// One whose dimension `attrs.dimensions[0]` can be shared among `count`.
Value Divisible(Scope& s, CollectiveAttrs& attrs, int64_t count) {
  Dims dims = s.dice.Sizes(s.dice.Between(1, 3), std::max<int64_t>(s.most_elements / count, 1));
  attrs.dimensions = {s.dice.Below(std::ssize(dims))};
  dims[attrs.dimensions[0]] *= count;
  return s.Shaped(s.Any()->type(), dims);
}

Value DeviceId(Scope& s) {
  return s.b.Make(s.dice.Of({Op::kReplicaId, Op::kPartitionId}), {}, CollectiveAttrs());
}

// Terms are not made small first: the order of a sum over devices is fixed.
Value AllReduce(Scope& s) {
  Operands arrays = {s.Any()};
  const Type type = arrays[0]->type();
  if (s.dice.OneIn(4)) arrays.push_back(s.Convert(s.Any(), type));
  for (Value& array : arrays) array = s.Convert(s.WithoutNan(array), type);
  const Shape shape = s.b.TupleUnlessSingle(arrays)->shape;
  const bool is_async = s.dice.OneIn(4);
  Value sum = s.b.Make(is_async ? Op::kAllReduceStart : Op::kAllReduce, arrays,
                       SomeGroups(s, true).first, shape, {MakeCombiner(s, type, true)});
  return is_async ? s.b.Make(Op::kAllReduceDone, {sum}, CollectiveAttrs(), shape) : sum;
}

Value ReduceScatter(Scope& s) {
  auto [attrs, count] = SomeGroups(s, true);
  Value x = s.WithoutNan(Divisible(s, attrs, count));
  Shape shape(x->type(), x->dims());
  shape.dims[attrs.dimensions[0]] /= count;
  return s.b.Make(Op::kReduceScatter, {x}, attrs, shape, {MakeCombiner(s, x->type(), true)});
}

Value AllGather(Scope& s) {
  auto [attrs, count] = SomeGroups(s, true);
  Value x = s.Any(IsAnyType, 1);
  Shape shape(x->type(), x->dims());
  attrs.dimensions = {s.dice.Below(x->rank())};
  shape.dims[attrs.dimensions[0]] *= count;
  if (!s.dice.OneIn(4)) return s.b.Make(Op::kAllGather, {x}, attrs, shape);
  return s.b.Make(Op::kAllGatherDone,
                  {s.b.Make(Op::kAllGatherStart, {x}, attrs, Shape::Tuple({x->shape, shape}))},
                  CollectiveAttrs(), shape);
}

Value AllToAll(Scope& s) {
  auto [attrs, count] = SomeGroups(s, false);
  if (s.dice.OneIn(2)) {
    Value x = Divisible(s, attrs, count);
    return s.b.Make(Op::kAllToAll, {x}, attrs, x->shape);
  }
  Operands arrays = {s.Any()};
  while (std::ssize(arrays) < count) arrays.push_back(s.Shaped(arrays[0]->shape));
  return s.b.Make(Op::kAllToAll, arrays, attrs, s.b.Tuple(arrays)->shape);
}

Value Ragged(Scope& s) {
  const auto [attrs, count] = SomeGroups(s, false);
  Value input = s.Any(IsAnyType, 1);
  Dims dims = input->dims();
  dims[0] = s.dice.Below(8);
  Operands operands = {input, s.Shaped(input->type(), dims)};
  const Dims entries = {count * s.dice.Between(1, 2)};
  while (operands.size() < 6) {
    Value list = s.Shaped(Type::kS32, entries);
    operands.push_back(s.b.Binary(Op::kRemainder, list, s.b.Like(list, 5)));
  }
  return s.b.Make(Op::kRaggedAllToAll, operands, attrs, operands[1]->shape);
}

Value Broadcast(Scope& s) {
  Value x = s.Any();
  return s.b.Make(Op::kCollectiveBroadcast, {x}, SomeGroups(s, false).first, x->shape);
}

Value Permute(Scope& s) {
  const ModuleConfig& config = s.b.module().config;
  CollectiveAttrs attrs;
  if (s.dice.OneIn(2)) attrs.channel = 1;
  for (int64_t source = 0; const int64_t target : s.dice.Permutation(
                               attrs.channel ? config.partition_count : config.replica_count)) {
    if (source == 0 || !s.dice.OneIn(4)) attrs.source_target_pairs.push_back({source, target});
    ++source;
  }
  Value x = s.Any();
  if (s.depth > 0 || s.dice.OneIn(2)) return s.b.Make(Op::kCollectivePermute, {x}, attrs, x->shape);
  Value token = s.b.Zeros(Shape(Type::kToken));
  const Shape state = Shape::Tuple({x->shape, Shape(Type::kU32), token->shape});
  const CollectiveAttrs channel{attrs.channel};
  Value receiving = s.b.Make(Op::kRecv, {token}, attrs, state);
  s.b.Make(Op::kSendDone, {s.b.Make(Op::kSend, {x, token}, attrs, state)}, channel);
  return s.b.Element(
      s.b.Make(Op::kRecvDone, {receiving}, channel, Shape::Tuple({x->shape, token->shape})), 0);
}

}  // namespace

std::span<const Maker> CollectiveMakers() {
  static constexpr auto kMakers =
      std::to_array<Maker>({DeviceId, AllReduce, AllReduce, ReduceScatter, AllGather, AllToAll,
                            Ragged, Broadcast, Permute});
  return kMakers;
}

}  // namespace hlorun::fuzz
