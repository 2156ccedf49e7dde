#include <absl/strings/escaping.h>

#include "formats/reading/mesh.h"
#include "formats/stablehlo/tokens.h"
#include "sharding/sharding.h"

namespace hlorun {
namespace {

void RequireEachDeviceOnce(const Sharding& sharding, Location where) {
  Dims ids;
  for (const Dims& copy : sharding.copies) ids = Join(std::move(ids), copy);
  std::ranges::sort(ids);
  if (!IsIdentity(ids)) BadInput(where, "a sharding must name each device from 0 on once");
}

// `[{'x', 'y'}, {?}]`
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
    scanner.List('}', [&] { extra += scanner.Name("a kind").empty() ? 0 : 1; });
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
  scanner.Peek() == '<' ? stablehlo::SkipNested(scanner) : scanner.SkipBrackets();
  if (scanner.TextSince(start).find("unreduced") != std::string_view::npos)
    Unsupported(start, "a sharding with unreduced axes is not supported");
}

void ParseXla(Scanner& scanner, std::vector<Sharding>& shardings) {
  const Scanner::Nested nested(scanner);
  const Location start = scanner.location();
  scanner.Expect('{');
  if (scanner.Peek() == '{' || scanner.Peek() == '}')
    return scanner.List('}', [&] { ParseXla(scanner, shardings); });
  Sharding& sharding = shardings.emplace_back();
  if (scanner.Try("devices=")) {
    sharding = ParseTiles(scanner);
  } else if (scanner.TryWord("mesh")) {
    const NamedMesh named(scanner);
    if (scanner.Try(',') && scanner.Peek() == '[') sharding = ParseDimensions(scanner, named);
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

}  // namespace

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

std::string FrontendAttribute(std::string_view attributes, std::string_view key) {
  const Source source{"frontend_attributes", std::string(attributes)};
  std::string value;
  for (Scanner scanner(source); value.empty() && (scanner.Try('{') || scanner.Try(','));) {
    const bool is_wanted = scanner.Word() == key;
    if (!scanner.Try('=')) break;
    const bool is_quoted = scanner.Peek() == '"';
    const Location start = scanner.location();
    const std::string_view text =
        is_quoted ? scanner.Quoted() : (scanner.SkipBrackets(), scanner.TextSince(start));
    if (is_wanted && (!is_quoted || !absl::CUnescape({text.data(), text.size()}, &value)))
      value = text;
  }
  return value;
}

}  // namespace hlorun
