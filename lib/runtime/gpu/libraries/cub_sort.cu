#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#include "cub_interface.h"

namespace {

// The padding has the largest key and comes last, where a stable sort leaves it.
template <typename Key, int kThreads, int kEach>
__global__ void __launch_bounds__(kThreads) SortShortLines(CubSort sort) {
  using Sorter = cub::BlockRadixSort<Key, kThreads, kEach, uint32_t>;
  __shared__ typename Sorter::TempStorage storage;
  const int length = static_cast<int>(sort.length);
  const int64_t first = blockIdx.x * sort.length;
  Key keys[kEach];
  uint32_t values[kEach];
  cub::LoadDirectBlocked(threadIdx.x, static_cast<const Key*>(sort.keys) + first, keys, length,
                         ~Key{0});
  cub::LoadDirectBlocked(threadIdx.x, sort.values + first, values, length, 0U);
  Sorter(storage).SortBlockedToStriped(keys, values, 0, sort.key_bits);
  cub::StoreDirectStriped<kThreads>(threadIdx.x, static_cast<Key*>(sort.sorted_keys) + first, keys,
                                    length);
  cub::StoreDirectStriped<kThreads>(threadIdx.x, sort.sorted_values + first, values, length);
}

struct StartOfLine {
  __host__ __device__ int operator()(int line) const { return line * length; }
  int length;
};

// As CUB's own do, this only sets `bytes` if `workspace` is null.
template <typename Key>
cudaError_t Sort(const CubSort& sort, void* workspace, size_t& bytes, cudaStream_t stream) {
  // The segmented sort gives a line one block, which takes about as long over this many keys as the
  // whole GPU takes to start a sort.
  constexpr int64_t kKeysPerStart = 8192;
  const int lines = static_cast<int>(sort.lines), length = static_cast<int>(sort.length);
  if (length <= kLongestBlockSort) {
    if (workspace == nullptr) {
      bytes = 1;
      return cudaSuccess;
    }
    if (length <= 128) {
      SortShortLines<Key, 32, 4><<<lines, 32, 0, stream>>>(sort);
    } else if (length <= 512) {
      SortShortLines<Key, 64, 8><<<lines, 64, 0, stream>>>(sort);
    } else {
      static_assert(256 * 8 == kLongestBlockSort);
      SortShortLines<Key, 256, 8><<<lines, 256, 0, stream>>>(sort);
    }
    return cudaGetLastError();
  }

  const auto* keys = static_cast<const Key*>(sort.keys);
  auto* sorted_keys = static_cast<Key*>(sort.sorted_keys);
  if (lines > 1 && lines * kKeysPerStart > length) {
    const auto starts =
        thrust::make_transform_iterator(thrust::counting_iterator<int>(0), StartOfLine{length});
    return cub::DeviceSegmentedRadixSort::SortPairs(
        workspace, bytes, keys, sorted_keys, sort.values, sort.sorted_values, lines * length, lines,
        starts, starts + 1, 0, sort.key_bits, stream);
  }
  cudaError_t status = cudaSuccess;
  for (int first = 0; first < lines * length && status == cudaSuccess; first += length) {
    status = cub::DeviceRadixSort::SortPairs(workspace, bytes, keys + first, sorted_keys + first,
                                             sort.values + first, sort.sorted_values + first,
                                             length, 0, sort.key_bits, stream);
  }
  return status;
}

const char* Outcome(cudaError_t status) {
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const char* SortEither(const CubSort& sort, void* workspace, size_t& bytes, cudaStream_t stream) {
  return Outcome(
      (sort.key_bytes == 4 ? Sort<uint32_t> : Sort<uint64_t>)(sort, workspace, bytes, stream));
}

}  // namespace

// Fails if the driver is too old for this runtime, or has no code for the GPU.
const char* HlorunCubStart() {
  cudaFuncAttributes attributes;
  return Outcome(cudaFuncGetAttributes(&attributes, SortShortLines<uint32_t, 32, 4>));
}

const char* HlorunCubWorkspace(const CubSort* sort, size_t* bytes) {
  return SortEither(*sort, nullptr, *bytes, nullptr);
}

const char* HlorunCubSort(const CubSort* sort, void* workspace, size_t bytes, void* stream) {
  return SortEither(*sort, workspace, bytes, static_cast<cudaStream_t>(stream));
}
