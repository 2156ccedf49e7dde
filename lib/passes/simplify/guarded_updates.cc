#include "passes/simplify/guarded_updates.h"

namespace hlorun {
namespace {

using Value = Instruction*;

// Of the dimensions that `mask` varies along, those of the scatter's indices that follow them.
std::optional<Dims> MaskedIndexDims(const Instruction& scatter, const Instruction& mask) {
  const IndexedDims& dims = scatter.attrs<ScatterAttrs>().dims;
  if (!mask.Is(Op::kBroadcast) || dims.start_index_map.empty()) return std::nullopt;
  Dims found;
  for (const int64_t d : mask.dimensions()) {
    if (!Contains(dims.operand_batching_dims, d)) return std::nullopt;
    found.push_back(dims.indices_batching_dims[PositionOf(dims.operand_batching_dims, d)]);
  }
  return found;
}

// `array`, the array that it is an update of, and so on.
Operands History(Value array, const Instruction& mask) {
  constexpr size_t kMostUpdates = 16;
  Operands history = {array};
  while (
      history.size() <= kMostUpdates && array->shape.is_array() &&
      std::ranges::none_of(array->operands, [](Value x) { return x->shape.bounded_dims != 0; }) &&
      !array->MixesPrecision() &&
      (array->Is(Op::kDynamicUpdateSlice) ||
       (array->Is(Op::kScatter) && MaskedIndexDims(*array, mask)))) {
    history.push_back(array = array->operand(0));
  }
  return history;
}

// Repeats `update` on `array`, but only where `mask` is `side`.
Value UpdateWhere(Builder& b, Value array, const Instruction& update, Value mask, bool side) {
  const auto choose = [&](Value condition, Value wanted, Value otherwise) {
    return side ? b.Select(condition, wanted, otherwise) : b.Select(condition, otherwise, wanted);
  };
  Operands operands = update.operands;
  operands[0] = array;
  if (update.Is(Op::kScatter)) {
    // A scatter skips an index that is out of range.
    Value indices = IsSigned(operands[1]->type()) && BitWidth(operands[1]->type()) > 1
                        ? operands[1]
                        : b.Convert(operands[1], Type::kS64);
    operands[1] =
        choose(b.Broadcast(mask->operand(0), indices->dims(), *MaskedIndexDims(update, *mask)),
               indices, b.Like(indices, -1));
  } else {
    const auto under_update = [&](Value whole) {
      Operands sliced = operands;
      sliced.erase(sliced.begin());
      sliced[0] = whole;
      return b.Make(Op::kDynamicSlice, sliced, DynamicSliceAttrs{operands[1]->dims()});
    };
    Value condition = under_update(mask);
    if (mask->Is(Op::kBroadcast) && mask->operand(0)->rank() == 0) condition = mask->operand(0);
    operands[1] = choose(condition, operands[1], under_update(array));
  }
  return b.Clone(update, operands);
}

}  // namespace

Instruction* SinkSelectIntoUpdates(Builder& b, const Instruction& select) {
  if (!select.operand(1)->Has(kUpdatesInPlace) && !select.operand(2)->Has(kUpdatesInPlace))
    return nullptr;
  Value mask = b.Broadcast(select.operand(0), select.dims(), Sequence(select.operand(0)->rank()));
  const std::array histories = {History(select.operand(1), *mask),
                                History(select.operand(2), *mask)};
  const auto common = std::ranges::find_first_of(histories[0], histories[1]);
  if (common == histories[0].end()) return nullptr;
  Value array = *common;
  for (const bool side : {true, false}) {
    const Operands& history = histories[side ? 0 : 1];
    for (auto update = std::ranges::find(history, *common); update != history.begin();)
      array = UpdateWhere(b, array, **--update, mask, side);
  }
  return array;
}

}  // namespace hlorun
