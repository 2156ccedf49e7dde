// Sends and receives between simulated cards. What would hang on real ones is refused.
#include <cstring>
#include <deque>

#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

constexpr ncclUniqueId kTheId{"simulated"};

struct Communicator {
  Machine* machine;
  int rank, count;
};

struct Posted {
  const Communicator* own;
  ProcessGroup::Message message;
};

struct Group {
  int depth = 0;
  std::vector<const Machine*> joining;
  std::vector<Posted> posted;
  ProcessGroup* processes = nullptr;
};

Group& TheGroup() {
  static thread_local Group group;
  return group;
}

ncclResult_t Join(ncclComm_t* made, int count, ncclUniqueId id, int rank) {
  Group& group = TheGroup();
  Machine* machine = &CurrentMachine();
  if (!LibrariesStart()) return Refuse(ncclInvalidUsage, "the driver is too old");
  if (!std::ranges::equal(id.internal, kTheId.internal) || rank < 0 || rank >= count)
    return Refuse(ncclInvalidUsage, "the id or the rank is wrong");
  if (group.depth == 0 && group.processes->size() == 1)
    return Refuse(ncclInvalidUsage, "one thread joins several cards outside a group");
  if (std::ranges::count(group.joining, machine) > 0)
    return Refuse(ncclInvalidUsage, "two ranks are on one card");
  group.joining.push_back(machine);
  *made = reinterpret_cast<ncclComm_t>(new Communicator{machine, rank, count});
  return ncclSuccess;
}

ncclResult_t Post(bool is_send, const void* address, size_t bytes, ncclDataType_t type, int peer,
                  ncclComm_t communicator, CUstream stream) {
  const auto* own = reinterpret_cast<const Communicator*>(communicator);
  if (TheGroup().depth == 0)
    return Refuse(ncclInvalidUsage, "outside a group, it would wait for its peer");
  if (type != ncclUint8 || peer < 0 || peer >= own->count || own->machine != &CurrentMachine() ||
      !IsAllocated(address, static_cast<int64_t>(bytes)))
    return Refuse(ncclInvalidUsage,
                  "the array, the peer or the current card is not the communicator's");
  // This checks the stream, and opens the card's memory.
  if (Unrecorded("NCCL", [&] { return Submit(stream, [] { return CUDA_SUCCESS; }); }) !=
      CUDA_SUCCESS)
    return ncclInvalidUsage;
  TheGroup().posted.push_back(
      {own, {peer, is_send, {static_cast<std::byte*>(const_cast<void*>(address)), bytes}}});
  return ncclSuccess;
}

ncclResult_t EndGroup() {
  Group& group = TheGroup();
  if (ContextStack().empty())
    return Refuse(ncclInvalidUsage, "with no context current, it would open one on card 0");
  if (--group.depth > 0) return ncclSuccess;
  group.joining.clear();
  const std::vector<Posted> posted = std::exchange(group.posted, {});
  std::vector<ProcessGroup::Message> messages;
  std::map<std::pair<int64_t, int64_t>, std::deque<std::span<std::byte>>> sent;
  for (const auto& [own, message] : posted) {
    messages.push_back(message);
    if (message.is_outgoing) sent[{own->rank, message.peer}].push_back(message.bytes);
  }
  if (group.processes->size() > 1) {
    group.processes->Exchange(messages);
    return ncclSuccess;
  }
  for (const auto& [own, message] : posted) {
    if (message.is_outgoing) continue;
    auto& waiting = sent[{message.peer, own->rank}];
    if (waiting.empty() || waiting[0].size() != message.bytes.size())
      return Refuse(ncclInvalidUsage, "no send of that size matches a receive");
    std::memcpy(message.bytes.data(), waiting[0].data(), message.bytes.size());
    waiting.pop_front();
  }
  const bool is_settled =
      std::ranges::all_of(sent, [](const auto& route) { return route.second.empty(); });
  return is_settled ? ncclSuccess : Refuse(ncclInvalidUsage, "no receive matches a send");
}

}  // namespace

NcclApi Nccl(ProcessGroup& processes) {
  TheGroup().processes = &processes;
  return {.ncclGetErrorString = [](ncclResult_t) { return LastReason().c_str(); },
          .ncclGetUniqueId =
              [](ncclUniqueId* id) {
                *id = kTheId;
                return ncclSuccess;
              },
          .ncclCommInitRank = Join,
          .ncclCommDestroy =
              [](ncclComm_t communicator) {
                delete reinterpret_cast<Communicator*>(communicator);
                return ncclSuccess;
              },
          .ncclGroupStart =
              [] {
                ++TheGroup().depth;
                return ncclSuccess;
              },
          .ncclGroupEnd = EndGroup,
          .ncclSend = [](auto... arguments) { return Post(true, arguments...); },
          .ncclRecv = [](auto... arguments) { return Post(false, arguments...); }};
}

}  // namespace hlorun::simulator
