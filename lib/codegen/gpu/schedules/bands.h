// A reduction with too few results to fill the GPU has its terms cut into bands. One kernel finds
// the totals of each band, and another reduction combines those. The cuts follow from the shapes
// alone, so every run gives the same bits.
#pragma once

#include "codegen/gpu/schedules/schedules.h"

namespace hlorun::codegen::gpu {

// Runs the formula that it is given for each point of `band`, over just that band's terms.
using BandSchedule = absl::FunctionRef<void(KernelBuilder&, const Formula&, const Axis& band)>;

// Which totals are neighbours in memory.
enum class BandLayout : uint8_t { kByResult, kByBand };

void AddInBands(Routine& routine, const Formula& formula, int64_t bands, BandLayout layout,
                std::string_view schedule, BandSchedule emit);

}  // namespace hlorun::codegen::gpu
