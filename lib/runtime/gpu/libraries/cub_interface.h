// What hlorun calls in cub_sort.cu. CUB is a library of templates, so nvcc builds that file as a
// shared library, which the binary carries and opens when a GPU first sorts.
#pragma once

#include <cstddef>
#include <cstdint>

// Lines of up to this many keys are sorted by one block each, in its registers.
inline constexpr int64_t kLongestBlockSort = 2048;

// A stable sort of each line of unsigned keys, which takes a u32 along with each. The four arrays
// are distinct, and have at most INT32_MAX elements.
struct CubSort {
  int64_t lines, length;
  int key_bytes;  // 4 or 8
  int key_bits;   // all higher ones are zero
  const void* keys;
  const uint32_t* values;
  void* sorted_keys;
  uint32_t* sorted_values;
};

// Each returns null, or else what went wrong. They act on the context that is current.
extern "C" {
const char* HlorunCubStart();
const char* HlorunCubWorkspace(const CubSort* sort, size_t* bytes);
const char* HlorunCubSort(const CubSort* sort, void* workspace, size_t bytes, void* stream);
}
