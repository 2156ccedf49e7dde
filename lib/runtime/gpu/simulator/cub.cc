// The sorts of cub_sort.cu, with all that it requires of its caller checked.
#include <algorithm>
#include <numeric>

#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

// About what CUB asks for: a second copy of the arrays.
size_t WorkspaceBytes(const CubSort& sort) {
  return sort.length <= kLongestBlockSort ? 1 : sort.lines * sort.length * (sort.key_bytes + 4);
}

template <typename Key>
CUresult SortLines(const CubSort& sort) {
  const auto* keys = static_cast<const Key*>(sort.keys);
  std::vector<int64_t> order(sort.lines * sort.length);
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::any_of(order, [&](int64_t i) { return keys[i] >> (sort.key_bits - 1) > 1; }))
    return Refuse(CUDA_ERROR_INVALID_VALUE, "a key has more bits than are sorted");
  for (auto line = order.begin(); line != order.end(); line += sort.length)
    std::stable_sort(line, line + sort.length,
                     [&](int64_t a, int64_t b) { return keys[a] < keys[b]; });
  for (size_t i = 0; i < order.size(); ++i) {
    static_cast<Key*>(sort.sorted_keys)[i] = keys[order[i]];
    sort.sorted_values[i] = sort.values[order[i]];
  }
  return CUDA_SUCCESS;
}

const char* Sort(const CubSort* sort, void* workspace, size_t bytes, void* stream) {
  const int64_t size = sort->lines * sort->length;
  if (size > INT32_MAX || (sort->key_bytes != 4 && sort->key_bytes != 8) || sort->key_bits < 1 ||
      sort->key_bits > 8 * sort->key_bytes)
    return "the sizes are out of range";
  if (!IsAllocated(sort->keys, size * sort->key_bytes) ||
      !IsAllocated(sort->sorted_keys, size * sort->key_bytes) ||
      !IsAllocated(sort->values, size * 4) || !IsAllocated(sort->sorted_values, size * 4))
    return "an array is not all in device memory";
  if (sort->keys == sort->sorted_keys || sort->values == sort->sorted_values)
    return "it does not sort in place";
  if (bytes < WorkspaceBytes(*sort) || !IsAllocated(workspace, static_cast<int64_t>(bytes)))
    return "the workspace is too small";
  const CUresult result = Submit(static_cast<CUstream>(stream), [sort = *sort] {
    return sort.key_bytes == 4 ? SortLines<uint32_t>(sort) : SortLines<uint64_t>(sort);
  });
  return result == CUDA_SUCCESS ? nullptr : LastReason().c_str();
}

}  // namespace

CubApi Cub() {
  return {.HlorunCubStart = []() -> const char* {
            return LibrariesStart() ? nullptr : "the driver is too old";
          },
          .HlorunCubWorkspace = [](const CubSort* sort, size_t* bytes) -> const char* {
            *bytes = WorkspaceBytes(*sort);
            return nullptr;
          },
          .HlorunCubSort = Sort};
}

}  // namespace hlorun::simulator
