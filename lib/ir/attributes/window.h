// The windows of convolutions and windowed reductions.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "ir/values/dims.h"

namespace hlorun {

struct WindowDim {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t pad_low = 0;
  int64_t pad_high = 0;
  int64_t base_dilation = 1;    // lhs_dilate
  int64_t window_dilation = 1;  // rhs_dilate
  int64_t reversed = 0;

  int64_t dilated_size() const { return size == 0 ? 0 : (size - 1) * window_dilation + 1; }
  int64_t PaddedSize(int64_t input_size) const {
    return pad_low + (input_size == 0 ? 0 : (input_size - 1) * base_dilation + 1) + pad_high;
  }
  int64_t OutputSize(int64_t input_size) const {
    const int64_t slack = PaddedSize(input_size) - dilated_size();
    return slack < 0 ? 0 : slack / stride + 1;
  }
  bool operator==(const WindowDim&) const = default;
};
using Window = std::vector<WindowDim>;

inline Dims WindowSizes(const Window& window) {
  Dims sizes;
  for (const WindowDim& dim : window) sizes.push_back(dim.size);
  return sizes;
}

// As HLO text names them.
struct WindowField {
  std::string_view name;
  int64_t WindowDim::* first;
  int64_t WindowDim::* second = nullptr;
};
inline constexpr auto kWindowFields = std::to_array<WindowField>({
    {"size", &WindowDim::size},
    {"stride", &WindowDim::stride},
    {"pad", &WindowDim::pad_low, &WindowDim::pad_high},
    {"lhs_dilate", &WindowDim::base_dilation},
    {"rhs_dilate", &WindowDim::window_dilation},
    {"rhs_reversal", &WindowDim::reversed},
});

}  // namespace hlorun
