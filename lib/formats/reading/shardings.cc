#include "formats/reading/shardings.h"

#include "formats/reading/frontend_attributes.h"
#include "formats/reading/mesh.h"
#include "formats/stablehlo/tokens.h"

namespace hlorun {
namespace {

void RequireEachDeviceOnce(const Sharding& sharding, Location where) {
  Dims ids;
  for (const Dims& copy : sharding.copies) ids = Join(std::move(ids), copy);
  std::ranges::sort(ids);
  if (!IsIdentity(ids)) BadInput(where, "a sharding must name each device from 0 on once");
}

void RefuseIfUnreduced(Scanner& scanner) {
  const Location where = scanner.location();
  if (scanner.TryWord("unreduced"))
    Unsupported(where, "a sharding with unreduced axes is not supported");
}

// `[{'x', 'y'}, {?}], replicated={'z'}`
Sharding ParseDimensions(Scanner& scanner, const NamedMesh& named) {
  const Location where = scanner.location();
  Sharding sharding;
  std::vector<MeshAxisPart> axes;
  scanner.Expect('[');
  scanner.List(']', [&] {
    const size_t first = axes.size();
    scanner.Expect('{');
    scanner.List('}', [&] {
      if (!scanner.Try('?')) axes.push_back(named.ParseAxis(scanner));
    });
    scanner.Word();  // a priority
    if (named.names.empty()) return;
    sharding.tiles.push_back(
        std::ssize(MeshGroups(named.mesh, std::span(axes).subspan(first), where).Listed()[0]));
  });
  while (scanner.Try(',')) {
    RefuseIfUnreduced(scanner);
    scanner.Word();
    if (scanner.Try('=')) scanner.SkipBrackets();
  }
  if (!named.names.empty()) sharding.copies = MeshGroups(named.mesh, axes, where).Listed();
  RequireEachDeviceOnce(sharding, where);
  return sharding;
}

// `[2,1,2]<=[4] last_tile_dim_replicate`, where dimensions past the array's own number the copies.
Sharding ParseTiles(Scanner& scanner) {
  const Location where = scanner.location();
  Sharding sharding{scanner.IntegerList('[', ']')};
  const int64_t count =
      std::ssize(DeviceIdsOf({sharding.tiles, Sequence(std::ssize(sharding.tiles))}, where));
  Dims ids;
  if (scanner.Try("<=")) {
    ids = DeviceIdsOf(ParseIota(scanner), where);
  } else {
    do {
      ids.push_back(scanner.Integer());
    } while (scanner.Try(','));
  }
  size_t extra = scanner.TryWord("last_tile_dim_replicate") ? 1 : 0;
  if (scanner.Try("last_tile_dims={"))
    scanner.List('}', [&] {
      RefuseIfUnreduced(scanner);
      scanner.Name("a kind");
      ++extra;
    });
  if (std::ssize(ids) != count || extra > sharding.tiles.size())
    BadInput(where, "{} tiles have {} devices", count, ids.size());
  sharding.tiles.resize(sharding.tiles.size() - extra);
  sharding.copies.resize(count / Product(sharding.tiles));
  for (size_t i = 0; i < ids.size(); ++i)
    sharding.copies[i % sharding.copies.size()].push_back(ids[i]);
  RequireEachDeviceOnce(sharding, where);
  return sharding;
}

// Past what is left of a sharding that began at `start`.
void Finish(Scanner& scanner, Location start) {
  scanner.Rewind(start);
  if (scanner.Peek() == '<') return stablehlo::SkipNested(scanner);
  scanner.SkipBrackets();
}

void ParseXla(Scanner& scanner, std::vector<Sharding>& shardings) {
  const Scanner::Nested nested(scanner);
  const Location start = scanner.location();
  scanner.Expect('{');
  if (scanner.Peek() == '{' || scanner.Peek() == '}')
    return scanner.List('}', [&] { ParseXla(scanner, shardings); });
  Sharding& sharding = shardings.emplace_back();
  RefuseIfUnreduced(scanner);
  if (scanner.Try("devices=")) {
    sharding = ParseTiles(scanner);
  } else if (scanner.TryWord("mesh")) {
    const NamedMesh named(scanner);
    if (scanner.Try(',') && scanner.Peek() == '[') sharding = ParseDimensions(scanner, named);
    RefuseIfUnreduced(scanner);
  }
  Finish(scanner, start);
}

// After any `#sdy.mesh`, and its '<'.
NamedMesh ParseShardyMesh(Scanner& scanner) {
  scanner.TakeWhile([](char c) { return c != '['; });
  NamedMesh named(scanner);
  scanner.Expect('>');
  return named;
}

NamedMesh MeshNamed(const Module& module, std::string_view name, Location where) {
  const auto all = std::ranges::find(module.annotations, "frontend_attributes", &Annotation::name);
  const Source source{"xla.sdy.meshes", all == module.annotations.end()
                                            ? ""
                                            : FrontendAttribute(all->value, "xla.sdy.meshes")};
  for (Scanner scanner(source); scanner.Try('{') || scanner.Try(',');) {
    const bool is_wanted = scanner.Word() == name;
    NamedMesh named = ParseShardyMesh(scanner);
    if (is_wanted) return named;
  }
  BadInput(where, "the module's header has no mesh @{}", name);
}

// `<@mesh, [{"x"}, {}]>`
Sharding ParseShardy(Scanner& scanner, const Module& module) {
  const Location start = scanner.location();
  scanner.Expect('<');
  const NamedMesh named =
      scanner.Try('@') ? MeshNamed(module, scanner.Word(), start) : ParseShardyMesh(scanner);
  scanner.Expect(',');
  Sharding sharding = ParseDimensions(scanner, named);
  Finish(scanner, start);
  return sharding;
}

std::vector<Sharding> Parse(const Instruction& x, std::string text,
                            absl::FunctionRef<void(Scanner&, std::vector<Sharding>&)> parse) {
  std::vector<Sharding> shardings;
  if (text.empty()) return shardings;
  const Source source{"sharding", std::move(text)};
  try {
    Scanner scanner(source);
    parse(scanner, shardings);
  } catch (const Error& error) {
    throw Error(error.status(), x.location,
                fmt::format("in this instruction's sharding: {}", error.cause()));
  }
  if (shardings.size() == 1) shardings.resize(x.shape.LeafCount(), Sharding(shardings[0]));
  if (std::ssize(shardings) != x.shape.LeafCount())
    BadInput(x.location, "{} has {} shardings", ToString(x.shape), shardings.size());
  return shardings;
}

std::vector<Sharding> ShardingsOf(const Instruction& x) {
  return Parse(x, std::string(x.annotation("sharding")), ParseXla);
}

std::vector<Sharding> ShardyShardingsOf(const Module& module, const Instruction& x,
                                        std::string_view key) {
  return Parse(x, FrontendAttribute(x.annotation("frontend_attributes"), key),
               [&](Scanner& scanner, std::vector<Sharding>& shardings) {
                 scanner.Try("#sdy.sharding_per_value<") || scanner.Try("#sdy.sharding");
                 if (!scanner.Try('[')) return shardings.push_back(ParseShardy(scanner, module));
                 scanner.List(']', [&] { shardings.push_back(ParseShardy(scanner, module)); });
               });
}

std::vector<Sharding> ShardingsAtMarker(const Module& module, const Instruction& x, bool enters) {
  std::vector<Sharding> shardings =
      ShardyShardingsOf(module, x, enters ? "xla.sdy.in_shardings" : "xla.sdy.out_shardings");
  if (!shardings.empty()) return shardings;
  if (!enters) return ShardingsOf(x);
  for (const Instruction* operand : x.operands) {
    std::vector<Sharding> own = ShardingsOf(*operand);
    own.resize(operand->shape.LeafCount());
    shardings = Join(std::move(shardings), own);
  }
  return shardings;
}

}  // namespace

void ReadRegionMarkers(Module& module) {
  for (const Computation* computation : module.Computations()) {
    for (Instruction* x : computation->instructions()) {
      auto* call = std::get_if<CustomCallAttrs>(&x->attributes);
      if (call == nullptr) continue;
      const std::string& target = call->target;
      RegionCall region{target == "xla.sdy.GlobalToLocalShape" || target == "SPMDFullToShardShape"};
      if (!region.enters && target != "xla.sdy.LocalToGlobalShape" &&
          target != "SPMDShardToFullShape")
        continue;
      try {
        region.shardings = ShardingsAtMarker(module, *x, region.enters);
      } catch (const Error& error) {
        region.refusal = {error.status(), error.cause()};
      }
      call->config = CallConfig(std::move(region));
    }
  }
}

std::array<std::vector<Sharding>, 2> ShardingHintsOf(const Module& module, const Instruction& x) {
  return {ShardingsOf(x), ShardyShardingsOf(module, x, "xla.sdy.sharding")};
}

}  // namespace hlorun
