#pragma once

#include "formats/reading/scanner.h"
#include "ir/attributes/collectives.h"

namespace hlorun {

// `{{0,1},{2,3}}`, `[2,2]<=[2,2]T(1,0)` or `mesh['x'=2,'y'=2] {'y'}`.
ReplicaGroups ParseReplicaGroups(Scanner& scanner);

// `{{0,1},{2,3}}`
std::vector<Dims> ParseIntegerLists(Scanner& scanner);

}  // namespace hlorun
