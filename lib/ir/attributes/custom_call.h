// The attributes of custom calls.
#pragma once

#include <string>

#include "ir/attributes/products.h"

namespace hlorun {

struct CustomCallAttrs {
  std::string target;
  ConvolutionAttrs convolution;  // of the cuDNN targets
  bool has_side_effect = false;
  static void Fields(auto& self, auto&& visit) {
    ConvolutionAttrs::Fields(self.convolution, visit);
    visit("custom_call_target", self.target, kRequired);
    visit("custom_call_has_side_effect", self.has_side_effect);
  }
  bool operator==(const CustomCallAttrs&) const = default;
};

}  // namespace hlorun
