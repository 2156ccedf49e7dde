// What hlorun does unless told otherwise: compiles the module, runs it, and prints, writes or
// compares the result.
#pragma once

#include "commands/lineup.h"

namespace hlorun {

struct RunOptions {
  bool hides_constants = false;
  std::string output, outfeed, record;  // files
  bool prints_literals = false;
  bool abridges = false;  // a large value that is printed
  // Gets all the runs if none has failed. The result is then not printed or written.
  std::function<void(Job&, const Inputs&, const std::vector<Recording>&)> take_runs;
};

void CompileAndRun(Job& job, Lineup& sides, const Request& request);

}  // namespace hlorun
