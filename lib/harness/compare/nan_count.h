#pragma once

#include "ir/values/literal.h"

namespace hlorun {

// How many elements are NaN, in either part. Every result is asked, so this runs at memory's speed.
int64_t NanCount(const Literal& array);

}  // namespace hlorun
