#pragma once

#include "runtime/program.h"

namespace hlorun {

struct PageContents {
  std::string title, messages;
  const Program* program;
  std::vector<std::vector<KernelRun>> profile;          // of each execution
  std::optional<std::pair<Literal, Literal>> mismatch;  // actual and expected
};

// One HTML file with no script, which needs nothing else.
std::string PageOf(const PageContents& contents);

}  // namespace hlorun
