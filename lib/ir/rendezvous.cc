#include "ir/rendezvous.h"

#include "ir/patterns.h"

namespace hlorun {
namespace {

// The devices that the pairs connect wait for one another.
std::vector<Dims> ConnectedBy(const std::vector<Dims>& pairs, int64_t device_count) {
  Dims next(device_count, -1), previous = next;
  for (const Dims& pair : pairs)
    std::tie(next[pair[0]], previous[pair[1]]) = std::pair(pair[1], pair[0]);
  std::vector<Dims> groups;
  std::vector<bool> is_taken(device_count);
  for (const bool takes_rings : {false, true}) {
    for (int64_t first = 0; first < device_count; ++first) {
      if (is_taken[first] || (previous[first] >= 0 && !takes_rings)) continue;
      groups.emplace_back();
      for (int64_t device = first; device >= 0 && !is_taken[device]; device = next[device]) {
        is_taken[device] = true;
        groups.back().push_back(device);
      }
    }
  }
  return groups;
}

// "device 3", or "devices 0-2, 5".
std::string Named(const Dims& devices) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < devices.size(); first = ++last) {
    while (last + 1 < devices.size() && devices[last + 1] == devices[last] + 1) ++last;
    runs.push_back(first == last ? fmt::to_string(devices[first])
                                 : fmt::format("{}-{}", devices[first], devices[last]));
  }
  return fmt::format("device{} {}", devices.size() > 1 ? "s" : "", fmt::join(runs, ", "));
}

std::string Named(const Instruction& x) {
  return x.location.source != nullptr ? fmt::format("{} ({})", x.name, ToString(x.location))
                                      : x.name;
}

}  // namespace

size_t FingerprintOf(const Instruction& collective) {
  const CollectiveAttrs& attrs = collective.attrs<CollectiveAttrs>();
  std::string text = fmt::format("{} {} {} {}", Name(collective.op), ToString(collective.shape),
                                 attrs.channel.value_or(-1), ToString(attrs.dimensions));
  for (const Instruction* operand : collective.operands) text += ToString(operand->shape);
  for (const Dims& pair : attrs.source_target_pairs) text += ToString(pair);
  for (const Computation* combiner : collective.called)
    text += Name(CombinerOp(*combiner).value_or(Op::kCall));
  return std::hash<std::string>()(text);
}

Rendezvous::Rendezvous(const Computation& program, int64_t device_count) {
  Collect(program, device_count);
}

void Rendezvous::Collect(const Computation& computation, int64_t device_count) {
  for (const Instruction* x : computation.instructions()) {
    for (const Computation* callee : x->called) {
      if (callee->has_side_effect()) Collect(*callee, device_count);
    }
    if (!x->IsResolvedCollective() || x->Is(Op::kPartitionId) ||
        !numbers_.emplace(x, sites_.size()).second)
      continue;
    const CollectiveAttrs& attrs = x->attrs<CollectiveAttrs>();
    Site& site = sites_.emplace_back(Site{x, FingerprintOf(*x),
                                          x->Is(Op::kCollectivePermute)
                                              ? ConnectedBy(attrs.source_target_pairs, device_count)
                                              : attrs.groups->listed,
                                          Dims(device_count, -1), Dims(device_count, -1)});
    for (int64_t group = 0; group < std::ssize(site.groups); ++group) {
      for (const int64_t device : site.groups[group]) site.group_of[device] = group;
    }
    const int own = x->Is(Op::kSend) ? 0 : 1;
    for (const Dims& pair : attrs.source_target_pairs) site.peer_of[pair[own]] = pair[1 - own];
  }
}

std::optional<MatchedCollective> Rendezvous::Post(const Site& site, int64_t device) {
  const Instruction& x = *site.collective;
  const int64_t peer = site.peer_of[device];
  const std::optional<int64_t> channel = x.attrs<CollectiveAttrs>().channel;
  if (peer < 0) return MatchedCollective{&x, {device}};
  if (x.Is(Op::kSend)) {
    mail_[{device, peer, channel}].push_back({++messages_, &x});
    return MatchedCollective{&x, {device}, peer, messages_};
  }
  std::deque<Message>& waiting = mail_[{peer, device, channel}];
  if (waiting.empty()) return std::nullopt;
  const auto [number, send] = waiting.front();
  if (!Compatible(send->operand(0)->shape, x.shape)) {
    BadInput(x.location, "device {} expects {}, but device {} sent {} at {}", device,
             ToString(x.shape), peer, ToString(send->operand(0)->shape), Named(*send));
  }
  waiting.pop_front();
  return MatchedCollective{&x, {device}, peer, number};
}

std::vector<MatchedCollective> Rendezvous::Match(const Dims& stops) {
  std::vector<MatchedCollective> matches;
  // Senders go last, since a message cannot be taken before it has been moved.
  Dims devices = Sequence(std::ssize(stops));
  std::ranges::stable_partition(devices, [&](int64_t device) {
    return stops[device] == kFinished || !sites_[stops[device]].collective->Is(Op::kSend);
  });
  for (const int64_t device : devices) {
    if (stops[device] == kFinished) continue;
    const Site& site = sites_[stops[device]];
    if (site.collective->Is(Op::kSend) || site.collective->Is(Op::kRecv)) {
      if (std::optional<MatchedCollective> match = Post(site, device))
        matches.push_back(std::move(*match));
    } else if (site.group_of[device] < 0) {  // it is left out
      matches.push_back({site.collective, {device}});
    } else if (const Dims& group = site.groups[site.group_of[device]]; group[0] == device) {
      const auto has_come = [&](int64_t other) {
        if (stops[other] == kFinished || stops[other] == stops[device])
          return stops[other] != kFinished;
        const Site& its = sites_[stops[other]];
        return its.fingerprint == site.fingerprint && its.group_of[other] >= 0 &&
               its.groups[its.group_of[other]] == group;
      };
      if (std::ranges::all_of(group, has_come)) matches.push_back({site.collective, group, device});
    }
  }
  const bool is_over =
      std::ranges::count(stops, kFinished) == std::ssize(stops) &&
      std::ranges::all_of(mail_, [](const auto& route) { return route.second.empty(); });
  if (matches.empty() && !is_over) ReportDeadlock(stops);
  return matches;
}

void Rendezvous::ReportDeadlock(const Dims& stops) const {
  std::map<int64_t, Dims, std::greater<>> devices_at;
  for (int64_t device = 0; const int64_t site : stops) devices_at[site].push_back(device++);
  std::vector<std::string> parts;
  Location where;
  for (const auto& [site, devices] : devices_at) {
    const bool is_one = devices.size() == 1;
    if (site != kFinished) where = sites_[site].collective->location;
    parts.push_back(site == kFinished
                        ? fmt::format("{} {} finished", Named(devices), is_one ? "has" : "have")
                        : fmt::format("{} {} at {}", Named(devices), is_one ? "waits" : "wait",
                                      Named(*sites_[site].collective)));
  }
  for (const auto& [route, waiting] : mail_) {
    if (waiting.empty()) continue;
    if (where.source == nullptr) where = waiting[0].send->location;
    parts.push_back(fmt::format("device {} has not received what device {} sent at {}",
                                std::get<1>(route), std::get<0>(route), Named(*waiting[0].send)));
  }
  BadInput(where, "deadlock: {}", fmt::join(parts, "; "));
}

}  // namespace hlorun
