// The rules of the ops that StableHLO's own tests are written with.
#include "formats/stablehlo/rules.h"

namespace hlorun::stablehlo {
namespace {

double Bound(const Site& s, std::string_view name, double otherwise) {
  const std::optional<Attribute> attribute = s.attributes.Find({name});
  if (!attribute) return otherwise;
  Scanner scanner = attribute->Open();
  return ToDouble(Type::kF64, ParseElement(scanner, Type::kF64));
}

// It becomes the custom call of its name, with its bounds as further operands.
Operands Expectation(Site& s) {
  std::string_view name = s.name;
  if (name.ends_with("_const")) {
    name = name.substr(0, name.rfind('_'));
    s.operands.push_back(RuleFor("stablehlo", "constant", s.op.location)(s)[0]);
  }
  const auto add = [&](double bound) { s.operands.push_back(s.b.Splat(Shape(Type::kF64), bound)); };
  if (name == "expect_almost_eq") add(Bound(s, "tolerance", 1e-4));
  if (name == "expect_close") {
    add(Bound(s, "max_ulp_difference", 1));
    add(Bound(s, "min_ulp_difference", 0));
  }
  return s.Make(Op::kCustomCall,
                CustomCallAttrs{.target = fmt::format("check.{}", name), .has_side_effect = true});
}

// The whole module then runs on each device. Each takes its own operands, and gets everyone's
// results.
Operands RunParallel(Site& s) {
  Builder& b = s.b;
  const std::vector<Attribute> replicas = s.attributes.Items({"programs"});
  std::vector<Attribute> programs;
  for (const Attribute& replica : replicas) programs = Join(std::move(programs), replica.Items());
  if (programs.empty() || programs.size() % replicas.size() != 0)
    BadInput(s.op.location, "run_parallel needs a grid of programs");
  ModuleConfig& config = s.translator.module().config;
  const int64_t count = std::ssize(programs), partitions = count / std::ssize(replicas);
  const auto differs = [&](const Attribute& program) {
    return program.String() != programs[0].String();
  };
  if (std::ranges::any_of(programs, differs) || s.attributes.Find({"infeed"}) ||
      (config.device_count() > 1 &&
       (config.device_count() != count || config.partition_count != partitions)))
    Unsupported(s.op.location,
                "run_parallel is supported for one program on one grid, with no infeed");
  config.replica_count = std::ssize(replicas);
  config.partition_count = partitions;

  const auto id = [&](Op op) { return b.Make(op, {}, CollectiveAttrs(), Shape(Type::kU32)); };
  const auto as_row = [&](Instruction* x) { return b.Reshape(x, Join(Dims{1}, x->dims())); };
  Instruction* own = b.Add(
      b.Multiply(id(Op::kReplicaId), b.Splat(Shape(Type::kU32), static_cast<double>(partitions))),
      id(Op::kPartitionId));
  Operands arguments;
  for (size_t i = 0, each = s.operands.size() / count; i < each; ++i) {
    Operands rows;
    for (int64_t device = 0; device < count; ++device)
      rows.push_back(as_row(s.Array(device * each + i)));
    arguments.push_back(
        b.Reshape(b.DynamicSlice(b.Concatenate(rows, 0), 0, own, 1), s.Array(i)->dims()));
  }
  Operands gathered, results;
  for (Instruction* x : b.Elements(
           b.Make(Op::kCall, arguments, NoAttrs(), {}, {s.translator.Function(programs[0])}))) {
    const CollectiveAttrs everyone{.channel = INT32_MAX,
                                   .groups = ReplicaGroups{{Sequence(count)}},
                                   .dimensions = {0},
                                   .uses_global_ids = true};
    gathered.push_back(b.Make(Op::kAllGather, {as_row(x)}, everyone,
                              Shape(x->type(), Join(Dims{count}, x->dims()))));
  }
  for (int64_t device = 0; device < count; ++device) {
    for (Instruction* all : gathered)
      results.push_back(b.Reshape(b.Slice(all, 0, device, device + 1),
                                  {all->dims().begin() + 1, all->dims().end()}));
  }
  return results;
}

}  // namespace

std::span<const NamedRule> CheckRules() {
  static constexpr auto kRules = std::to_array<NamedRule>({
      {"check.expect_eq", Expectation},
      {"check.expect_eq_const", Expectation},
      {"check.expect_almost_eq", Expectation},
      {"check.expect_almost_eq_const", Expectation},
      {"check.expect_close", Expectation},
      {"interpreter.print", [](Site&) { return Operands(); }},
      {"interpreter.probe", Unchanged},
      {"interpreter.run_parallel", RunParallel},
  });
  return kRules;
}

}  // namespace hlorun::stablehlo
