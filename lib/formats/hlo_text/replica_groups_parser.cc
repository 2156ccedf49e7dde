#include "formats/hlo_text/replica_groups_parser.h"

#include "formats/reading/replica_groups.h"

namespace hlorun {
namespace {

// `[2,2]T(1,0)`
DeviceIota ParseIota(Scanner& scanner) {
  DeviceIota iota{scanner.IntegerList('[', ']')};
  iota.permutation =
      scanner.Try('T') ? scanner.IntegerList('(', ')') : Sequence(std::ssize(iota.sizes));
  return iota;
}

// `, device_ids=(0,2,1,3)` or the same with an iota in the parentheses.
Dims ParseDeviceIds(Scanner& scanner) {
  if (!scanner.Try(',')) return {};
  if (!scanner.TryWord("device_ids")) scanner.Expected("device_ids");
  scanner.Expect('=');
  const Location where = scanner.location();
  scanner.Expect('(');
  if (scanner.Peek() != '[') {
    scanner.Rewind(where);
    return scanner.IntegerList('(', ')');
  }
  Dims ids = DeviceIdsOf(ParseIota(scanner), where);
  scanner.Expect(')');
  return ids;
}

ReplicaGroups ParseMeshGroups(Scanner& scanner, Location where) {
  Mesh mesh;
  std::vector<std::string_view> names;
  scanner.Expect('[');
  scanner.List(']', [&] {
    names.push_back(scanner.Quoted('\''));
    scanner.Expect('=');
    mesh.axis_sizes.push_back(scanner.Integer());
  });
  mesh.device_ids = ParseDeviceIds(scanner);
  std::vector<MeshAxisPart> axes;
  scanner.Expect('{');
  scanner.List('}', [&] {
    const Location at = scanner.location();
    const std::string_view name = scanner.Quoted('\'');
    MeshAxisPart& part =
        axes.emplace_back(MeshAxisPart{std::ranges::find(names, name) - names.begin()});
    if (part.axis == std::ssize(names)) BadInput(at, "the mesh has no axis '{}'", name);
    if (!scanner.Try(':')) return;
    scanner.Expect('(');
    part.pre_size = scanner.Integer();
    scanner.Expect(')');
    part.size = scanner.Integer();
  });
  return MeshGroups(mesh, axes, where);
}

}  // namespace

ReplicaGroups ParseReplicaGroups(Scanner& scanner) {
  const Location where = scanner.location();
  if (scanner.TryWord("mesh")) return ParseMeshGroups(scanner, where);
  if (scanner.TryWord("single_device") || scanner.TryWord("maximal_mesh")) {
    if (!scanner.Try("[device_id=")) scanner.Expected("'[device_id='");
    const int64_t device = scanner.Integer();
    for (const char closing : {']', '{', '}'}) scanner.Expect(closing);
    return ListedGroups({{device}}, where);
  }
  if (scanner.Peek() != '[') return ListedGroups(ParseIntegerLists(scanner), where);
  const Dims shape = scanner.IntegerList('[', ']');
  if (shape.size() != 2) BadInput(where, "expected the count of groups and their size");
  if (!scanner.Try("<=")) scanner.Expected("'<='");
  return IotaGroups(shape[0], shape[1], ParseIota(scanner), where);
}

std::vector<Dims> ParseIntegerLists(Scanner& scanner) {
  std::vector<Dims> lists;
  scanner.Expect('{');
  scanner.List('}', [&] { lists.push_back(scanner.IntegerList()); });
  return lists;
}

}  // namespace hlorun
