#include "codegen/cpu/schedules/prefetch.h"

#include <absl/container/flat_hash_set.h>

#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::cpu {
namespace {

constexpr int64_t kLineBytes = 64;
constexpr int64_t kLargestCachedBytes = 256 << 10;
// More at once would stall the work that they should hide behind.
constexpr int64_t kMostLinesAtOnce = 8;

// The block is runs of adjacent lines, and a share is a piece of one run.
std::vector<Prefetch> LinesOf(Expr load, Axes axes, Expr share, int64_t shares) {
  const Expr array = load->operands[0], index = load->operands[1];
  const auto stride_along = [&](const Axis& axis) {
    return StrideAlong(index, axis.variable).value_or(0);
  };
  const auto along = std::ranges::find_if(
      axes, [&](const Axis& axis) { return stride_along(axis) == 1 || stride_along(axis) == 2; });
  if (along == axes.end()) return {};
  const Axis run = *along;
  axes.erase(along);
  std::erase_if(axes, [&](const Axis& axis) { return !DependsOn(index, axis.variable); });

  const int64_t line = kLineBytes / ByteWidth(load->rep), runs = Product(ExtentsOf(axes));
  const int64_t run_lines = CeilDiv(run.extent * stride_along(run), line);
  if (shares < runs) return {};
  const int64_t lines = CeilDiv(run_lines, shares / runs), pieces = CeilDiv(run_lines, lines);
  if (lines > kMostLinesAtOnce) return {};

  share = Min(share, runs * pieces - 1);
  const Expr first =
      Placed({}, axes, FloorDiv(share, pieces)).With(run.variable, Like(share, 0))(index) +
      Mod(share, pieces) * (lines * line);
  std::vector<Prefetch> prefetches;
  for (int64_t i = 0; i < lines; ++i) prefetches.push_back({array, first + i * line});
  return prefetches;
}

}  // namespace

std::vector<Prefetch> PrefetchesFor(Expr value, const Axes& axes, Expr share, int64_t shares) {
  std::vector<Prefetch> all;
  absl::flat_hash_set<Expr> arrays;  // two loads of one array are most likely neighbours
  for (const Expr x : NodesOf(Exprs{value})) {
    if (x->Is(Code::kLoad) &&
        x->operands[0]->element_count() * ByteWidth(x->rep) > kLargestCachedBytes &&
        arrays.insert(x->operands[0]).second) {
      all = Join(std::move(all), LinesOf(x, axes, share, shares));
    }
  }
  return all;
}

}  // namespace hlorun::codegen::cpu
