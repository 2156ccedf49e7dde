#include "runtime/devices/team.h"

#include <absl/cleanup/cleanup.h>

#include "runtime/devices/ranks.h"
#include "support/stopwatch.h"

namespace hlorun {
namespace {

// A device's stop, beside those of Rendezvous.
constexpr int64_t kFailed = -2, kUnknown = -3;

// What rank 0 tells the others.
struct Summons {
  int64_t program = -1;  // none, at the end
  ExitStatus status = ExitStatus::kOk;
  uint64_t rng_seed = 0, rng_position = 0;
};

void Share(Summons& summons, Ranks& ranks) {
  ranks.Broadcast(std::as_writable_bytes(std::span(&summons, 1)));
}

}  // namespace

Team::Team(const Program& module, int64_t number, Device& device)
    : program_(module.device_programs()[number]),
      module_(program_.program->module()),
      number_(number),
      device_(device),
      ranks_(module.ranks()),
      rendezvous_(*module_.entry, program_.device_count) {}

void Team::Start() {
  const int64_t count = program_.device_count;
  network_ = device_.Connect(count, ranks_);
  std::deque<Member> members(count);
  for (int64_t device = 0; Member& member : members) {
    member.place = device++ * network_->places() / count;
    if (Device* own = network_->At(member.place)) member.run = program_.program->NewRun(*own);
  }
  members_ = std::move(members);
}

void Team::Execute(const DeviceBuffers& operands, const DeviceBuffers& results, HostState& host,
                   std::vector<KernelRun>* profile) {
  if (ranks_ != nullptr) {
    Summons summons{number_, ExitStatus::kOk, host.rng_seed, host.rng_position};
    if (ranks_->own() == 0) Share(summons, *ranks_);
    ranks_->is_awaited = true;
  }
  if (members_.empty()) Start();
  const absl::Cleanup finish = [&] {
    for (Member& member : members_) {
      if (member.fiber) network_->Work({&member.place, 1}, [&](int64_t) { member.fiber.reset(); });
      member.results.clear();
    }
    mail_.clear();
    opened_mail_.clear();
    rendezvous_.Reset();
  };
  Scatter(operands);
  stops_.assign(members_.size(), kUnknown);
  for (int64_t device = 0; device < std::ssize(members_); ++device) Launch(device, host, profile);

  for (Dims ready = Sequence(std::ssize(members_)); !ready.empty();) {
    Resume(std::exchange(ready, {}));
    // Every rank finds the same deadlock.
    if (ranks_ != nullptr) ranks_->is_awaited = false;
    const std::vector<Meeting> meetings = rendezvous_.Match(stops_);
    if (ranks_ != nullptr) ranks_->is_awaited = true;
    std::vector<Transfer> transfers;
    for (const Meeting& meeting : meetings) {
      AddTransfers(meeting, transfers);
      ready = Join(std::move(ready), meeting.devices);
    }
    network_->Move(transfers);
    opened_mail_.clear();
    std::ranges::sort(ready);  // so that a device stays with the thread that has its arrays cached
  }
  Gather(results);
  host.rng_position = members_[0].host.rng_position;
  if (ranks_ != nullptr) ranks_->is_awaited = false;
}

void Team::Scatter(const DeviceBuffers& operands) {
  std::vector<const Shape*> shapes;
  for (const Instruction* parameter : module_.entry->parameters())
    shapes = Join(std::move(shapes), parameter->shape.Leaves());
  std::vector<Transfer> transfers;
  for (int64_t device = 0; device < std::ssize(members_); ++device) {
    Member& member = members_[device];
    member.arguments.resize(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      const int64_t bytes = shapes[i]->bytes(),
                    offset = program_.is_stacked[i] ? device * bytes : 0;
      std::byte* source = operands.empty() ? nullptr : operands[i].memory.get() + offset;
      DeviceBuffer& own = member.arguments[i];
      own.shape = *shapes[i];
      if (member.place == 0 && (!program_.is_stacked[i] || network_->takes_any_alignment())) {
        own.memory = {std::shared_ptr<std::byte>(), source};
      } else if (!program_.is_stacked[i] && members_[device - 1].place == member.place) {
        own.memory = members_[device - 1].arguments[i].memory;
      } else {
        if (member.run && !own.memory) own.memory = network_->At(member.place)->Allocate(bytes);
        if (bytes > 0) transfers.push_back({0, member.place, source, own.memory.get(), bytes});
      }
    }
    if (member.run) member.run->SetArguments(member.arguments);
  }
  network_->Move(transfers);
}

void Team::Launch(int64_t device, const HostState& host, std::vector<KernelRun>* profile) {
  Member& member = members_[device];
  if (!member.run) return;
  member.host = host.ForDevice(device, program_.computation->module().config);
  member.host.exchange = [this, &member, device](const Instruction& x, const std::byte* given,
                                                 std::byte* received) {
    stops_[device] = rendezvous_.PlaceOf(x);
    std::tie(member.given, member.received) = std::pair(given, received);
    member.fiber->Suspend();
  };
  member.fiber.emplace([this, &member, device, profile, clock = Stopwatch()] {
    if (profile != nullptr) {
      const double start = clock.milliseconds();
      const std::vector<KernelRun> kernels = member.run->Profile(member.host, &member.results);
      const std::scoped_lock lock(profile_mutex_);
      for (const KernelRun& kernel : kernels)
        profile->push_back(
            {kernel.instruction, start + kernel.start_ms, kernel.duration_ms, device});
    } else {
      member.results = member.run->Execute(member.host);
    }
    stops_[device] = Rendezvous::kFinished;
  });
}

void Team::Resume(const Dims& devices) {
  Dims own, places;
  for (const int64_t device : devices) {
    stops_[device] = members_[device].run ? kFailed : kUnknown;  // unless it says otherwise
    if (!members_[device].run) continue;
    own.push_back(device);
    places.push_back(members_[device].place);
  }
  network_->Work(places, [&](int64_t i) { members_[own[i]].fiber->Resume(); });
  if (ranks_ != nullptr) ranks_->TakeLargest(stops_);
  if (Contains(stops_, kFailed)) ShareFailure(PositionOf(stops_, kFailed));
}

void Team::ShareFailure(int64_t device) {
  const Member& member = members_[device];
  if (ranks_ == nullptr) std::rethrow_exception(member.fiber->failure());
  struct {
    ExitStatus status = ExitStatus::kMachine;
    std::array<char, 2048> cause{};
    size_t offset = SIZE_MAX;
  } shared;
  const Source* source = module_.entry->root->location.source;
  try {
    if (member.fiber) std::rethrow_exception(member.fiber->failure());
  } catch (const Error& error) {
    shared.status = error.status();
    error.cause().copy(shared.cause.data(), shared.cause.size() - 1);
    if (source != nullptr && error.where().source == source) shared.offset = error.where().offset;
  }
  ranks_->Broadcast(std::as_writable_bytes(std::span(&shared, 1)), member.place);
  ranks_->is_awaited = false;
  throw Error(
      shared.status, {shared.offset != SIZE_MAX ? source : nullptr, shared.offset},
      fmt::format("on device {}, of rank {}: {}", device, member.place, shared.cause.data()));
}

void Team::AddTransfers(const Meeting& meeting, std::vector<Transfer>& transfers) {
  const Instruction& x = *meeting.collective;
  const Dims& devices = meeting.devices;
  const auto offset = [](auto* address, int64_t bytes) {
    return address != nullptr ? address + bytes : nullptr;
  };
  const auto move = [&](int64_t from, int64_t from_part, int64_t to, int64_t to_part,
                        int64_t bytes) {
    if (bytes == 0) return;
    transfers.push_back({members_[from].place, members_[to].place,
                         offset(members_[from].given, from_part * bytes),
                         offset(members_[to].received, to_part * bytes), bytes});
  };
  const auto fill = [&](int64_t device, const std::byte* source) {
    const Member& member = members_[device];
    if (x.shape.bytes() > 0)
      transfers.push_back({member.place, member.place, source, member.received, x.shape.bytes()});
  };

  if (x.Is(Op::kSend)) {
    if (!meeting.peer) return;
    const int64_t place = members_[*meeting.peer].place, bytes = x.operand(0)->shape.bytes();
    Device* there = network_->At(place);
    std::byte* box =
        (mail_[meeting.message] = there != nullptr ? there->Allocate(bytes) : nullptr).get();
    if (bytes > 0)
      transfers.push_back(
          {members_[devices[0]].place, place, members_[devices[0]].given, box, bytes});
  } else if (x.Is(Op::kRecv) || !meeting.peer) {
    fill(devices[0], meeting.peer
                         ? opened_mail_.emplace_back(mail_.extract(meeting.message).mapped()).get()
                         : nullptr);
  } else if (x.Is(Op::kCollectivePermute)) {  // whose group is a chain or a ring
    const std::vector<Dims>& pairs = x.attrs<CollectiveAttrs>().source_target_pairs;
    const bool is_ring = std::ranges::find(pairs, Dims{devices.back(), devices[0]}) != pairs.end();
    is_ring ? move(devices.back(), 0, devices[0], 0, x.shape.bytes()) : fill(devices[0], nullptr);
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

void Team::Gather(const DeviceBuffers& results) {
  const std::vector<const Shape*> shapes = module_.entry->root->shape.Leaves();
  std::vector<Transfer> transfers;
  for (int64_t device = 0; device < std::ssize(members_); ++device) {
    const Member& member = members_[device];
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (const int64_t bytes = shapes[i]->bytes(); bytes > 0) {
        transfers.push_back({member.place, 0, member.run ? member.results[i].memory.get() : nullptr,
                             results.empty() ? nullptr : results[i].memory.get() + device * bytes,
                             bytes});
      }
    }
  }
  network_->Move(transfers);
}

std::vector<std::string_view> Team::Schedules() const {
  return members_.empty() ? std::vector<std::string_view>()
                          : Join(members_[0].run->Schedules(), std::array{network_->name()});
}

std::optional<ExitStatus> Team::Follow(const Program* module, Device* device, Ranks& ranks) {
  std::map<int64_t, Team> teams;
  while (true) {
    Summons summons;
    Share(summons, ranks);
    if (summons.program < 0) return summons.status;
    ranks.is_awaited = true;
    if (module == nullptr) return std::nullopt;
    HostState host{summons.rng_seed, summons.rng_position};
    try {
      teams.try_emplace(summons.program, *module, summons.program, *device)
          .first->second.Execute({}, {}, host, nullptr);
    } catch (const Error&) {
      if (ranks.is_awaited) throw;  // or else rank 0 has it too, and reports it
    }
  }
}

void Team::Dismiss(ExitStatus status, Ranks& ranks) {
  Summons summons{.status = status};
  Share(summons, ranks);
}

}  // namespace hlorun
