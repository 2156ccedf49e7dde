#pragma once

#include <span>
#include <string>

#include "runtime/program.h"

namespace hlorun {

// Roughly, how many arithmetic operations the instruction itself takes.
double OperationsOf(const Instruction& x);

// Each kernel's median time, share, GFLOP/s and GB/s, longest first, with what it is made of.
// Totals by scope and by source line follow. A loop's own time is that of its copies and of the
// small kernels that are inlined in it.
std::string ProfileTable(std::span<const std::vector<KernelRun>> executions);

// Chrome's trace format, which Perfetto opens.
std::string TraceOf(std::span<const KernelRun> runs);

}  // namespace hlorun
