// The rules of ops that look beyond the device: collectives, feeds, and Shardy's ops.
#include "formats/reading/replica_groups.h"
#include "formats/stablehlo/rules.h"

namespace hlorun::stablehlo {
namespace {

void RequireOneDevice(const Site& s) {
  const ModuleConfig& config = s.translator.module().config;
  if (config.replica_count > 1 || config.partition_count > 1)
    Unsupported(s.op.location, "{} across devices is not supported: hlorun runs on one", s.op.name);
}

// The rows of a matrix of ids, without the -1 that pads short ones.
std::vector<Dims> RowsOf(const Attribute& attribute) {
  Scanner scanner = attribute.Open();
  const Shape shape = ParseElements(scanner, {}).shape;
  if (shape.rank() != 2) BadInput(attribute.location(), "expected a matrix of device ids");
  std::vector<Dims> rows;
  for (int64_t position = 0; const int64_t id : attribute.Integers()) {
    if (position++ % shape.dims[1] == 0) rows.emplace_back();
    if (id != -1) rows.back().push_back(id);
  }
  return rows;
}

CollectiveAttrs CollectiveOf(const Site& s) {
  CollectiveAttrs attrs{.dimensions = s.attributes.Integers(
                            {"all_gather_dim", "scatter_dimension", "split_dimension"}),
                        .uses_global_ids = s.attributes.Bool({"use_global_device_ids"}),
                        .has_dynamic_root = s.attributes.Bool({"has_dynamic_root"})};
  if (const auto channel = s.attributes.Find({"channel_handle"});
      channel && channel->Fields().Integer({"handle"}) > 0)
    attrs.channel = channel->Fields().Integer({"handle"});
  if (const auto groups = s.attributes.Find({"replica_groups"});
      groups && groups->Open().Peek() == '#') {
    RequireOneDevice(s);  // they are axes of a mesh, as in a manual computation
  } else if (groups) {
    attrs.groups = ListedGroups(RowsOf(*groups), groups->location());
  }
  if (const auto pairs = s.attributes.Find({"source_target_pairs"})) {
    attrs.source_target_pairs = RowsOf(*pairs);
    RequireValidPairs(attrs.source_target_pairs, pairs->location());
  }
  return attrs;
}

template <Op kOp>
Operands Collective(Site& s) {
  return Has(kOp, kApplies) ? s.Make(kOp, CollectiveOf(s), {s.Body()})
                            : s.Make(kOp, CollectiveOf(s));
}

// HLO's puts the pieces back along the dimension that it split, so they are then moved.
Operands AllToAll(Site& s) {
  const int64_t count = s.attributes.Integer({"split_count"}),
                from = s.attributes.Integer({"split_dimension"}),
                to = s.attributes.Integer({"concat_dimension"});
  Operands results;
  for (size_t i = 0; i < s.operands.size(); ++i) {
    const Shape& shape = s.Array(i)->shape;
    if (std::min(from, to) < 0 || std::max(from, to) >= shape.rank() || count < 1 ||
        shape.dims[from] % count != 0 || s.Result(i).size() != shape.size())
      BadInput(s.op.location, "all_to_all cannot split {} in {} along dimension {}",
               ToString(shape), count, from);
    Dims split = shape.dims, order = OtherDims(shape.rank() + 1, {from});
    split[from] /= count;
    split.insert(split.begin() + from, count);
    order.insert(order.begin() + to, from);
    Instruction* exchanged = s.b.Make(Op::kAllToAll, {s.Array(i)}, CollectiveOf(s), shape);
    results.push_back(
        s.b.Reshape(s.b.Transpose(s.b.Reshape(exchanged, split), order), s.Result(i).dims));
  }
  return results;
}

// In both feeds, HLO has one tuple for all the values before the token.
Operands Infeed(Site& s) {
  const std::vector<Shape>& shapes = s.op.result_shapes;
  const Shape values = Shape::Tuple({shapes.begin(), shapes.end() - (shapes.empty() ? 0 : 1)});
  Instruction* infeed =
      s.b.Make(Op::kInfeed, s.operands, NoAttrs(), Shape::Tuple({values, Shape(Type::kToken)}));
  Operands results = s.b.Elements(s.b.Element(infeed, 0));
  results.push_back(s.b.Element(infeed, 1));
  return results;
}

Operands Outfeed(Site& s) {
  if (!s.operands.empty())
    s.operands = {s.b.TupleUnlessSingle({s.operands.begin(), s.operands.end() - 1}),
                  s.operands.back()};
  return s.Make(Op::kOutfeed);
}

Operands Unchanged(Site& s) { return s.operands; }
Operands Inlined(Site& s) { return s.translator.Inline(s.RegionAt(0), s.frame, s.operands); }

Operands ManualComputation(Site& s) {
  RequireOneDevice(s);
  return Inlined(s);
}

}  // namespace

std::span<const NamedRule> DeviceRules() {
  static constexpr auto kRules = std::to_array<NamedRule>({
      {"replica_id", Collective<Op::kReplicaId>},
      {"partition_id", Collective<Op::kPartitionId>},
      {"all_reduce", Collective<Op::kAllReduce>},
      {"all_gather", Collective<Op::kAllGather>},
      {"reduce_scatter", Collective<Op::kReduceScatter>},
      {"all_to_all", AllToAll},
      {"collective_broadcast", Collective<Op::kCollectiveBroadcast>},
      {"collective_permute", Collective<Op::kCollectivePermute>},
      {"collective_reduce", Collective<Op::kCollectiveReduce>},
      {"infeed", Infeed},
      {"outfeed", Outfeed},
      {"sdy.constant", [](Site& s) { return RuleFor("stablehlo", "constant", s.op.location)(s); }},
      {"sdy.sharding_constraint", Unchanged},
      {"sdy.reshard", Unchanged},
      {"sdy.propagation_barrier", Unchanged},
      {"sdy.sharding_group", [](Site&) { return Operands(); }},
      {"sdy.named_computation", Inlined},
      {"sdy.manual_computation", ManualComputation},
  });
  return kRules;
}

}  // namespace hlorun::stablehlo
