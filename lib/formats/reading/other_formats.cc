#include "formats/reading/other_formats.h"

#include <absl/strings/match.h>

namespace hlorun {

void RefuseOtherFormats(const Source& source) {
  const std::string& text = source.text;
  const auto has = [&](const char* part) { return absl::StrContains(text, part); };
  if (has("HloModule ") || has("ENTRY ")) return;
  if (text.starts_with("ML\xEFR") || has("func.func")) {
    BadInput({},
             "{} is MLIR (StableHLO), not HLO text. In JAX, save `lowered.as_text(dialect='hlo')` "
             "in its place",
             source.name);
  }
  // A binary one starts with its first field's tag, and soon has its second's.
  const bool is_binary_proto = text.starts_with('\n') && has("\x12") && has("\x1a");
  if (is_binary_proto || has("entry_computation_name") || has("entryComputationName")) {
    BadInput(
        {},
        "{} is an HLO proto, not HLO text. Dump the module with --xla_dump_hlo_as_text, or convert "
        "a binary HloModuleProto in Python: `jaxlib.xla_client.XlaComputation(data).as_hlo_text()`",
        source.name);
  }
}

}  // namespace hlorun
