// The nodes that a program's devices are shared among, and the way from one to another. A node is
// a process of the group, or else a card. Whole arrays are on node 0.
#pragma once

#include <absl/functional/function_ref.h>

#include "runtime/device.h"

namespace hlorun {

// An address is null where its node is another process's. Within a node, a null source is zeros.
struct Transfer {
  int64_t from, to;
  const std::byte* source;
  std::byte* target;
  int64_t bytes;
};

class Network {
 public:
  virtual ~Network() = default;

  // For Run::Schedules.
  virtual std::string_view name() const = 0;
  virtual int64_t node_count() const = 0;
  // Null for another process's.
  virtual Device* At(int64_t node) = 0;
  // Every process gives the same list. No target overlaps anything else in it.
  virtual void Move(std::span<const Transfer> transfers) = 0;
  // Does each piece of work for the node that is listed for it, some perhaps at the same time.
  virtual void Work(std::span<const int64_t> nodes,
                    absl::FunctionRef<void(int64_t number)> work) = 0;
  // Whether kernels take arrays at any address.
  virtual bool takes_any_alignment() const = 0;
};

}  // namespace hlorun
