#include "runtime/gpu/simulator/convolution.h"

#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

Dims Spatial(const Tensor& tensor) { return {tensor.sizes.begin() + 2, tensor.sizes.end()}; }

// For each output pixel and tap, the input pixel, or -1 in the padding.
std::vector<int64_t> SourcePixels(const Geometry& geometry, const Dims& input, const Dims& taps,
                                  const Dims& output) {
  std::vector<int64_t> pixels;
  const Dims sizes = Join(output, taps);
  Dims at(sizes.size());
  do {
    int64_t pixel = 0;
    for (size_t d = 0; d < input.size() && pixel >= 0; ++d) {
      const int64_t tap =
          geometry.flips_filter ? taps[d] - 1 - at[output.size() + d] : at[output.size() + d];
      const int64_t place =
          at[d] * geometry.strides[d] + tap * geometry.dilations[d] - geometry.padding[d];
      pixel = place < 0 || place >= input[d] ? -1 : pixel * input[d] + place;
    }
    pixels.push_back(pixel);
  } while (NextIndex(at, sizes));
  return pixels;
}

// Four sums, since one would wait for each addition in turn.
double InnerProduct(const double* a, const double* b, int64_t count) {
  std::array<double, 4> sums{};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int64_t j = 0; j < 4; ++j) sums[j] += a[i + j] * b[i + j];
  }
  return std::inner_product(a + i, a + count, b + i, sums[0] + sums[1] + sums[2] + sums[3]);
}

}  // namespace

void Convolve(const Geometry& geometry, Tensor& x, Tensor& w, Tensor& y, const Tensor& wanted) {
  const std::vector<int64_t> sources = SourcePixels(geometry, Spatial(x), Spatial(w), Spatial(y));
  const int64_t images = x.sizes[0], input_pixels = Product(Spatial(x)), taps = Product(Spatial(w)),
                pixels = Product(Spatial(y));
  const int64_t features = x.sizes[1], outputs = y.sizes[1], group_features = w.sizes[1],
                group_outputs = outputs / (features / group_features);

  const auto visit = [&](int64_t image, int64_t pixel, int64_t output) {
    double& out = y.values[(image * pixels + pixel) * outputs + output];
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t source = sources[pixel * taps + tap];
      if (source < 0) continue;
      double* in = &x.values[(image * input_pixels + source) * features +
                             output / group_outputs * group_features];
      double* weights = &w.values[(output * taps + tap) * group_features];
      if (&wanted == &y) {
        out += InnerProduct(in, weights, group_features);
      } else {
        const auto [sums, factors] =
            &wanted == &x ? std::pair(in, weights) : std::pair(weights, in);
        for (int64_t c = 0; c < group_features; ++c) sums[c] += out * factors[c];
      }
    }
  };
  // Threads take images for the input's gradient, and otherwise output features, so none share a
  // sum.
  const bool is_by_image = &wanted == &x;
  CurrentMachine().threads.Run(is_by_image ? images : outputs, [&](int64_t first, int64_t end,
                                                                   int64_t) {
    for (int64_t image = is_by_image ? first : 0; image < (is_by_image ? end : images); ++image) {
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        for (int64_t output = is_by_image ? 0 : first; output < (is_by_image ? outputs : end);
             ++output)
          visit(image, pixel, output);
      }
    }
  });
}

}  // namespace hlorun::simulator
