#pragma once

#include "support/input_file.h"

namespace hlorun {

// For a file that is about to be read as text. If it is of a kind that users take for a module or a
// literal by mistake, this fails with status 2 and says how to convert it.
void RefuseOtherFormats(const InputFile& file);

}  // namespace hlorun
