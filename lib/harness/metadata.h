// Where in the user's program an instruction comes from.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>

#include "ir/module.h"

namespace hlorun {

// Its op_name, such as "jit(step)/encoder/dot_general", or empty.
std::string ScopeOf(const Instruction& x);

void DropMetadata(Module& module);

// Reads a module's stack-frame tables once, however many instructions it is asked about.
class Origins {
 public:
  // "model.py:12", or empty.
  std::string LineOf(const Instruction& x);
  // That, or else the op_name.
  std::string SourceOf(const Instruction& x);
  // The scope and the source line, as far as they are known.
  std::string Of(const Instruction& x);

 private:
  // What follows the number on each line, by the table's name and that number.
  using Tables =
      absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::string_view>;

  std::string_view Row(const Source* source, std::string_view table, std::string_view number);

  std::map<const Source*, Tables> tables_;
};

}  // namespace hlorun
