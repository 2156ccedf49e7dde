// Pictures of a module.
#pragma once

#include <string>

#include "harness/metadata.h"

namespace hlorun {

// For Graphviz: a cluster for each computation, fused ones included.
std::string DotOf(const Module& module);

// A drawing of one computation, in layers from its parameters down. A fusion's tooltip is its text.
std::string SvgOf(const Computation& computation, Origins& origins);

}  // namespace hlorun
