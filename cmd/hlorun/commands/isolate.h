// --isolate: compares each instruction by itself, on the operands that the interpreter gave it.
#pragma once

#include "request.h"

namespace hlorun {

// The result has a part for each, and a table for its output. The request's time limit is for each
// too.
void Isolate(Job& job, const Subject& subject, const Request& request);

}  // namespace hlorun
