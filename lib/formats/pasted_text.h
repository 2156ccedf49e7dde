#pragma once

#include <optional>
#include <string>

#include "support/error.h"

namespace hlorun {

// The module in text that was pasted from elsewhere: out of a Markdown fence or a raw string, and
// without log prefixes, colour codes or the prose around it. Each line keeps its number. Nothing if
// there is nothing to take away. Fails with status 2 if the text holds two modules.
std::optional<std::string> ModuleInPastedText(const Source& source);

// Whether a line is a module's header, or opens its entry computation.
bool OpensModule(std::string_view text);

}  // namespace hlorun
