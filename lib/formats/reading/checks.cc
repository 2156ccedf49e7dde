#include "formats/reading/checks.h"

#include "ir/limits.h"

namespace hlorun {
namespace {

void RequireModest(std::initializer_list<int64_t> numbers, Location where) {
  for (const int64_t number : numbers) {
    if (number > kMaxElements || number < -kMaxElements)
      BadInput(where, "{} is too large for a window or for padding", number);
  }
}

}  // namespace

void RequireNewParameter(const Computation& computation, int64_t number, int64_t most,
                         Location where) {
  if (number < 0 || number > most)
    BadInput(where, "parameters are numbered from 0 without gaps, so {} cannot be one", number);
  const auto& known = computation.parameters();
  if (number < std::ssize(known) && known[number] != nullptr)
    BadInput(where, "parameter {} is already '{}'", number, known[number]->name);
}

void RequireEveryParameter(const Computation& computation) {
  const auto& parameters = computation.parameters();
  if (const auto gap = std::ranges::find(parameters, nullptr); gap != parameters.end()) {
    BadInput(parameters.back()->location, "'{}' has parameter {} but no parameter {}",
             computation.name, parameters.size() - 1, gap - parameters.begin());
  }
}

void RequireWithinLimits(const Window& window, Location where) {
  for (const WindowDim& dim : window)
    RequireModest(
        {dim.size, dim.stride, dim.pad_low, dim.pad_high, dim.base_dilation, dim.window_dilation},
        where);
}

void RequireWithinLimits(const std::vector<PadDim>& padding, Location where) {
  for (const PadDim& dim : padding) RequireModest({dim.low, dim.high, dim.interior}, where);
}

void RequireSpellable(const ConvolutionLabels& labels, Location where) {
  for (Dims dims : {labels.input, labels.filter, labels.output}) {
    if (dims.size() > kActivationLetters.size())
      BadInput(where, "a convolution has at most {} spatial dimensions",
               kActivationLetters.size() - 2);
    std::ranges::sort(dims);
    if (dims.front() < 0 || dims.back() >= kMaxRank ||
        std::ranges::adjacent_find(dims) != dims.end())
      BadInput(where, "a convolution's array cannot have the dimension numbers {}", ToString(dims));
  }
}

}  // namespace hlorun
