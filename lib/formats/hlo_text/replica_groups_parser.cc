#include "formats/hlo_text/replica_groups_parser.h"

#include "formats/reading/mesh.h"

namespace hlorun {
namespace {

ReplicaGroups ParseMeshGroups(Scanner& scanner, Location where) {
  const NamedMesh named(scanner);
  std::vector<MeshAxisPart> axes;
  scanner.Expect('{');
  scanner.List('}', [&] { axes.push_back(named.ParseAxis(scanner)); });
  return MeshGroups(named.mesh, axes, where);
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
