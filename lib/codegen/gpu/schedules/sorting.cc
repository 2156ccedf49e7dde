// Sorts with a thread for each element, and top-k with a block for each line.
#include "codegen/kernel/sorting.h"

#include <bit>

#include "codegen/gpu/schedules/schedules.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::gpu {
namespace {

// How many runs one pass merges. More means fewer passes, and more searching in each.
constexpr int64_t kRunsMerged = 4;

// How many of keys[first, first + length) come before `key`. That range is sorted, and at most
// `width` long.
Expr CountBefore(KernelBuilder& kernel, const Storage& keys, Expr first, Expr length, int64_t width,
                 Expr key, Expr ties_count) {
  const Expr none = kernel.pool().Index(0);
  return kernel.Fold(
      std::bit_width(static_cast<uint64_t>(width)), {none, none + width},
      [&](Expr, const Exprs& state) {
        const Expr more = state[0] + state[1], other = keys.Load(first + more - 1).value;
        const Expr is_before = (more <= length) & Select(ties_count, other <= key, other < key);
        return Exprs{Select(is_before, more, state[0]), FloorDiv(state[1], 2)};
      })[0];
}

}  // namespace

// Each pass is a kernel, in which every key finds its place in its merged run by binary searches.
bool AddParallelSort(Routine& routine, const Computation& fused) {
  Pool& pool = *routine.pool;
  SortedLines lines(pool, fused);
  const int64_t length = lines.length(), size = lines.count() * length;
  const Expr sample = lines.Key(pool.Index(0), pool.Index(0));
  if (!sample || length > INT32_MAX) return false;
  const Type key_type = IntegerType(BitWidth(sample->rep), false);
  const auto workspace = [&](Type type) {
    return lines.AddWorkspace(routine, Shape(type, {size}));
  };
  std::array keys = {workspace(key_type), workspace(key_type)},
             origins = {workspace(Type::kU32), workspace(Type::kU32)};
  const auto add_kernel = [&](const auto& body) {
    KernelBuilder kernel(pool);
    kernel.NameSchedule("rank-sort");
    const Expr task = kernel.Tasks(size);
    body(kernel, task, FloorDiv(task, length), Mod(task, length));
    routine.kernels.push_back(std::move(kernel).Finish(50.0 * static_cast<double>(size)));
  };

  add_kernel([&](KernelBuilder& kernel, Expr task, Expr line, Expr position) {
    keys[0].Store(kernel, task, {key_type, lines.Key(line, position)});
    origins[0].Store(kernel, task, {Type::kU32, Convert(position, Rep::kU32)});
  });
  for (int64_t width = 1; width < length; width *= kRunsMerged) {
    add_kernel([&](KernelBuilder& kernel, Expr task, Expr line, Expr position) {
      const Element key = keys[0].Load(task);
      const Expr merged = FloorDiv(position, width * kRunsMerged) * (width * kRunsMerged),
                 own = Mod(FloorDiv(position, width), kRunsMerged);
      const Expr rank =
          kernel.Fold(kRunsMerged - 1, {Mod(position, width)}, [&](Expr i, const Exprs& before) {
            const Expr run = Mod(own + i + 1, kRunsMerged), start = merged + run * width;
            return Exprs{before[0] + CountBefore(kernel, keys[0], line * length + start,
                                                 Min(-start + length, width), width, key.value,
                                                 run < own)};
          })[0];
      keys[1].Store(kernel, line * length + merged + rank, key);
      origins[1].Store(kernel, line * length + merged + rank, origins[0].Load(task));
    });
    std::swap(keys[0], keys[1]);
    std::swap(origins[0], origins[1]);
  }
  add_kernel([&](KernelBuilder& kernel, Expr task, Expr line, Expr position) {
    lines.StoreOutput(kernel, line, position,
                      lines.Input(line, Convert(origins[0].Load(task).value, Rep::kIndex)));
  });
  return true;
}

// Each round finds the best element that is worse than the last one found.
void AddTopK(Routine& routine, const Computation& fused) {
  constexpr int64_t kElementsPerThread = 16, kLargestBlock = 512;
  Pool& pool = *routine.pool;
  SortedLines lines(pool, fused);
  const TopKAttrs& attrs = fused.root->attrs<TopKAttrs>();
  const int64_t length = lines.length();
  const int64_t size =
      std::clamp(FloorPowerOfTwo(length / kElementsPerThread), kWarpSize, kLargestBlock);
  KernelBuilder kernel(pool);
  kernel.NameSchedule("top-k");
  const auto [line, thread] = kernel.Blocks(lines.count(), size);
  const Expr none = pool.Bits(Rep::kS32, -1);
  const auto input = [&](Expr position) {
    return lines.Input(line, Convert(position, Rep::kIndex))[0];
  };
  const auto beats = [&](Expr a, Expr b) {
    const CompareAttrs order{attrs.largest ? Direction::kGt : Direction::kLt, Ordering::kTotal};
    return Compare(order, input(a), input(b)) | (~Compare(order, input(b), input(a)) & (a < b));
  };
  const auto better = [&](const Exprs& a, const Exprs& b) {
    return Exprs{Select((b[0] < 0) | ((a[0] >= 0) & beats(a[0], b[0])), a[0], b[0])};
  };

  kernel.Fold(attrs.k, {none}, [&](Expr rank, const Exprs& last) {
    const Exprs own = kernel.Fold(CeilDiv(length, size), {none}, [&](Expr i, const Exprs& best) {
      const Expr position = Convert(i * size + thread, Rep::kS32);
      return better(best, {Select((position < length) & ((last[0] < 0) | beats(last[0], position)),
                                  position, none)});
    });
    const Exprs best = Team{kernel, thread, size}.Combine(own, better);
    kernel.If(Equal(thread, 0), [&] {
      lines.StoreOutput(kernel, line, rank, {input(best[0]), {Type::kS32, best[0]}});
    });
    return best;
  });
  routine.kernels.push_back(
      std::move(kernel).Finish(static_cast<double>(lines.count() * length * attrs.k)));
}

}  // namespace hlorun::codegen::gpu
