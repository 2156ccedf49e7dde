#include "formats/reading/mesh.h"

namespace hlorun {
namespace {

std::string_view ParseName(Scanner& scanner) {
  return scanner.Quoted(scanner.Peek() == '"' ? '"' : '\'');
}

// `(0,2,1,3)`, the same in square brackets, or an iota in the parentheses.
Dims ParseDeviceIds(Scanner& scanner) {
  if (scanner.Peek() == '[') return scanner.IntegerList('[', ']');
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

}  // namespace

NamedMesh::NamedMesh(Scanner& scanner) {
  scanner.Expect('[');
  scanner.List(']', [&] {
    names.emplace_back(ParseName(scanner));
    scanner.Expect('=');
    mesh.axis_sizes.push_back(scanner.Integer());
  });
  const Location end = scanner.location();
  if (scanner.Try(',') && scanner.TryWord("device_ids")) {
    scanner.Expect('=');
    mesh.device_ids = ParseDeviceIds(scanner);
  } else {
    scanner.Rewind(end);
  }
}

MeshAxisPart NamedMesh::AxisNamed(std::string_view name, Location where) const {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) BadInput(where, "the mesh has no axis '{}'", name);
  return {found - names.begin()};
}

MeshAxisPart NamedMesh::ParseAxis(Scanner& scanner) const {
  const Location where = scanner.location();
  MeshAxisPart part = AxisNamed(ParseName(scanner), where);
  if (!scanner.Try(':')) return part;
  scanner.Expect('(');
  part.pre_size = scanner.Integer();
  scanner.Expect(')');
  part.size = scanner.Integer();
  return part;
}

DeviceIota ParseIota(Scanner& scanner) {
  DeviceIota iota{scanner.IntegerList('[', ']')};
  iota.permutation =
      scanner.Try('T') ? scanner.IntegerList('(', ')') : Sequence(std::ssize(iota.sizes));
  return iota;
}

}  // namespace hlorun
