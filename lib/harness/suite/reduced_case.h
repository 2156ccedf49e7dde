#pragma once

#include <string>
#include <vector>

#include "ir/values/literal.h"

namespace hlorun {

// The files that --reduce writes. The case names what it was reduced from, so that a later run can
// tell its own earlier result from a module of the user's.
struct ReducedCase {
  std::string path;
  std::string source;  // the module, or the folder that was bisected

  std::string inputs_path() const;     // written if they are large
  std::string reference_path() const;  // written for a pair of modules
  std::string expected_path() const;   // written for a large golden
  bool IsThereAlready() const;
  void Write(const std::vector<std::string>& flags, const std::vector<Literal>& arguments,
             std::string_view module, const std::optional<Literal>& expected = {}) const;
};

}  // namespace hlorun
