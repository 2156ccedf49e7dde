#pragma once

#include "request.h"

namespace hlorun {

// For --doctor: of the request's plug-in if it has one, and else of the GPU. Fails as a run would
// if the plug-in does not start.
std::string Diagnosis(const Request& request);

}  // namespace hlorun
