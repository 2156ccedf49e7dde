#pragma once

#include <span>

#include "harness/suite/golden_suite.h"

namespace hlorun {

struct Flags {
  std::vector<std::string> files;
  JobOptions job;
  SuiteOptions suite;
  std::string report, junit;
  int64_t threads = 0;  // 0 for the default
  bool is_verbose = false;
  bool checks = false, splits_files = false;
  std::string answer;  // to --help, --version and the lists: print this and do nothing else
};

// The release, the commit and LLVM's version. cmake/version.cmake writes its definition.
const char* Version();

// Fails with status 2. `words` leaves out the program's name.
Flags ParseFlags(std::vector<std::string> words);

// For a command that has turned out to name several modules. Fails with status 2.
void RequireNoFileOfOneModule(const JobOptions& job);

// What the flags in `line` make of `options`, for a test case that brings its own.
JobOptions WithFlags(const JobOptions& options, const std::string& line);

}  // namespace hlorun
