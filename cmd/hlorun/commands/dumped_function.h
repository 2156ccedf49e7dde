// One function of a dump folder, through all its recorded calls.
#pragma once

#include "formats/dump_folder.h"
#include "request.h"

namespace hlorun {

// A snapshot holds the module after XLA's passes, so it is the program from before them that runs,
// where there is one. A mismatch is then laid to those passes or to XLA's code generation.
JobResult ServeEachCall(Request request, const DumpedFunction& function);

// For --check. The result also says what the function was checked against, or why it was not.
JobResult CheckFunction(Request request, const DumpedFunction& function);

}  // namespace hlorun
