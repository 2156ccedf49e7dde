// What StableHLO says about devices outside its ops: meshes, and the shardings in a signature.
#pragma once

#include "formats/reading/mesh.h"
#include "formats/stablehlo/translator.h"

namespace hlorun::stablehlo {

// `mesh` is a mesh, or the symbol of one.
NamedMesh MeshOf(const Translator& translator, const Attribute& mesh);

// The devices in the mesh that the shardings of a manual computation are over.
int64_t DevicesOfRegion(const Translator& translator, const Operation& region);

// Gives the entry's parameters and results the shardings that `function` states for them, as XLA
// spells those in HLO. Returns whether there were any.
bool KeepShardings(const Operation& function, Computation& entry);

}  // namespace hlorun::stablehlo
