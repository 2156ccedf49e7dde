#pragma once

#include "ir/module.h"

namespace hlorun {

struct DumpOptions {
  std::string folder;  // none if it is empty
  int64_t part = 0;    // which of its file's modules this is
};

// Writes a module as it was given, and after each pass and step of lowering, as NAME.NN.PASS.hlo.
// That replaces an earlier dump of the same module. Another module of that name gets NAME-2, and so
// on.
class PassDump {
 public:
  PassDump(const DumpOptions& options, const Module& given);

  void Add(std::string_view pass, const Module& module);

 private:
  std::string stem_;  // with the folder
  int64_t count_ = 0;
};

}  // namespace hlorun
