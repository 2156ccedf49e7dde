#include "codegen/cpu/schedules/interleaving.h"

#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

// Channels that only change places are one load and one shuffle.
Expr Permuted(std::span<const Write> channels) {
  const Expr first = channels[0].value;
  const int64_t count = std::ssize(channels), lanes = channels[0].index->lanes;
  if (!first->Is(Code::kLoad) || first->has_moment() || LaneStride(first->operands[1]) != count)
    return {};
  Dims offsets;
  for (const Write& channel : channels) {
    const Expr load = channel.value;
    if (!load->Is(Code::kLoad) || load->has_moment() || load->operands[0] != first->operands[0])
      return {};
    const Expr offset = load->operands[1] - first->operands[1];
    if (!offset->Is(Code::kConstant)) return {};
    offsets.push_back(offset->bits());
  }
  const auto [lowest, highest] = std::ranges::minmax(offsets);
  if (highest - lowest >= count) return {};
  Dims picks;
  for (int64_t i = 0; i < count * lanes; ++i)
    picks.push_back(i - i % count + offsets[i % count] - lowest);
  Pool& pool = *first->pool;
  const Expr start = first->operands[1] - pool.Lane(lanes) * count + lowest;
  return Shuffle({Load(first->operands[0], start + pool.Lane(CeilPowerOfTwo(count * lanes)))},
                 picks);
}

Expr Zipped(std::span<const Write> channels) {
  const int64_t count = std::ssize(channels), lanes = channels[0].index->lanes;
  const auto vector = [&](int64_t c) {
    return Spread(channels[std::min(c, count - 1)].value, lanes);
  };
  const auto pair = [&](int64_t c) {
    return Shuffle({vector(c), vector(c + 1)}, Sequence(2 * lanes));
  };
  Dims picks;
  for (int64_t i = 0; i < count * lanes; ++i) picks.push_back(i % count * lanes + i / count);
  return Shuffle(count == 2 ? Exprs{vector(0), vector(1)} : Exprs{pair(0), pair(2)}, picks);
}

}  // namespace

int64_t ChannelCount(std::span<const Write> writes) {
  const int64_t stride = LaneStride(writes[0].index).value_or(0);
  if (writes[0].index->lanes == 1 || stride < 2 ||
      stride > std::min(kLargestShuffledStride, std::ssize(writes)))
    return 1;
  for (int64_t c = 1; c < stride; ++c) {
    if (writes[c].array != writes[0].array || writes[c].index != writes[0].index + c) return 1;
  }
  return stride;
}

std::vector<Write> Interleaved(const std::vector<Write>& writes) {
  std::vector<Write> joined;
  for (std::span<const Write> rest = writes; !rest.empty();) {
    const int64_t count = ChannelCount(rest);
    Write& write = joined.emplace_back(rest[0]);
    if (count > 1) {
      Pool& pool = *write.index->pool;
      const int64_t lanes = write.index->lanes;
      write.index = write.index - pool.Lane(lanes) * count + pool.Lane(count * lanes);
      const Expr permuted = Permuted(rest.first(count));
      write.value = permuted ? permuted : Zipped(rest.first(count));
    }
    rest = rest.subspan(count);
  }
  // One statement stores the same number of lanes of each.
  const auto is_alike = [&](const Write& write) {
    return write.index->lanes == joined[0].index->lanes;
  };
  return std::ranges::all_of(joined, is_alike) ? joined : writes;
}

std::optional<Formula> WithChannelsUnrolled(const Formula& map) {
  const auto channel = std::ranges::find_if(map.axes, [&](const Axis& axis) {
    return std::ranges::all_of(map.writes, [&](const Write& write) {
      return StrideAlong(write.index, axis.variable) == 1;
    });
  });
  if (map.axes.size() < 2 || channel == map.axes.end() ||
      channel->extent > std::min(kLargestShuffledStride, CopiesAllowed(map.Outputs())))
    return std::nullopt;
  Formula unrolled = map;
  unrolled.axes.erase(unrolled.axes.begin() + (channel - map.axes.begin()));
  unrolled.writes.clear();
  for (const Write& write : map.writes) {
    for (int64_t c = 0; c < channel->extent; ++c)
      unrolled.writes.push_back(
          WritesAt({write}, Substitution().With(channel->variable, map.pool->Index(c)))[0]);
  }
  return unrolled;
}

std::optional<Formula> JoinedAsChannels(const std::vector<Formula>& pieces) {
  Formula joined = pieces[0];
  if (pieces.size() < 2 || std::ssize(pieces) > kLargestShuffledStride || joined.axes.empty() ||
      joined.writes.size() != 1)
    return std::nullopt;
  for (const Formula& piece : pieces | std::views::drop(1)) {
    if (ExtentsOf(piece.axes) != ExtentsOf(joined.axes)) return std::nullopt;
    const Write write =
        piece.WritesAt(Substitution().With(VariablesOf(piece.axes), VariablesOf(joined.axes)))[0];
    if (write.index != joined.writes.back().index + 1) return std::nullopt;
    joined.writes.push_back(write);
  }
  return joined;
}

}  // namespace hlorun::codegen::cpu
