// A convolution and its two gradients are the same sum of products of an input, a filter and an
// output element, so one walk over those triples serves all three.
#include "interpreter/arrays.h"
#include "interpreter/ops.h"

namespace hlorun::interpreter {
namespace {

// The arrays are rearranged so that features are innermost: input [batch, spatial, feature],
// filter [spatial, input feature, output feature] and output [batch, spatial, feature].
Dims ActivationOrder(const Dims& labels) {
  return Join(Dims{labels[0]}, Dims(labels.begin() + 2, labels.end()), Dims{labels[1]});
}
Dims FilterOrder(const Dims& labels) {
  return Join(Dims(labels.begin() + 2, labels.end()), Dims{labels[1], labels[0]});
}

// The input's spatial position under one tap of one output's window, or -1 in padding or a hole.
int64_t InputPixel(const Window& window, const Dims& sizes, const Dims& output, const Dims& tap) {
  int64_t pixel = 0;
  for (size_t d = 0; d < window.size(); ++d) {
    const WindowDim& dim = window[d];
    const int64_t step = dim.reversed != 0 ? dim.size - 1 - tap[d] : tap[d];
    const int64_t dilated = output[d] * dim.stride + step * dim.window_dilation - dim.pad_low;
    const int64_t index = dilated / dim.base_dilation;
    if (dilated < 0 || index * dim.base_dilation != dilated || index >= sizes[d]) return -1;
    pixel = pixel * sizes[d] + index;
  }
  return pixel;
}

constexpr int64_t kFeaturesAtOnce = 8, kPlacesAtOnce = 16;

// Adds that many rows of the filter, each times its input, in order.
template <typename Number>
void AddProducts(const Number* inputs, const Number* rows, int64_t row_stride,
                 Number* __restrict sums, int64_t count) {
  for (int64_t o = 0; o < count; ++o) {
    Number sum = sums[o];
    for (int64_t c = 0; c < kFeaturesAtOnce; ++c) sum += inputs[c] * rows[c * row_stride + o];
    sums[o] = sum;
  }
}

template <typename Number>
void Accumulate(const ConvolutionAttrs& attrs, ConvolutionArray wanted,
                const std::array<Dims, 3>& dims, std::array<std::vector<Number>, 3>& arrays) {
  const Dims input_sizes(dims[0].begin() + 1, dims[0].end() - 1);
  const Dims output_sizes(dims[2].begin() + 1, dims[2].end() - 1);
  const Dims tap_sizes = WindowSizes(attrs.window);
  const int64_t batch = dims[2][0], input_pixels = Product(input_sizes),
                output_pixels = Product(output_sizes);
  const int64_t features = dims[0].back(), outputs = dims[2].back();
  const int64_t groups = attrs.feature_groups * attrs.batch_groups;
  const int64_t group_inputs = features / attrs.feature_groups, group_outputs = outputs / groups;

  // For one tap of the window at one place, a few input features of each group from `first` on.
  const auto add_features = [&](int64_t place, int64_t pixel, int64_t tap, int64_t first) {
    const int64_t count = std::min<int64_t>(kFeaturesAtOnce, group_inputs - first);
    for (int64_t group = 0; group < groups; ++group) {
      const int64_t image = place / output_pixels + (attrs.batch_groups > 1 ? group * batch : 0);
      const int64_t feature = first + (attrs.feature_groups > 1 ? group * group_inputs : 0);
      std::array<Number, kFeaturesAtOnce> padding{};
      Number* x = pixel < 0 ? padding.data()
                            : &arrays[0][(image * input_pixels + pixel) * features + feature];
      Number* w = arrays[1].data() + (tap * group_inputs + first) * outputs + group * group_outputs;
      Number* y = arrays[2].data() + place * outputs + group * group_outputs;
      if (wanted == ConvolutionArray::kOutput && count == kFeaturesAtOnce) {
        AddProducts<Number>(x, w, outputs, y, group_outputs);
        continue;
      }
      for (int64_t c = 0; c < count; ++c, w += outputs) {
        const Number factor = x[c];
        if (wanted == ConvolutionArray::kOutput) {
          for (int64_t o = 0; o < group_outputs; ++o) y[o] += factor * w[o];
        } else if (wanted == ConvolutionArray::kFilter) {
          for (int64_t o = 0; o < group_outputs; ++o) w[o] += factor * y[o];
        } else {
          x[c] = std::inner_product(y, y + group_outputs, w, x[c]);
        }
      }
    }
  };
  // A few places share each part of the filter while it is in the cache.
  const auto for_outputs = [&](int64_t begin, int64_t end) {
    for (int64_t start = begin; start < end; start += kPlacesAtOnce) {
      Dims pixels(std::min(kPlacesAtOnce, end - start));
      ForEachIndex(tap_sizes, [&](const Dims& tap, int64_t tap_number) {
        for (int64_t place = start; int64_t& pixel : pixels)
          pixel = InputPixel(attrs.window, input_sizes,
                             Unflatten(place++ % output_pixels, output_sizes), tap);
        for (int64_t first = 0; first < group_inputs; first += kFeaturesAtOnce) {
          for (int64_t place = start; const int64_t pixel : pixels)
            add_features(place++, pixel, tap_number, first);
        }
      });
    }
  };
  // Only the output's elements each belong to one place.
  if (wanted != ConvolutionArray::kOutput) return for_outputs(0, batch * output_pixels);
  ParallelFor(CeilDiv(batch * output_pixels, kPlacesAtOnce), 2 * std::ssize(arrays[1]),
              [&](int64_t begin, int64_t end) {
                for_outputs(begin * kPlacesAtOnce,
                            std::min(end * kPlacesAtOnce, batch * output_pixels));
              });
}

}  // namespace

Literal Convolve(const ConvolutionAttrs& attrs, ConvolutionArray wanted, const Literal& first,
                 const Literal& second, const Shape& result) {
  const std::array orders = {ActivationOrder(attrs.labels.input), FilterOrder(attrs.labels.filter),
                             ActivationOrder(attrs.labels.output)};
  const auto unknown = static_cast<size_t>(wanted);
  return WithNumberType(result.type, [&]<typename Number>(Number) {
    std::array<Dims, 3> dims;
    std::array<std::vector<Number>, 3> arrays;
    for (size_t i = 0; i < arrays.size(); ++i) {
      const Literal& given = i == (unknown == 0 ? 1 : 0) ? first : second;
      dims[i] = Pick(i == unknown ? result.dims : given.dims(), orders[i]);
      arrays[i] = i == unknown
                      ? std::vector<Number>(result.size())
                      : ToNumbers<Number>(Converted(Transposed(given, orders[i]),
                                                    FactorType(given.type(), result.type)));
    }
    if (!arrays[1].empty()) Accumulate(attrs, wanted, dims, arrays);
    return Transposed(FromNumbers(Shape(result.type, dims[unknown]), arrays[unknown]),
                      InversePermutation(orders[unknown]));
  });
}

}  // namespace hlorun::interpreter
