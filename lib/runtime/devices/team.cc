#include "runtime/devices/team.h"

#include <absl/cleanup/cleanup.h>

#include "ir/on_devices.h"

namespace hlorun {
namespace {

// A device's stop, beside those of Rendezvous.
constexpr int64_t kFailed = -2, kUnknown = -3;

// What rank 0 tells the others.
struct Command {
  int64_t program = -1;  // none, at the end
  ExitStatus status = ExitStatus::kOk;
  uint64_t rng_seed = 0, rng_position = 0;
};

Command FromRankZero(Command command, ProcessGroup& processes) {
  processes.Broadcast(std::as_writable_bytes(std::span(&command, 1)), 0);
  return command;
}

}  // namespace

Team::Team(const Program& module, int64_t number, Device& device)
    : call_(*module.device_programs()[number].call),
      program_(*module.device_programs()[number].program),
      number_(number),
      device_(device),
      processes_(device.processes()),
      rendezvous_(*program_.module().entry, DeviceCountOf(call_)),
      members_(DeviceCountOf(call_)) {}

void Team::Connect() {
  if (network_) return;
  const std::shared_ptr<Network> network = device_.Connect(size());
  absl::Cleanup undo = [&] { members_ = std::deque<Member>(size()); };
  for (int64_t device = 0; Member& member : members_) {
    member.node = device++ * network->node_count() / size();
    if (Device* own = network->At(member.node)) member.run = program_.NewRun(*own);
  }
  std::move(undo).Cancel();
  network_ = network;
}

Run* Team::RunOf(int64_t device) {
  Connect();
  return members_[device].run.get();
}

void Team::ExecuteOnStacked(const DeviceBuffers& operands, const DeviceBuffers& results,
                            HostState& host) {
  if (processes_.rank() == 0)
    FromRankZero({number_, ExitStatus::kOk, host.rng_seed, host.rng_position}, processes_);
  processes_.SetAwaited(true);
  Connect();
  const std::vector<DeviceBuffers> pieces = ExecuteOnPieces(Scatter(operands), host);
  Gather(pieces, results);
  Synchronize();
  processes_.SetAwaited(false);
}

std::vector<DeviceBuffers> Team::ExecuteOnPieces(std::vector<DeviceBuffers> arguments,
                                                 HostState& host) {
  std::vector<DeviceBuffers> results(size());
  const absl::Cleanup finish = [&] {
    for (Member& member : members_) {
      if (member.fiber) network_->Work({&member.node, 1}, [&](int64_t) { member.fiber.reset(); });
    }
    mail_.clear();
    opened_mail_.clear();
    rendezvous_.Reset();
  };
  stops_.assign(size(), kUnknown);
  for (int64_t device = 0; device < size(); ++device)
    Launch(device, arguments[device], results[device], host);

  for (Dims ready = Sequence(size()); !ready.empty();) {
    Resume(std::exchange(ready, {}));
    processes_.SetAwaited(false);  // every process finds the same deadlock
    const std::vector<MatchedCollective> matches = rendezvous_.Match(stops_);
    processes_.SetAwaited(true);
    std::vector<Transfer> transfers;
    for (const MatchedCollective& match : matches) {
      AddTransfers(match, transfers);
      ready = Join(std::move(ready), match.devices);
    }
    network_->Move(transfers);
    opened_mail_.clear();
    std::ranges::sort(ready);  // so that a device stays with the thread that has its arrays cached
  }
  Synchronize();
  host.rng_position = members_[0].host.rng_position;
  for (const Member& member : members_) {
    if (host.profile && member.host.profile)
      host.profile->kernels = Join(std::move(host.profile->kernels), member.host.profile->kernels);
  }
  return results;
}

void Team::Synchronize() {
  for (int64_t node = 0; node < network_->node_count(); ++node) {
    if (Device* own = network_->At(node)) own->Synchronize();
  }
}

std::vector<DeviceBuffers> Team::Scatter(const DeviceBuffers& operands) {
  const Shape parameters = Shape::Tuple(program_.module().entry->ParameterShapes());
  const std::vector<const Shape*> shapes = parameters.Leaves();
  const std::vector<bool> is_stacked = WhichAreStacked(call_);
  std::vector<DeviceBuffers> pieces;
  std::vector<Transfer> transfers;
  for (int64_t device = 0; device < size(); ++device) {
    Member& member = members_[device];
    member.inbox.resize(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      const int64_t bytes = shapes[i]->bytes(), offset = is_stacked[i] ? device * bytes : 0;
      std::byte* source = operands.empty() ? nullptr : operands[i].memory.get() + offset;
      DeviceBuffer& own = member.inbox[i];
      own.shape = *shapes[i];
      if (member.node == 0 && (!is_stacked[i] || network_->takes_any_alignment())) {
        own.memory = {std::shared_ptr<std::byte>(), source};
      } else if (!is_stacked[i] && members_[device - 1].node == member.node) {
        own.memory = members_[device - 1].inbox[i].memory;
      } else {
        if (member.run && !own.memory) own.memory = network_->At(member.node)->Allocate(bytes);
        if (bytes > 0) transfers.push_back({0, member.node, source, own.memory.get(), bytes});
      }
    }
    pieces.push_back(member.inbox);
  }
  network_->Move(transfers);
  return pieces;
}

void Team::Launch(int64_t device, DeviceBuffers& arguments, DeviceBuffers& results,
                  const HostState& host) {
  Member& member = members_[device];
  if (!member.run) return;
  member.host = host.ForDevice(device, call_.called[0]->module().config);
  member.host.exchange = [this, &member, device](const Instruction& x, const std::byte* given,
                                                 std::byte* received) {
    stops_[device] = rendezvous_.SiteOf(x);
    std::tie(member.given, member.received) = std::pair(given, received);
    member.fiber->Suspend();
  };
  member.fiber.emplace([this, &member, device, &arguments, &results] {
    results = member.run->Enqueue(arguments, member.host);
    stops_[device] = Rendezvous::kFinished;
  });
}

void Team::Resume(const Dims& devices) {
  Dims own, nodes;
  for (const int64_t device : devices) {
    stops_[device] = members_[device].run ? kFailed : kUnknown;  // unless it says otherwise
    if (!members_[device].run) continue;
    own.push_back(device);
    nodes.push_back(members_[device].node);
  }
  network_->Work(nodes, [&](int64_t i) { members_[own[i]].fiber->Resume(); });
  processes_.AllReduceMax(stops_);
  if (Contains(stops_, kFailed)) ShareFailure(PositionOf(stops_, kFailed));
}

void Team::ShareFailure(int64_t device) {
  const Member& member = members_[device];
  if (processes_.size() == 1) std::rethrow_exception(member.fiber->failure());
  struct {
    ExitStatus status = ExitStatus::kMachine;
    std::array<char, 2048> cause{};
    size_t offset = SIZE_MAX;
  } shared;
  const Source* source = program_.module().entry->root->location.source;
  try {
    if (member.fiber) std::rethrow_exception(member.fiber->failure());
  } catch (const Error& error) {
    shared.status = error.status();
    error.cause().copy(shared.cause.data(), shared.cause.size() - 1);
    if (source != nullptr && error.where().source == source) shared.offset = error.where().offset;
  }
  processes_.Broadcast(std::as_writable_bytes(std::span(&shared, 1)), member.node);
  processes_.SetAwaited(false);
  throw Error(
      shared.status, {shared.offset != SIZE_MAX ? source : nullptr, shared.offset},
      fmt::format("on device {}, of rank {}: {}", device, member.node, shared.cause.data()));
}

void Team::AddTransfers(const MatchedCollective& match, std::vector<Transfer>& transfers) {
  const Instruction& x = *match.collective;
  const Dims& devices = match.devices;
  const auto offset = [](auto* address, int64_t bytes) {
    return address != nullptr ? address + bytes : nullptr;
  };
  const auto move = [&](int64_t from, int64_t from_part, int64_t to, int64_t to_part,
                        int64_t bytes) {
    if (bytes == 0) return;
    transfers.push_back({members_[from].node, members_[to].node,
                         offset(members_[from].given, from_part * bytes),
                         offset(members_[to].received, to_part * bytes), bytes});
  };
  const auto fill = [&](int64_t device, const std::byte* source) {
    const Member& member = members_[device];
    if (x.shape.bytes() > 0)
      transfers.push_back({member.node, member.node, source, member.received, x.shape.bytes()});
  };

  if (x.Is(Op::kSend)) {
    if (!match.peer) return;
    const int64_t node = members_[*match.peer].node, bytes = x.operand(0)->shape.bytes();
    Device* there = network_->At(node);
    std::byte* box =
        (mail_[match.message] = there != nullptr ? there->Allocate(bytes) : nullptr).get();
    if (bytes > 0)
      transfers.push_back(
          {members_[devices[0]].node, node, members_[devices[0]].given, box, bytes});
  } else if (x.Is(Op::kRecv) || !match.peer) {
    fill(devices[0], match.peer
                         ? opened_mail_.emplace_back(mail_.extract(match.message).mapped()).get()
                         : nullptr);
  } else if (x.Is(Op::kCollectivePermute)) {  // whose group is a chain or a ring
    const std::vector<Dims>& pairs = x.attrs<CollectiveAttrs>().source_target_pairs;
    const bool is_ring = std::ranges::find(pairs, Dims{devices.back(), devices[0]}) != pairs.end();
    if (is_ring) {
      move(devices.back(), 0, devices[0], 0, x.shape.bytes());
    } else {
      fill(devices[0], nullptr);
    }
    for (size_t i = 1; i < devices.size(); ++i)
      move(devices[i - 1], 0, devices[i], 0, x.shape.bytes());
  } else if (x.Is(Op::kCollectiveBroadcast)) {
    for (const int64_t device : devices) move(devices[0], 0, device, 0, x.shape.bytes());
  } else {
    const int64_t count = std::ssize(devices), bytes = x.shape.bytes() / count;
    for (int64_t to = 0; to < count; ++to) {
      for (int64_t from = 0; from < count; ++from)
        move(devices[from], x.Is(Op::kAllToAll) ? to : 0, devices[to], from, bytes);
    }
  }
}

void Team::Gather(const std::vector<DeviceBuffers>& pieces, const DeviceBuffers& results) {
  const std::vector<const Shape*> shapes = program_.module().entry->root->shape.Leaves();
  std::vector<Transfer> transfers;
  for (int64_t device = 0; device < size(); ++device) {
    const Member& member = members_[device];
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (const int64_t bytes = shapes[i]->bytes(); bytes > 0) {
        transfers.push_back({member.node, 0, member.run ? pieces[device][i].memory.get() : nullptr,
                             results.empty() ? nullptr : results[i].memory.get() + device * bytes,
                             bytes});
      }
    }
  }
  network_->Move(transfers);
}

std::vector<std::string_view> Team::Schedules() const {
  if (!network_) return {};
  return Join(members_[0].run->Schedules(), std::array{network_->name()});
}

std::optional<ExitStatus> Team::Follow(const Program* module, Device* device,
                                       ProcessGroup& processes) {
  std::map<int64_t, Team> teams;
  while (true) {
    const Command command = FromRankZero({}, processes);
    if (command.program < 0) return command.status;
    processes.SetAwaited(true);
    if (module == nullptr) return std::nullopt;
    HostState host{command.rng_seed, command.rng_position};
    try {
      teams.try_emplace(command.program, *module, command.program, *device)
          .first->second.ExecuteOnStacked({}, {}, host);
    } catch (const Error&) {
      if (processes.is_awaited()) throw;  // or else rank 0 has it too, and reports it
    }
  }
}

void Team::Shutdown(ExitStatus status, ProcessGroup& processes) {
  FromRankZero({.status = status}, processes);
}

}  // namespace hlorun
