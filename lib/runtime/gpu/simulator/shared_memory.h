#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace hlorun::simulator {

// One block's. A copy into it lands as late as it may, when its thread waits for it, and until then
// its place holds poison. The methods that can fail return why, or else null.
class SharedMemory {
 public:
  SharedMemory(int64_t bytes, int64_t threads);

  std::byte* data() { return bytes_.data(); }
  // Makes it as a new block finds it.
  void Poison();

  const char* StartCopy(int64_t thread, std::byte* to, const std::byte* from);
  void AwaitCopies(int64_t thread);
  // Of a row that ldmatrix reads.
  const char* CheckRow(const std::byte* row) const;
  const char* CheckAtExit() const;

 private:
  struct Copy {
    int64_t row;
    const std::byte* from;
  };

  std::vector<std::byte> bytes_;
  std::vector<bool> is_in_flight_;         // by row of 16 bytes
  std::vector<std::vector<Copy>> copies_;  // by thread
};

}  // namespace hlorun::simulator
