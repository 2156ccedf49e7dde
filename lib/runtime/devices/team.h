// The devices that run one program. Each is a fiber, which runs until it needs the others. When all
// have stopped, the arrays of the collectives that are complete are moved, and those devices go on.
//
// Under mpirun, rank 0 alone runs the module around the program. The others only follow it into
// each call, with their share of the devices.
#pragma once

#include <deque>
#include <mutex>

#include "ir/rendezvous.h"
#include "runtime/devices/network.h"
#include "runtime/program.h"
#include "support/fiber.h"

namespace hlorun {

class Team {
 public:
  // Of the `number`th of the module's device programs.
  Team(const Program& module, int64_t number, Device& device);

  // The leaves of the call, which only rank 0 has. `profile` may be null.
  void Execute(const DeviceBuffers& operands, const DeviceBuffers& results, HostState& host,
               std::vector<KernelRun>* profile);
  std::vector<std::string_view> Schedules() const;

  // For the other ranks: takes part in every call, and returns the status that Dismiss is given.
  // `module` is null if this rank failed to make it. It then returns at the first call, with none.
  static std::optional<ExitStatus> Follow(const Program* module, Device* device, Ranks& ranks);
  static void Dismiss(ExitStatus status, Ranks& ranks);

 private:
  struct Member {
    int64_t place;
    // The rest is for a device of this process.
    std::unique_ptr<Run> run;
    DeviceBuffers arguments, results;
    HostState host;
    std::optional<Fiber> fiber;
    const std::byte* given = nullptr;  // at the collective where it waits
    std::byte* received = nullptr;
  };

  void Start();
  void Scatter(const DeviceBuffers& operands);
  void Launch(int64_t device, const HostState& host, std::vector<KernelRun>* profile);
  void Resume(const Dims& devices);
  void ShareFailure(int64_t device);
  void AddTransfers(const Meeting& meeting, std::vector<Transfer>& transfers);
  void Gather(const DeviceBuffers& results);

  const DeviceProgram& program_;
  const Module& module_;  // of one device
  const int64_t number_;
  Device& device_;
  Ranks* ranks_;
  std::shared_ptr<Network> network_;
  Rendezvous rendezvous_;
  std::deque<Member> members_;
  Dims stops_;  // by device: Rendezvous's places
  std::map<int64_t, std::shared_ptr<std::byte>> mail_;
  std::vector<std::shared_ptr<std::byte>> opened_mail_;
  std::mutex profile_mutex_;
};

}  // namespace hlorun
