// Twins are modules that take and give the same arrays, however they group them into tuples.
#pragma once

#include "harness/experiment.h"

namespace hlorun {

// Fails with status 2, at the first array of `twin` that differs.
void RequireTwins(const Module& module, const Module& twin);

Arguments Regrouped(const Arguments& arguments, const Module& twin);
// As it is, unless it has as many leaves as `shape`.
Literal Regrouped(const Literal& result, const Shape& shape);

}  // namespace hlorun
