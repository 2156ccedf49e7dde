// Who may go on, once every device has stopped at a collective or has finished. It is decided from
// those stops alone, so every process that knows them decides alike.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>

#include "ir/module.h"

namespace hlorun {

// Collectives at different sites meet if they are alike in this, and in their groups.
size_t FingerprintOf(const Instruction& collective);

struct MatchedCollective {
  const Instruction* collective;  // of the first device
  Dims devices;                   // in their order in the group. A send or recv has one
  // The other end of a send or recv, or else the first device. A device that the collective leaves
  // out has none. A send does not wait: its message does.
  std::optional<int64_t> peer;
  int64_t message = 0;
};

// Matches up the collectives at which the devices of one program wait.
class Rendezvous {
 public:
  static constexpr int64_t kFinished = -1;

  Rendezvous(const Computation& program, int64_t device_count);

  int64_t SiteOf(const Instruction& collective) const { return numbers_.at(&collective); }
  // `stops` are by device. Empty once all have finished. A deadlock fails with status 2.
  std::vector<MatchedCollective> Match(const Dims& stops);
  // For the next run.
  void Reset() { mail_.clear(); }

 private:
  struct Site {
    const Instruction* collective;
    size_t fingerprint;
    std::vector<Dims> groups;
    Dims group_of, peer_of;  // by device; -1 for no peer
  };
  struct Message {
    int64_t number;
    const Instruction* send;
  };
  using Route = std::tuple<int64_t, int64_t, std::optional<int64_t>>;  // from, to, channel

  void Collect(const Computation& computation, int64_t device_count);
  std::optional<MatchedCollective> Post(const Site& site, int64_t device);
  [[noreturn]] void ReportDeadlock(const Dims& stops) const;

  std::vector<Site> sites_;
  absl::flat_hash_map<const Instruction*, int64_t> numbers_;
  std::map<Route, std::deque<Message>> mail_;
  int64_t messages_ = 0;
};

}  // namespace hlorun
