// The devices that run one program. Each is a fiber, which runs until it needs the others. When all
// have stopped, the arrays of the collectives that are complete are moved, and those devices go on.
// No fiber waits for its card, so the cards work at the same time.
//
// In a group of processes, rank 0 alone runs the module around the program. The others only follow
// it into each call, with their share of the devices.
#pragma once

#include <deque>

#include "ir/rendezvous.h"
#include "runtime/devices/network.h"
#include "runtime/program.h"
#include "support/fiber.h"

namespace hlorun {

// The runs of one device program, one for each device.
class Team {
 public:
  // Of the `number`th of the module's device programs.
  Team(const Program& module, int64_t number, Device& device);

  // On the leaves of the call, which are on node 0. Only rank 0 has them.
  void ExecuteOnStacked(const DeviceBuffers& operands, const DeviceBuffers& results,
                        HostState& host);
  // On each device's own arguments, where it runs. Returns each one's results, likewise.
  std::vector<DeviceBuffers> ExecuteOnPieces(std::vector<DeviceBuffers> arguments, HostState& host);

  int64_t size() const { return std::ssize(members_); }
  // Null for another process's.
  Run* RunOf(int64_t device);
  std::vector<std::string_view> Schedules() const;

  // For the other ranks: takes part in every call, and returns the status that Shutdown is given.
  // `module` is null if this rank failed to make it. It then returns at the first call, with none.
  static std::optional<ExitStatus> Follow(const Program* module, Device* device,
                                          ProcessGroup& processes);
  static void Shutdown(ExitStatus status, ProcessGroup& processes);

 private:
  struct Member {
    int64_t node = 0;
    // The rest is for a device of this process.
    std::unique_ptr<Run> run;
    DeviceBuffers inbox;  // for its pieces of stacked operands
    HostState host;
    std::optional<Fiber> fiber;
    const std::byte* given = nullptr;  // at the collective where it waits
    std::byte* received = nullptr;
  };

  void Connect();
  std::vector<DeviceBuffers> Scatter(const DeviceBuffers& operands);
  void Launch(int64_t device, DeviceBuffers& arguments, DeviceBuffers& results,
              const HostState& host);
  void Resume(const Dims& devices);
  void ShareFailure(int64_t device);
  void AddTransfers(const MatchedCollective& match, std::vector<Transfer>& transfers);
  void Gather(const std::vector<DeviceBuffers>& pieces, const DeviceBuffers& results);
  void Synchronize();

  const Instruction& call_;
  const Program& program_;  // of one device
  const int64_t number_;
  Device& device_;
  ProcessGroup& processes_;
  std::shared_ptr<Network> network_;
  Rendezvous rendezvous_;
  std::deque<Member> members_;
  Dims stops_;  // by device: the site of the collective where it waits
  std::map<int64_t, std::shared_ptr<std::byte>> mail_;
  std::vector<std::shared_ptr<std::byte>> opened_mail_;
};

}  // namespace hlorun
