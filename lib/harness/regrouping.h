// Between modules that take and give the same arrays, but group them into other tuples.
#pragma once

#include "harness/experiment.h"

namespace hlorun {

// Fails with status 2, at the first array of `other` that differs.
void RequireSameArrays(const Module& module, const Module& other);

Arguments Regrouped(const Arguments& arguments, const Module& other);
// As it is, unless it has as many leaves as `shape`.
Literal Regrouped(const Literal& result, const Shape& shape);

}  // namespace hlorun
