#include "formats/reading/unknown_names.h"

#include "ir/op.h"
#include "support/nearest.h"

namespace hlorun {

std::string HintAbout(std::string_view name, const std::vector<std::string>& known) {
  const std::optional<std::string> match = CloseMatch(name, known);
  return match ? fmt::format("did you mean '{}'?", *match)
               : "it may come from a newer XLA than this hlorun knows";
}

void RefuseOpcode(Location where, std::string_view opcode) {
  // StableHLO has no form of it, so jaxlib gives no answer to hold ours to.
  if (opcode == "shuffle") Unsupported(where, "{} is not supported", opcode);
  std::vector<std::string> known;
  for (const OpInfo& op : AllOps()) known.emplace_back(op.name);
  BadInput(where, "unknown opcode '{}'; {}", opcode, HintAbout(opcode, known));
}

}  // namespace hlorun
