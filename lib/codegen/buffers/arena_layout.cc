#include "codegen/buffers/arena_layout.h"

#include <map>
#include <set>

namespace hlorun::codegen {
namespace {

// Best fit, with neighbouring holes joined.
class Allocator {
 public:
  int64_t size() const { return size_; }

  int64_t Allocate(int64_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [room, offset] = *fit;
      RemoveHole(offset);
      if (room > bytes) AddHole(offset + bytes, room - bytes);
      return offset;
    }
    const int64_t offset = AbsorbHoleBefore(size_);
    size_ = offset + bytes;
    if (size_ > INT64_MAX / 2) MachineFailure("the module needs more memory than any machine has");
    return offset;
  }

  void Free(int64_t offset, int64_t bytes) {
    const int64_t end =
        offset + bytes + (by_offset_.contains(offset + bytes) ? RemoveHole(offset + bytes) : 0);
    const int64_t start = AbsorbHoleBefore(offset);
    AddHole(start, end - start);
  }

 private:
  void AddHole(int64_t offset, int64_t bytes) {
    by_offset_[offset] = bytes;
    by_size_.insert({bytes, offset});
  }

  int64_t RemoveHole(int64_t offset) {
    const int64_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  // Returns where the space that ends at `end` then starts.
  int64_t AbsorbHoleBefore(int64_t end) {
    const auto after = by_offset_.lower_bound(end);
    if (after == by_offset_.begin()) return end;
    const auto [offset, bytes] = *std::prev(after);
    return offset + bytes == end ? end - RemoveHole(offset) : end;
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t size_ = 0;
};

}  // namespace

int64_t LayOutArena(IdVector<BufferId, Buffer>& buffers, const PlanOptions& options) {
  struct Event {
    int64_t time;
    bool frees;
    Buffer* buffer;
  };
  std::vector<Event> events;
  for (Buffer& buffer : buffers) {
    if (buffer.kind != Buffer::Kind::kArena || buffer.bytes() == 0) continue;
    events.push_back({buffer.first_use, false, &buffer});
    if (options.reuses_buffers) events.push_back({buffer.last_use, true, &buffer});
  }
  std::ranges::stable_sort(events, {},
                           [](const Event& event) { return std::pair(event.time, event.frees); });
  Allocator allocator;
  for (const auto& [time, frees, buffer] : events) {
    const int64_t bytes = RoundUp(buffer->bytes(), options.alignment);
    if (frees) {
      allocator.Free(buffer->offset, bytes);
    } else {
      buffer->offset = allocator.Allocate(bytes);
    }
  }
  return allocator.size();
}

}  // namespace hlorun::codegen
