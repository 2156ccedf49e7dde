// The rules of ops that look beyond the device: collectives, feeds, and Shardy's ops.
#include "formats/reading/text_forms.h"
#include "formats/stablehlo/rules.h"
#include "formats/stablehlo/shardings.h"

namespace hlorun::stablehlo {
namespace {

ReplicaGroups GroupsAlongAxes(const Site& s, const Attribute& groups) {
  const Dictionary fields = groups.Fields();
  const NamedMesh named = MeshOf(s.translator, fields.Need({"mesh"}));
  std::vector<MeshAxisPart> axes;
  for (const Attribute& axis : fields.Need({"axes"}).Items()) {
    MeshAxisPart& part =
        axes.emplace_back(named.AxisNamed(axis.Fields().Need({"name"}).String(), axis.location()));
    const std::optional<Attribute> info = axis.Fields().Find({"sub_axis_info"});
    if (!info) continue;
    if (Scanner scanner = info->Open();
        scanner.TakeWhile([](char c) { return c != '(' && c != '='; }), scanner.Try('(')) {
      part.pre_size = scanner.Integer();
      scanner.Expect(')');
      part.size = scanner.Integer();
    } else {
      part = {part.axis, info->Fields().Integer({"pre_size"}), info->Fields().Integer({"size"})};
    }
  }
  return MeshGroups(named.mesh, axes, groups.location());
}

// The rows of a matrix of ids, without the -1 that pads short ones.
std::vector<Dims> RowsOf(const Attribute& attribute) {
  Scanner scanner = attribute.Open();
  const Shape shape = ParseElements(scanner, {}).shape;
  if (shape.size() > 0 && shape.rank() != 2)
    BadInput(attribute.location(), "expected a matrix of device ids");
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
  if (const int64_t channel =
          s.attributes.Group({"channel_handle"}).Integer({"handle", "channel_id"});
      channel > 0)
    attrs.channel = channel;
  if (const auto groups = s.attributes.Find({"replica_groups"});
      groups && groups->Open().Peek() == '#') {
    attrs.groups = GroupsAlongAxes(s, *groups);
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
  for (size_t i = 0; Has(kOp, kApplies) && i < s.result_shapes.size(); ++i) s.Promote(i, 0);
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

Operands Inlined(Site& s) { return s.translator.Inline(s.RegionAt(0), s.frame, s.operands); }

// As XLA spells it in HLO: a call, between two markers that say how the arrays are cut.
Operands ManualComputation(Site& s) {
  Module& module = s.translator.module();
  ModuleConfig& config = module.config;
  // Some front ends state no mhlo.num_partitions, and leave it to the mesh.
  if (config.partition_count == 1)
    config.partition_count =
        std::max<int64_t>(DevicesOfRegion(s.translator, s.op) / config.replica_count, 1);
  if (config.device_count() == 1) return Inlined(s);
  const auto marked = [&](const char* target, std::string_view key, const Operands& arrays,
                          const std::vector<Shape>& shapes) {
    if (arrays.empty()) return arrays;
    Instruction* marker =
        s.b.Make(Op::kCustomCall, arrays, CustomCallAttrs{.target = target}, Shape::Tuple(shapes));
    Annotate(module, *marker, "frontend_attributes",
             fmt::format(R"({{xla.sdy.{}="{}"}})", key, Escape(s.attributes.Need({key}).Text())));
    return s.b.Elements(marker);
  };
  std::vector<Shape> pieces;
  for (const Argument& argument : s.RegionAt(0).arguments) pieces.push_back(argument.type.shape);
  Instruction* call =
      s.b.Make(Op::kCall, marked("xla.sdy.GlobalToLocalShape", "in_shardings", s.operands, pieces),
               NoAttrs(), {}, {s.Body()});
  return marked("xla.sdy.LocalToGlobalShape", "out_shardings", s.b.Elements(call),
                s.op.result_shapes);
}

// HLO has two ops for each, and one value for all the data.
Operands Transfer(Site& s) {
  const bool is_send = s.op.name == "send";
  if (s.attributes.Bool({"is_host_transfer"}) || s.operands.empty() || s.op.result_shapes.empty())
    Unsupported(s.op.location, "{} is supported only between devices", s.op.name);
  const Shape token(Type::kToken);
  Operands given = {s.operands.back()};
  if (is_send)
    given.insert(given.begin(), s.b.TupleUnlessSingle({s.operands.begin(), s.operands.end() - 1}));
  const Shape data =
      is_send
          ? given[0]->shape
          : Shape::TupleUnlessSingle({s.op.result_shapes.begin(), s.op.result_shapes.end() - 1});
  Instruction* start = s.b.Make(is_send ? Op::kSend : Op::kRecv, given, CollectiveOf(s),
                                Shape::Tuple({data, Shape(Type::kU32), token}));
  return s.b.Leaves(s.b.Make(is_send ? Op::kSendDone : Op::kRecvDone, {start}, CollectiveOf(s),
                             Shape::Tuple({data, token})));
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
      {"send", Transfer},
      {"recv", Transfer},
      {"infeed", Infeed},
      {"outfeed", Outfeed},
      {"sdy.constant", [](Site& s) { return RuleFor("stablehlo", "constant", s.op.location)(s); }},
      {"sdy.sharding_constraint", Unchanged},
      {"sdy.reshard", Unchanged},
      // Shardy's values are whole arrays, so its collectives only move them.
      {"sdy.all_gather", Unchanged},
      {"sdy.all_reduce", Unchanged},
      {"sdy.all_slice", Unchanged},
      {"sdy.all_to_all", Unchanged},
      {"sdy.collective_permute", Unchanged},
      {"sdy.reduce_scatter", Unchanged},
      {"sdy.replicated_to_unreduced", Unchanged},
      {"sdy.sharded_to_unreduced", Unchanged},
      {"sdy.data_flow_edge", Unchanged},
      {"sdy.propagation_barrier", Unchanged},
      {"sdy.sharding_group", [](Site&) { return Operands(); }},
      {"sdy.named_computation", Inlined},
      {"sdy.manual_computation", ManualComputation},
  });
  return kRules;
}

}  // namespace hlorun::stablehlo
