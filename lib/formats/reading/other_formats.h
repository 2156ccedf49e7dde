// Files that users take for HLO text by mistake.
#pragma once

#include "support/error.h"

namespace hlorun {

// For text that has failed to parse. If it is StableHLO or an HLO proto, this fails with a message
// that says how to convert it.
void RefuseOtherFormats(const Source& source);

}  // namespace hlorun
