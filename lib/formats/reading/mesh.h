// Meshes and their axes by name, as HLO text writes them ('x') and as Shardy does ("x").
#pragma once

#include "formats/reading/replica_groups.h"
#include "formats/reading/scanner.h"

namespace hlorun {

struct NamedMesh {
  NamedMesh() = default;
  // `['x'=2,'y'=2]`, and any `, device_ids=...` after it.
  explicit NamedMesh(Scanner& scanner);

  MeshAxisPart AxisNamed(std::string_view name, Location where) const;
  // `'x'` or `'x':(1)2`
  MeshAxisPart ParseAxis(Scanner& scanner) const;

  Mesh mesh;
  std::vector<std::string> names;
};

// `[2,2]T(1,0)`
DeviceIota ParseIota(Scanner& scanner);

}  // namespace hlorun
