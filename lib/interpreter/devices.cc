// Each device is interpreted until it needs the others, and collectives are then computed from all
// of their operands at once.
#include <deque>

#include "interpreter/arrays.h"
#include "interpreter/interpreter.h"
#include "interpreter/ops.h"
#include "ir/on_devices.h"
#include "ir/rendezvous.h"
#include "support/fiber.h"

namespace hlorun::interpreter {
namespace {

using Arrays = std::vector<Literal>;

// The `number`th of `count` equal parts along dimension `d`.
Literal PartOf(const Literal& array, int64_t d, int64_t number, int64_t count) {
  Dims sizes = array.dims(), start(sizes.size());
  sizes[d] /= count;
  start[d] = number * sizes[d];
  return Block(array, start, sizes);
}

Literal Joined(const Arrays& parts, int64_t d) {
  Dims sizes = parts[0].dims(), start(sizes.size());
  sizes[d] *= std::ssize(parts);
  Literal whole(Shape(parts[0].type(), sizes));
  for (const Literal& part : parts) {
    WriteBlock(whole, start, part);
    start[d] += part.dims()[d];
  }
  return whole;
}

// In the order of the devices. A sum of narrow floats is kept in f32 until its end.
Literal Combined(const Computation& combiner, const Arrays& terms) {
  const Type type = terms[0].type();
  const bool is_narrow_sum = IsNarrowFloat(type) && CombinerOp(combiner) == Op::kAdd;
  ScalarFunction combine(combiner);
  Literal total(terms[0].shape());
  for (int64_t i = 0; i < total.size(); ++i) {
    Scalar value = terms[0].Get(i);
    auto sum = static_cast<float>(ToDouble(type, value));
    for (const Literal& term : std::span(terms).subspan(1)) {
      if (is_narrow_sum) {
        sum += static_cast<float>(ToDouble(type, term.Get(i)));
      } else {
        value = combine(std::array{value, term.Get(i)})[0];
      }
    }
    total.Set(i, is_narrow_sum ? MakeScalar(type, sum) : value);
  }
  return total;
}

// A sender's lists have an equal run of entries for each receiver. Rows that lie outside either
// array are not moved.
Literal RaggedExchange(const std::vector<Arrays>& given, int64_t own) {
  Literal output = given[own][1].Clone();
  const int64_t runs = given[0][2].size() / std::ssize(given);
  for (const Arrays& sender : given) {
    for (int64_t i = own * runs; i < (own + 1) * runs; ++i) {
      const auto entry = [&](int list) { return static_cast<int64_t>(sender[list].Get(i).bits); };
      for (int64_t to = std::max<int64_t>(entry(4), 0); to < output.dims()[0]; ++to) {
        const auto step = static_cast<uint64_t>(to) - entry(4), from = step + entry(2);
        if (entry(3) <= 0 || std::cmp_greater_equal(step, entry(3))) break;
        if (std::cmp_greater_equal(from, sender[0].dims()[0])) continue;
        Dims start(output.dims().size());
        start[0] = to;
        WriteBlock(output, start,
                   PartOf(sender[0], 0, static_cast<int64_t>(from), sender[0].dims()[0]));
      }
    }
  }
  return output;
}

// `given` has the leaves of each member's operands. Returns those of each one's result.
std::vector<Arrays> Collective(const MatchedCollective& match, const std::vector<Arrays>& given) {
  const Instruction& x = *match.collective;
  const CollectiveAttrs& attrs = x.attrs<CollectiveAttrs>();
  const int64_t count = std::ssize(given), d = attrs.dimensions.empty() ? 0 : attrs.dimensions[0];
  std::vector<Arrays> results(count, Literal::Filled(x.shape, {}).Leaves());
  for (size_t leaf = 0; leaf < results[0].size() && match.peer; ++leaf) {
    Arrays all;
    for (const Arrays& operands : given) all.push_back(operands[leaf]);
    const Literal shared = x.Is(Op::kAllGather) ? Joined(all, d)
                           : x.called.empty()   ? all[0]
                                                : Combined(*x.called[0], all);
    for (int64_t own = 0; own < count; ++own) {
      Literal& result = results[own][leaf];
      if (x.Is(Op::kReduceScatter)) {
        result = PartOf(shared, d, own, count);
      } else if (x.Is(Op::kRaggedAllToAll)) {
        result = RaggedExchange(given, own);
      } else if (x.Is(Op::kAllToAll) && attrs.dimensions.empty()) {
        result = given[leaf][own];
      } else if (x.Is(Op::kAllToAll)) {
        Arrays parts;
        for (const Literal& array : all) parts.push_back(PartOf(array, d, own, count));
        result = Joined(parts, d);
      } else if (x.Is(Op::kCollectivePermute)) {
        for (const Dims& pair : attrs.source_target_pairs) {
          if (pair[1] == match.devices[own]) result = all[PositionOf(match.devices, pair[0])];
        }
      } else {
        result = shared;
      }
    }
  }
  return results;
}

class Devices {
 public:
  Devices(const Instruction& x, Values operands, const HostState& host)
      : x_(x),
        program_(*x.called[0]),
        count_(DeviceCountOf(x)),
        rendezvous_(program_, count_),
        sites_(count_),
        values_(count_) {
    for (int64_t device = 0; device < count_; ++device) {
      hosts_.push_back(host.ForDevice(device, program_.module().config));
      hosts_.back().communicate = [this, device](const Instruction& collective, Values given) {
        sites_[device] = rendezvous_.SiteOf(collective);
        values_[device] = Literal::LeavesOf(given);
        fibers_[device].Suspend();
        return Literal::FromLeaves(collective.shape, values_[device]);
      };
      fibers_.emplace_back([this, device, operands] {
        values_[device] =
            Interpret(program_, ArgumentsOf(device, operands), hosts_[device]).Leaves();
        sites_[device] = Rendezvous::kFinished;
      });
    }
  }

