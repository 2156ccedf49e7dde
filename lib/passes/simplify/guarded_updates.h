#pragma once

#include "ir/builder.h"

namespace hlorun {

// A select between an array and an update of it, or between two updates, passes over the whole
// array and needs a copy of it. This moves the select onto what is written, so that the update
// stays in place. Null for any other select.
Instruction* SinkSelectIntoUpdates(Builder& b, const Instruction& select);

}  // namespace hlorun
