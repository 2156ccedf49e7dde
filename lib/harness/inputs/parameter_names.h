// Which parameter a name from the user, or from a file of arrays, stands for.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "ir/module.h"

namespace hlorun {

// JAX calls `params['h.0.w']` `params__h_0_w__.1`, and a checkpoint may call it `model.h.0.w`. So
// names are compared word by word, and failing that by their last words.
class ParameterNames {
 public:
  explicit ParameterNames(const Module& module);

  // All that fit equally well.
  std::span<const int64_t> Matching(const std::string& name) const;
  // These two fail with status 2 unless there is just one.
  // For what a user typed, in which a number is a parameter's.
  int64_t OfNameOrNumber(const std::string& name) const;
  // For an array of a file, whose name "1" may be of `ws[1]` as well as of parameter 1.
  int64_t OfArray(const std::string& name, std::string_view file) const;
  // For a user whose names fit none: what they are, or how to get some.
  std::string Advice() const;

 private:
  using Index = absl::flat_hash_map<std::string, Dims>;

  const std::string& NameOf(int64_t number) const { return parameters_[number]->name; }
  int64_t OfName(const std::string& name) const;

  const std::vector<Instruction*>& parameters_;
  // From the closest kind of match to the loosest. A path lacks the first word, which is the name
  // of the function's argument and which no file knows.
  Index by_name_, by_stem_, by_words_, by_path_, by_last_words_;
  Index by_words_of_name_;  // which in an export is the path, such as args[0]['w']
};

}  // namespace hlorun
