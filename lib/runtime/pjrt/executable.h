#pragma once

#include "runtime/pjrt/client.h"
#include "runtime/pjrt/plugin.h"

namespace hlorun::pjrt {

// It takes `loaded` over.
std::unique_ptr<Executable> ExecutableOf(const Plugin& plugin, PJRT_Client* client,
                                         PJRT_LoadedExecutable* loaded);

}  // namespace hlorun::pjrt
