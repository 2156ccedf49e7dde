// The processes that mpirun started, over Open MPI, which is opened only to join them.
#pragma once

#include <span>

#include "ir/values/dims.h"
#include "support/error.h"

namespace hlorun {

// All but Abort must be called by every rank, in the same order. A rank that dies ends the others,
// by way of mpirun.
class Ranks {
 public:
  struct Message {
    int64_t peer;
    bool is_outgoing;
    std::span<std::byte> bytes;
  };

  static bool AreLaunched();
  // Among those on this machine. 0 without mpirun.
  static int LocalRank();

  // Once in a process. Fails with status 4 if Open MPI is missing.
  Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  int64_t own() const { return own_; }
  int64_t count() const { return count_; }

  void Broadcast(std::span<std::byte> bytes, int64_t from = 0) const;
  // The largest that any rank has in each place.
  void TakeLargest(std::span<int64_t> values) const;
  // Two ranks list the messages between them in the same order.
  void Exchange(std::span<const Message> messages) const;
  [[noreturn]] void Abort(ExitStatus status) const;

  // While set, the others are waiting for this rank, and a failure of its own must abort them.
  bool is_awaited = false;

 private:
  int own_ = 0, count_ = 1;
};

}  // namespace hlorun
