#include "runtime/footprint.h"

#include <absl/container/flat_hash_map.h>

#include "ir/on_devices.h"
#include "support/memory.h"

namespace hlorun {
namespace {

// The others pass on arrays that exist already.
bool MakesArrays(const Instruction& x) {
  return !x.Has(kAliases) && !x.Is(Op::kParameter) && !x.Is(Op::kReshape) && !x.Is(Op::kBitcast) &&
         !x.Is(Op::kCall) && !x.Is(Op::kFusion) && !x.Is(Op::kWhile) && !x.Is(Op::kConditional);
}

}  // namespace

Footprint Footprint::Of(const Plan& plan, int64_t scratch_bytes) {
  Footprint footprint;
  footprint.bytes_ = static_cast<double>(plan.arena_bytes + scratch_bytes);
  for (const Buffer& buffer : plan.buffers) {
    footprint.arrays_.push_back({&buffer.shape, buffer.origin});
    if (buffer.kind == Buffer::Kind::kArena) continue;
    // What is donated is a copy, since the caller's own array is needed again.
    const double copies = buffer.kind == Buffer::Kind::kDonated ? 2 : 1;
    footprint.bytes_ += copies * static_cast<double>(buffer.bytes());
  }
  return footprint;
}

Footprint Footprint::OfInterpreting(const Module& module) {
  Footprint footprint = OfArguments(module);
  absl::flat_hash_map<const Computation*, double> peaks;
  for (const Computation* computation : module.CalledComputations()) {
    const std::vector<int64_t> last_use = computation->LastUses();
    std::vector<double> held(computation->size());
    double now = 0, peak = 0;
    for (const Instruction* x : computation->instructions()) {
      now += held[x->id] = MakesArrays(*x) ? footprint.List(*x) : 0;
      peak = std::max(peak, now);
      const auto copies = static_cast<double>(x->Is(Op::kOnDevices) ? DeviceCountOf(*x) : 1);
      for (const Computation* callee : x->called)
        peak = std::max(peak, now + copies * peaks.at(callee));
      for (const Instruction* operand : x->operands) {
        if (last_use[operand->id] == x->id) now -= std::exchange(held[operand->id], 0);
      }
    }
    peaks[computation] = peak;
  }
  footprint.bytes_ += peaks.at(module.entry);
  return footprint;
}

Footprint Footprint::OfArguments(const Module& module) {
  Footprint footprint;
  for (const Instruction* x : module.entry->parameters()) footprint.bytes_ += footprint.List(*x);
  return footprint;
}

Footprint Footprint::OfElidedConstants(const Module& module) {
  Footprint footprint;
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->Is(Op::kConstant) && !x->IsLiteral()) footprint.bytes_ += footprint.List(*x);
    }
  }
  return footprint;
}

Footprint Footprint::Times(int64_t copies, double other_bytes) const {
  Footprint all = *this;
  all.bytes_ = bytes_ * static_cast<double>(copies) + other_bytes;
  return all;
}

void Footprint::RequireWithin(std::optional<int64_t> limit) const {
  const int64_t available = limit.value_or(AvailableMemory());
  if (bytes_ > static_cast<double>(available)) {
    MachineFailure("the module needs {:.0f} bytes of memory, and {} are available. {}", bytes_,
                   available, LargestBuffers());
  }
}

std::string Footprint::LargestBuffers() const {
  constexpr size_t kShown = 5;
  const auto size = [](const Array& array) { return array.shape->bytes(); };
  std::vector<Array> largest(std::min(kShown, arrays_.size()));
  std::ranges::partial_sort_copy(arrays_, largest, std::greater(), size, size);
  std::string text = "The largest buffers are:";
  for (const auto& [shape, origin] : largest)
    text += fmt::format("\n  {} bytes: {} {}", shape->bytes(), ToString(*shape), origin->name);
  return text;
}

double Footprint::List(const Instruction& x) {
  double bytes = 0;
  for (const Shape* leaf : x.shape.Leaves()) {
    arrays_.push_back({leaf, &x});
    bytes += static_cast<double>(leaf->bytes());
  }
  return bytes;
}

}  // namespace hlorun
