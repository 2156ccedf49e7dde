// NumPy's .npy format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/values/literal.h"
#include "support/error.h"
#include "support/input_file.h"

namespace hlorun {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// NumPy stores the types that it lacks as raw bytes: those are read as `expected`, if its width
// agrees. `name` is for messages. If `file` lies in `home`, a large array stays there.
Literal ReadNpy(std::string_view name, std::string_view file, Type expected,
                const InputFile* home = nullptr);

// An array as a file.
class Npy {
 public:
  explicit Npy(const Literal& array);

  std::vector<std::string_view> pieces() const {
    return {
        header_,
        {reinterpret_cast<const char*>(data_.data()), static_cast<size_t>(data_.shape().bytes())}};
  }

 private:
  std::string header_;
  Literal data_;
};

}  // namespace hlorun
