#pragma once

#include <cstdint>
#include <span>

namespace hlorun {

// The processes that share a module's devices. This base is a process by itself. Every process of a
// group must make the same calls, in the same order.
class ProcessGroup {
 public:
  struct Message {
    int64_t peer;
    bool is_outgoing;
    std::span<std::byte> bytes;
  };

  virtual ~ProcessGroup() = default;

  virtual int64_t rank() const { return 0; }
  virtual int64_t size() const { return 1; }

  virtual void Broadcast(std::span<std::byte>, int64_t /*root*/) {}
  virtual void AllReduceMax(std::span<int64_t>) {}
  // Two processes list the messages between them in the same order.
  virtual void Exchange(std::span<const Message>) {}
  // While the others are waiting for this process, a failure of its own must abort them.
  virtual void SetAwaited(bool) {}
  virtual bool is_awaited() const { return false; }
};

}  // namespace hlorun
