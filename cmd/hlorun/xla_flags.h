#pragma once

#include <string>
#include <vector>

namespace hlorun {

// Respells the flags of XLA's run_hlo_module and hlo-opt as ours, with their defaults. What has no
// meaning here is dropped, with a warning on standard error.
std::vector<std::string> TranslateXlaFlags(const std::vector<std::string>& words);

// What hlo-opt calls one of --emit's stages, besides our name for it.
std::vector<std::string> XlaNamesOfStage(std::string_view stage);

}  // namespace hlorun
