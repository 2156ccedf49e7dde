// Sends and receives between simulated cards. What would hang on real ones is refused.
#include <cstring>
#include <deque>

#include "runtime/devices/ranks.h"
#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

using Status = NcclApi::Status;
constexpr Status kInvalidUsage = 5;
constexpr NcclApi::Id kTheId{{"simulated"}};

struct Communicator {
  Machine* machine;
  int rank, count;
};

struct Posted {
  const Communicator* own;
  Ranks::Message message;
};

struct Group {
  int depth = 0;
  std::vector<const Machine*> joining;
  std::vector<Posted> posted;
  Ranks* ranks = nullptr;
};

Group& TheGroup() {
  static thread_local Group group;
  return group;
}

Status Join(NcclApi::Communicator* made, int count, NcclApi::Id id, int rank) {
  Group& group = TheGroup();
  Machine* machine = &CurrentMachine();
  if (!LibrariesStart()) return Refuse(kInvalidUsage, "the driver is too old");
  if (id.bytes != kTheId.bytes || rank < 0 || rank >= count)
    return Refuse(kInvalidUsage, "the id or the rank is wrong");
  if (group.depth == 0 && group.ranks == nullptr)
    return Refuse(kInvalidUsage, "one thread joins several cards outside a group");
  if (std::ranges::count(group.joining, machine) > 0)
    return Refuse(kInvalidUsage, "two ranks are on one card");
  group.joining.push_back(machine);
  *made = new Communicator{machine, rank, count};
  return 0;
}

Status Post(bool is_send, const void* address, size_t bytes, int type, int peer,
            NcclApi::Communicator communicator, CUstream stream) {
  const auto* own = static_cast<const Communicator*>(communicator);
  if (TheGroup().depth == 0)
    return Refuse(kInvalidUsage, "outside a group, it would wait for its peer");
  if (type != NcclApi::kBytes || peer < 0 || peer >= own->count ||
      own->machine != &CurrentMachine() || !IsAllocated(address, static_cast<int64_t>(bytes)))
    return Refuse(kInvalidUsage,
                  "the array, the peer or the current card is not the communicator's");
  // This checks the stream, and opens the card's memory.
  if (Unrecorded("NCCL", [&] { return Submit(stream, [] { return CUDA_SUCCESS; }); }) !=
      CUDA_SUCCESS)
    return kInvalidUsage;
  TheGroup().posted.push_back(
      {own, {peer, is_send, {static_cast<std::byte*>(const_cast<void*>(address)), bytes}}});
  return 0;
}

Status EndGroup() {
  Group& group = TheGroup();
  if (--group.depth > 0) return 0;
  group.joining.clear();
  const std::vector<Posted> posted = std::exchange(group.posted, {});
  std::vector<Ranks::Message> messages;
  std::map<std::pair<int64_t, int64_t>, std::deque<std::span<std::byte>>> sent;
  for (const auto& [own, message] : posted) {
    messages.push_back(message);
    if (message.is_outgoing) sent[{own->rank, message.peer}].push_back(message.bytes);
  }
  if (group.ranks != nullptr) {
    group.ranks->Exchange(messages);
    return 0;
  }
  for (const auto& [own, message] : posted) {
    if (message.is_outgoing) continue;
    auto& waiting = sent[{message.peer, own->rank}];
    if (waiting.empty() || waiting[0].size() != message.bytes.size())
      return Refuse(kInvalidUsage, "no send of that size matches a receive");
    std::memcpy(message.bytes.data(), waiting[0].data(), message.bytes.size());
    waiting.pop_front();
  }
  const bool is_settled =
      std::ranges::all_of(sent, [](const auto& route) { return route.second.empty(); });
  return is_settled ? 0 : Refuse(kInvalidUsage, "no receive matches a send");
}

}  // namespace

NcclApi Nccl(Ranks* ranks) {
  TheGroup().ranks = ranks;
  return {.describe = [](Status) { return LastReason().c_str(); },
          .new_id =
              [](NcclApi::Id* id) {
                *id = kTheId;
                return 0;
              },
          .join = Join,
          .leave =
              [](NcclApi::Communicator communicator) {
                delete static_cast<Communicator*>(communicator);
                return 0;
              },
          .start_group =
              [] {
                ++TheGroup().depth;
                return 0;
              },
          .end_group = EndGroup,
          .send = [](auto... arguments) { return Post(true, arguments...); },
          .receive = [](auto... arguments) { return Post(false, arguments...); }};
}

}  // namespace hlorun::simulator
