// CUB sorts by radix. Without it, and for short lines, each pass is a kernel in which every key
// finds its place in its merged run by binary searches.
#include "codegen/gpu/schedules/stable_sort.h"

#include <bit>

#include "codegen/kernel/index.h"

namespace hlorun::codegen::gpu {
namespace {

// How many runs one pass merges. More means fewer passes, and more searching in each.
constexpr int64_t kRunsMerged = 4;

// How many of keys[first, first + length) come before `key`. That range is sorted, and at most
// `width` long.
Expr CountBefore(KernelBuilder& kernel, Expr keys, Expr first, Expr length, int64_t width, Expr key,
                 Expr ties_count) {
  const Expr none = kernel.pool().Index(0);
  return kernel.Fold(std::bit_width(static_cast<uint64_t>(width)), {none, none + width},
                     [&](Expr, const Exprs& state) {
                       const Expr more = state[0] + state[1], other = Load(keys, first + more - 1);
                       const Expr is_before =
                           (more <= length) & Select(ties_count, other <= key, other < key);
                       return Exprs{Select(is_before, more, state[0]), FloorDiv(state[1], 2)};
                     })[0];
}

}  // namespace

bool IsForCub(Sorter sorter, const SortSize& size) {
  // Two passes of ours are less work than the padding of CUB's smallest block.
  constexpr int64_t kShortestForCub = kRunsMerged * kRunsMerged + 1;
  return sorter == Sorter::kCub && size.length >= kShortestForCub &&
         size.lines * size.length <= INT32_MAX;
}

SortedKeys AddStableSort(Routine& routine, Sorter sorter, const SortSize& sort_size,
                         absl::FunctionRef<Expr(Expr line, Expr position)> key,
                         const std::optional<Cargo>& cargo) {
  const auto [lines, length, key_bits] = sort_size;
  const int64_t size = lines * length;
  const Rep rep = key_bits > 32 ? Rep::kU64 : Rep::kU32;
  const auto workspaces = [&](Expr values) {
    return SortedKeys{routine.AddWorkspace(rep, size),
                      values ? values : routine.AddWorkspace(Rep::kU32, size)};
  };
  SortedKeys from = workspaces(cargo ? cargo->from : Expr()),
             to = workspaces(cargo ? cargo->to : Expr());
  const auto add_kernel = [&](std::string_view schedule, const auto& body) {
    AddKernel(routine, schedule, 50.0 * static_cast<double>(size), [&](KernelBuilder& kernel) {
      const Expr task = kernel.Tasks(size);
      body(kernel, task, FloorDiv(task, length), Mod(task, length));
    });
  };
  add_kernel("sort-keys", [&](KernelBuilder& kernel, Expr task, Expr line, Expr position) {
    kernel.Store(from.keys, task, Convert(key(line, position), rep));
    if (cargo && cargo->from) return;
    kernel.Store(from.values, task,
                 cargo ? cargo->value(line, position) : Convert(position, Rep::kU32));
  });
  if (IsForCub(sorter, sort_size)) {
    routine.kernels.push_back(
        {.sort = {{{from.keys, from.values, to.keys, to.values}, lines, length, key_bits}},
         .schedules = {"cub"}});
    return to;
  }
  for (int64_t width = 1; width < length; width *= kRunsMerged) {
    add_kernel("rank-sort", [&](KernelBuilder& kernel, Expr task, Expr line, Expr position) {
      const Expr own_key = Load(from.keys, task);
      const Expr merged = FloorDiv(position, width * kRunsMerged) * (width * kRunsMerged),
                 own = Mod(FloorDiv(position, width), kRunsMerged);
      const Expr rank =
          kernel.Fold(kRunsMerged - 1, {Mod(position, width)}, [&](Expr i, const Exprs& before) {
            const Expr run = Mod(own + i + 1, kRunsMerged), start = merged + run * width;
            return Exprs{before[0] + CountBefore(kernel, from.keys, line * length + start,
                                                 Min(-start + length, width), width, own_key,
                                                 run < own)};
          })[0];
      kernel.Store(to.keys, line * length + merged + rank, own_key);
      kernel.Store(to.values, line * length + merged + rank, Load(from.values, task));
    });
    std::swap(from, to);
  }
  return from;
}

}  // namespace hlorun::codegen::gpu
