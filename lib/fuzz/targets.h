// Targets that no real machine has, to take tests down paths that they would otherwise miss.
#pragma once

#include "target/target.h"

namespace hlorun::fuzz {

// Small arrays then get the passes and schedules that are meant for large ones.
void LowerThresholds(Target& target);

// A CPU then gets the tiles and lanes of an instruction set that --cpu-arch names, in its own
// instructions. The disk cache cannot tell the difference, and must be off.
void ScheduleAs(std::string_view instruction_set, Target& target);

}  // namespace hlorun::fuzz
