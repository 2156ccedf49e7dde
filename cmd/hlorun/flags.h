#pragma once

#include <span>

#include "harness/suite/suite.h"
#include "request.h"

namespace hlorun {

struct Flags {
  std::vector<std::string> files;
  Request request;
  SuiteOptions suite;
  std::string report, junit;
  int64_t threads = ThreadCount();
  bool is_verbose = false;
  bool checks = false, updates_goldens = false, tests_itself = false, splits_files = false;
  bool ignores_schedules = false;  // that cases expect
  std::string answer;  // to --help, --version and the lists: print this and do nothing else
};

// The release, the commit and LLVM's version. cmake/version.cmake writes its definition.
const char* Version();

// Fails with status 2. `words` leaves out the program's name.
Flags ParseFlags(std::vector<std::string> words);

// What the flags in `line` make of `request`, for a test case that brings its own.
Request WithFlags(const Request& request, const std::string& line);

}  // namespace hlorun
