#include "codegen/buffers/donation.h"

#include <deque>
#include <map>

#include "ir/values/leaf_index.h"

namespace hlorun::codegen {
namespace {

// The number of the array at this path through the tuples.
std::optional<size_t> LeafAt(const Shape* shape, const Dims& path, LeafIndex& index) {
  size_t leaf = 0;
  for (const int64_t element : path) {
    if (element < 0 || element >= std::ssize(shape->elements)) return std::nullopt;
    leaf += index.FirstLeafOf(*shape, element);
    shape = &shape->elements[element];
  }
  return shape->is_array() && shape->size() > 0 ? std::optional(leaf) : std::nullopt;
}

}  // namespace

std::vector<std::optional<size_t>> DonatedArguments(const Module& module) {
  const Shape& result = module.entry->root->shape;
  const Shape parameters = Shape::Tuple(module.entry->ParameterShapes());
  const std::vector<const Shape*> inputs = parameters.Leaves(), outputs = result.Leaves();
  std::vector<std::optional<size_t>> donated(outputs.size());
  std::vector<bool> is_taken(inputs.size());
  LeafIndex index;
  const auto input_of = [&](const auto& part) {
    const auto leaf = LeafAt(&parameters, Join(Dims{part.input}, part.input_index), index);
    return leaf && !is_taken[*leaf] ? leaf : std::nullopt;
  };
  for (const Alias& alias : module.config.aliases) {
    const std::optional<size_t> input = input_of(alias),
                                output = LeafAt(&result, alias.output_index, index);
    if (!input || !output || donated[*output] ||
        inputs[*input]->bytes() != outputs[*output]->bytes())
      continue;
    donated[*output] = input;
    is_taken[*input] = true;
  }

  std::map<std::string, std::deque<size_t>> donors;  // by shape
  for (const Donor& donor : module.config.donors) {
    if (const std::optional<size_t> input = input_of(donor)) {
      donors[ToString(*inputs[*input])].push_back(*input);
      is_taken[*input] = true;
    }
  }
  for (size_t output = 0; output < outputs.size() && !donors.empty(); ++output) {
    std::deque<size_t>& alike = donors[ToString(*outputs[output])];
    if (donated[output] || alike.empty()) continue;
    donated[output] = alike.front();
    alike.pop_front();
  }
  return donated;
}

}  // namespace hlorun::codegen