  Literal Run(HostState& host) {
    Resume(Sequence(count_));
    for (std::vector<MatchedCollective> matches; !(matches = rendezvous_.Match(sites_)).empty();) {
      for (const MatchedCollective& match : matches) {
        Hold(match);
        Resume(match.devices);
      }
    }
    host.rng_position = hosts_[0].rng_position;
    Literal stacked(x_.shape);
    for (size_t i = 0; const Literal& leaf : stacked.Leaves()) {
      const int64_t bytes = leaf.shape().bytes() / count_;
      for (int64_t device = 0; device < count_; ++device)
        std::copy_n(values_[device][i].data(), bytes, leaf.data() + device * bytes);
      ++i;
    }
    return stacked;
  }

 private:
  Arrays ArgumentsOf(int64_t device, Values operands) const {
    Arrays leaves = Literal::LeavesOf(operands), arguments;
    for (size_t i = 0; const bool is_stacked : WhichAreStacked(x_)) {
      Literal& leaf = leaves[i++];
      if (is_stacked)
        leaf = PartOf(leaf, 0, device, count_)
                   .ViewAs(Shape(leaf.type(), {leaf.dims().begin() + 1, leaf.dims().end()}));
    }
    for (Values rest = leaves; const Instruction* parameter : program_.parameters())
      arguments.push_back(Literal::TakeLeaves(parameter->shape, rest));
    return arguments;
  }

  void Resume(const Dims& devices) {
    for (const int64_t device : devices) {
      fibers_[device].Resume();
      if (fibers_[device].failure()) std::rethrow_exception(fibers_[device].failure());
    }
  }

  void Hold(const MatchedCollective& match) {
    const Instruction& x = *match.collective;
    if (!x.Is(Op::kSend) && !x.Is(Op::kRecv))
      return Place(values_, match.devices, Collective(match, Pick(values_, match.devices)));
    Arrays& own = values_[match.devices[0]];
    if (match.peer && x.Is(Op::kSend)) mail_[match.message] = own;
    own = match.peer && x.Is(Op::kRecv) ? mail_.extract(match.message).mapped()
                                        : Literal::Filled(x.shape, {}).Leaves();
  }

  const Instruction& x_;
  const Computation& program_;
  const int64_t count_;
  Rendezvous rendezvous_;
  Dims sites_;
  std::vector<Arrays> values_;  // that each device has given, or is to be given
  std::map<int64_t, Arrays> mail_;
  std::deque<HostState> hosts_;
  std::deque<Fiber> fibers_;
};

}  // namespace

Literal OnDevices(const Instruction& x, Values operands, HostState& host) {
  return Devices(x, operands, host).Run(host);
}

}  // namespace hlorun::interpreter
