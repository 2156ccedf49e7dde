#pragma once

#include "codegen/executable.h"

namespace hlorun {

struct PageContents {
  std::string title, messages;
  const Module* module;  // as it ran
  std::vector<KernelRun> profile;
  std::vector<BufferLife> buffers;
  std::optional<std::pair<Literal, Literal>> mismatch;  // actual and expected
};

// One HTML file with no script, which needs nothing else.
std::string PageOf(const PageContents& contents);

}  // namespace hlorun
