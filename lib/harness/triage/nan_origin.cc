// Origins go by an array's memory, which the interpreter shares among all that only pass it on. So
// tuples, calls and loops need no code here.
#include "harness/triage/nan_origin.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <cmath>

#include "harness/triage/inspection.h"
#include "ir/on_devices.h"
#include "ir/printing/literal_printer.h"

namespace hlorun {
namespace {

enum Kind : uint8_t { kNan, kInfinity };

bool IsAt(Kind kind, const Literal& array, int64_t position) {
  if (!IsInexact(array.type())) return false;
  const std::complex<double> z = ToComplex(array.type(), array.Get(position));
  const bool is_nan = std::isnan(z.real()) || std::isnan(z.imag());
  return kind == kNan ? is_nan : !is_nan && (std::isinf(z.real()) || std::isinf(z.imag()));
}

Dims PositionsOf(Kind kind, const Literal& array) {
  Dims positions;
  for (int64_t i = 0, size = IsInexact(array.type()) ? array.size() : 0; i < size; ++i) {
    if (IsAt(kind, array, i)) positions.push_back(i);
  }
  return positions;
}

struct Origin {
  int64_t time;
  std::string report;  // empty for an infinity that comes in, as a mask does
};
using Source = std::shared_ptr<const Origin>;

Source Earlier(const Source& a, const Source& b) {
  if (a == nullptr || b == nullptr) return a == nullptr ? b : a;
  return std::pair(a->report.empty(), a->time) <= std::pair(b->report.empty(), b->time) ? a : b;
}

struct Step {
  const Instruction& x;
  std::span<const Literal> operands;
  const HostState::Checkpoint& checkpoint;
};

class Tracer {
 public:
  explicit Tracer(const Module& module) : module_(module) {}

  void Observe(const Step& step, const Literal& value) {
    if (step.x.Is(Op::kOutfeed)) NoteOutput(step.operands[0]);
    for (const Literal& array : value.Leaves()) {
      if (!IsInexact(array.type())) continue;
      for (const Kind kind : {kNan, kInfinity}) {
        const Source known = PassesOn(step.x) ? SourceOf(kind, array) : nullptr;
        const Dims positions = known == nullptr ? PositionsOf(kind, array) : Dims();
        if (known == nullptr && positions.empty()) {
          arrays_[kind].erase(array.data());
          continue;
        }
        const Source source = known != nullptr ? known : Trace(kind, step, array, positions);
        arrays_[kind][array.data()] = {array.shared_data(), source};
        if (source != nullptr) latest_[kind] = source;
      }
    }
  }

  void NoteOutput(const Literal& value) {
    for (const Literal& array : value.Leaves()) {
      for (const Kind kind : {kNan, kInfinity})
        reaching_[kind] = Earlier(reaching_[kind], SourceOf(kind, array));
    }
  }

  NanFinding Finding() const {
    const Source& source = reaching_[kNan] != nullptr ? reaching_[kNan] : reaching_[kInfinity];
    return {source != nullptr ? source->report : "", first_made_};
  }

 private:
  bool IsInput(const Instruction& x) const {
    return x.Is(Op::kParameter) && x.id < module_.entry->size() && module_.entry->at(x.id) == &x;
  }

  bool PassesOn(const Instruction& x) const {
    return (x.Has(kAliases) && !x.Is(Op::kCopy)) || (x.Is(Op::kParameter) && !IsInput(x)) ||
           x.Is(Op::kCall) || x.Is(Op::kFusion) || x.Is(Op::kWhile) || x.Is(Op::kConditional) ||
           x.Is(Op::kOnDevices);
  }

  Source SourceOf(Kind kind, const Literal& array) const {
    const auto found = arrays_[kind].find(array.data());
    const bool is_alive = found != arrays_[kind].end() && !found->second.first.expired();
    return is_alive ? found->second.second : nullptr;
  }

