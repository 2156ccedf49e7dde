#include "runtime/gpu/simulator/shared_memory.h"

#include <algorithm>
#include <bit>

namespace hlorun::simulator {
namespace {

constexpr int64_t kRowBytes = 16;
constexpr std::byte kPoison{0xff};

}  // namespace

SharedMemory::SharedMemory(int64_t bytes, int64_t threads)
    : bytes_(bytes), is_in_flight_(bytes / kRowBytes), copies_(threads) {}

void SharedMemory::Poison() { std::ranges::fill(bytes_, kPoison); }

const char* SharedMemory::StartCopy(int64_t thread, std::byte* to, const std::byte* from) {
  if (const char* fault = CheckRow(to)) return fault;
  if (std::bit_cast<int64_t>(from) % kRowBytes != 0)
    return "the source of a cp.async is not aligned to 16 bytes";
  const int64_t row = (to - data()) / kRowBytes;
  std::fill_n(to, kRowBytes, kPoison);
  is_in_flight_[row] = true;
  copies_[thread].push_back({row, from});
  return nullptr;
}

void SharedMemory::AwaitCopies(int64_t thread) {
  for (const auto [row, from] : copies_[thread]) {
    std::copy_n(from, kRowBytes, data() + row * kRowBytes);
    is_in_flight_[row] = false;
  }
  copies_[thread].clear();
}

const char* SharedMemory::CheckRow(const std::byte* row) const {
  const int64_t offset = std::bit_cast<int64_t>(row) - std::bit_cast<int64_t>(bytes_.data());
  if (offset < 0 || offset + kRowBytes > std::ssize(bytes_) || offset % kRowBytes != 0)
    return "a row of 16 bytes is outside shared memory, or not aligned";
  return is_in_flight_[offset / kRowBytes]
             ? "shared memory is used before the wait for the cp.async that fills it"
             : nullptr;
}

const char* SharedMemory::CheckAtExit() const {
  return std::ranges::all_of(copies_, &std::vector<Copy>::empty)
             ? nullptr
             : "a thread ends with no wait for its cp.async";
}

}  // namespace hlorun::simulator
