#pragma once

#include "runtime/devices/process_group.h"
#include "support/error.h"

namespace hlorun {

// The processes that mpirun started, over Open MPI, which is opened only to join them. One that
// dies ends the others, by way of mpirun.
class MpiWorld : public ProcessGroup {
 public:
  static bool IsLaunched();
  // Both are known before joining, and are 0 without mpirun. The local one counts on this machine.
  static int GlobalRank();
  static int LocalRank();

  // Once in a process. Fails with status 4 if Open MPI is missing.
  MpiWorld();
  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;
  ~MpiWorld() override;

  int64_t rank() const override { return rank_; }
  int64_t size() const override { return size_; }
  void Broadcast(std::span<std::byte> bytes, int64_t root) override;
  void AllReduceMax(std::span<int64_t> values) override;
  void Exchange(std::span<const Message> messages) override;
  void SetAwaited(bool is_awaited) override { is_awaited_ = is_awaited; }
  bool is_awaited() const override { return is_awaited_; }
  // One process may call this by itself.
  [[noreturn]] static void Abort(ExitStatus status);

 private:
  int rank_ = 0, size_ = 1;
  bool is_awaited_ = false;
};

}  // namespace hlorun