  Source Trace(Kind kind, const Step& step, const Literal& array, const Dims& positions) {
    const Instruction& x = step.x;
    // Devices get copies of their pieces, and are handed each other's values.
    if (PassesOn(x)) return latest_[kind];
    if (x.operands.empty() || x.Is(Op::kInfeed)) return ComingIn(kind, step, array, positions[0]);
    if (!x.Has(kElementwise) || x.shape.is_tuple() || x.Is(Op::kBitcastConvert)) {
      Source source = AmongOperands(kind, step);
      if (source == nullptr && x.Has(kCollective)) source = latest_[kind];
      // A mask or an initial value of -inf does not account for a sum that overflows.
      const bool may_overflow = kind == kInfinity && x.Has(kReduces) && source != nullptr &&
                                source->report.empty() &&
                                PositionsOf(kind, step.operands[0]).empty();
      return source != nullptr && !may_overflow ? source : Made(kind, step, array, positions[0]);
    }
    Source source;
    bool is_made = false;
    for (const int64_t position : positions) {
      const std::optional<Source> given = AtElement(kind, step, position);
      if (given) source = Earlier(source, *given);
      if (!given && !std::exchange(is_made, true))
        source = Earlier(source, Made(kind, step, array, position));
    }
    return source;
  }

  Source AmongOperands(Kind kind, const Step& step) const {
    Source source;
    for (const Literal& operand : Literal::LeavesOf(step.operands))
      source = Earlier(source, SourceOf(kind, operand));
    return source;
  }

  // Nothing if no operand that this element is made from has one.
  std::optional<Source> AtElement(Kind kind, const Step& step, int64_t position) const {
    const auto own = [&](const Literal& operand) { return operand.dims().empty() ? 0 : position; };
    std::span<const Literal> operands = step.operands;
    if (step.x.Is(Op::kSelect))
      operands = operands.subspan(operands[0].Get(own(operands[0])).bits != 0 ? 1 : 2, 1);
    std::optional<Source> source;
    for (const Literal& operand : operands) {
      if (IsAt(kind, operand, own(operand)))
        source = Earlier(source.value_or(nullptr), SourceOf(kind, operand));
    }
    return source;
  }

  Source ComingIn(Kind kind, const Step& step, const Literal& array, int64_t position) {
    if (kind == kInfinity) return std::make_shared<Origin>(Origin{++time_, ""});
    const Instruction& x = step.x;
    std::string report = fmt::format("a NaN comes in with the {} {}\n", Name(x.op), Describe(x));
    if (const Dims index = Unflatten(position, array.dims()); !index.empty()) {
      const bool is_stacked = IsInput(x) && module_.config.is_stacked;
      report += fmt::format("  at [{}]{}\n", fmt::join(index, ", "),
                            When({.device = is_stacked ? index[0] : step.checkpoint.device}));
    }
    return std::make_shared<Origin>(Origin{++time_, report});
  }

  Source Made(Kind kind, const Step& step, const Literal& array, int64_t position) {
    const Instruction& x = step.x;
    if (first_made_.empty()) first_made_ = Describe(x);
    std::string report =
        fmt::format("the first {} is made{} by {}\n", kind == kNan ? "NaN" : "infinity",
                    When(step.checkpoint), Describe(x));
    if (x.Has(kElementwise))
      report += fmt::format("  at [{}]\n", fmt::join(Unflatten(position, array.dims()), ", "));
    for (int64_t i = 0; const Literal& operand : step.operands) {
      const bool is_aligned = x.Has(kElementwise) && operand.dims() == array.dims();
      report += fmt::format(
          "  operand {} is {}\n", x.operand(i++)->name,
          is_aligned ? ToString(operand.type(), operand.Get(position)) : ToAbridgedString(operand));
    }
    if (const Source infinity = kind == kNan ? AmongOperands(kInfinity, step) : nullptr)
      report = infinity->report + report;
    return std::make_shared<Origin>(Origin{++time_, report});
  }

  const Module& module_;
  // Each by kind.
  std::array<absl::flat_hash_map<const std::byte*, std::pair<std::weak_ptr<std::byte>, Source>>, 2>
      arrays_;
  std::array<Source, 2> latest_, reaching_;
  int64_t time_ = 0;
  std::string first_made_;
};

}  // namespace

NanFinding FindNan(const Experiment& experiment, const Module& module, const Arguments& arguments) {
  const std::unique_ptr<Module> copy = module.Clone();
  Tracer tracer(*copy);
  tracer.NoteOutput(
      experiment.Observe(*copy, arguments,
                         [&](const Instruction& x, std::span<const Literal> operands,
                             const Literal& value, const HostState::Checkpoint& checkpoint) {
                           tracer.Observe({x, operands, checkpoint}, value);
                         }));
  return tracer.Finding();
}

}  // namespace hlorun
