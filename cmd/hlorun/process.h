// What hlorun asks of the process that it runs in.
#pragma once

#include <span>
#include <string>

namespace hlorun {

// Makes a crash an internal error with status 5, and a closed pipe or a file that may not grow an
// ordinary failure to write. An interrupt takes any half-written file with it. `words` is the whole
// command line.
void HandleSignals(std::span<char* const> words);

// A line with a shell command that repeats this run.
const std::string& RepeatingCommand();

}  // namespace hlorun
