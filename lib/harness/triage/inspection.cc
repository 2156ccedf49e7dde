#include "harness/triage/inspection.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <cmath>
#include <regex>

#include "ir/on_devices.h"
#include "ir/printing/literal_printer.h"

namespace hlorun {
namespace {

enum class Finiteness : uint8_t { kFinite, kInfinite, kNan };

// The worst kind of element, and the position of the first of that kind in its array.
std::pair<Finiteness, int64_t> WorstOf(std::span<const Literal> values) {
  std::pair worst(Finiteness::kFinite, int64_t{0});
  for (const Literal& array : Literal::LeavesOf(values)) {
    for (int64_t i = 0, size = IsInexact(array.type()) ? array.size() : 0; i < size; ++i) {
      const std::complex<double> z = ToComplex(array.type(), array.Get(i));
      if (std::isnan(z.real()) || std::isnan(z.imag())) return {Finiteness::kNan, i};
      if (worst.first == Finiteness::kFinite && std::isinf(std::abs(z)))
        worst = {Finiteness::kInfinite, i};
    }
  }
  return worst;
}

std::string When(const HostState::Moment& moment) {
  return (moment.device ? fmt::format(" on device {}", *moment.device) : "") +
         (moment.iterations.empty()
              ? ""
              : fmt::format(" in loop iteration {}", fmt::join(moment.iterations, ", ")));
}

// Follows each NaN back through the first operand that had one, to where it came in.
class NanTracer {
 public:
  explicit NanTracer(const Module& module) : module_(module) {}

  void Observe(const Instruction& x, const Literal& value, const HostState::Moment& moment) {
    const auto [kind, position] = WorstOf({&value, 1});
    // Devices take turns, and one's NaN is not undone by the next.
    if (kind != Finiteness::kNan)
      return void(moment.device.value_or(0) == 0 && origins_.erase(&x) > 0);
    Operands sources = x.operands;
    for (const Computation* callee : x.called) sources.insert(sources.begin(), callee->root);
    const auto* source =
        std::ranges::find_if(sources, [&](auto* y) { return origins_.contains(y); });
    // The parameter of a callee has what its caller, which is seen only afterwards, was given.
    const bool is_input =
        x.Is(Op::kParameter) && x.id < module_.entry->size() && module_.entry->at(x.id) == &x;
    if (source != sources.end()) {
      latest_ = origins_.at(*source);
    } else if (is_input || x.Is(Op::kConstant)) {
      has_seen_input_ = true;
      latest_ = fmt::format("a NaN comes in with the {} {}\n", Name(x.op), Describe(x));
      if (x.shape.is_array() && x.rank() > 0)
        latest_ += fmt::format(
            "  at [{}]{}\n", fmt::join(Unflatten(position, x.dims()), ", "),
            When({.device = is_input && module_.config.is_stacked ? Unflatten(position, x.dims())[0]
                                                                  : moment.device}));
    } else if (!x.Is(Op::kParameter)) {
      latest_.clear();
    }
    origins_[&x] = latest_;
  }

  bool has_seen_input() const { return has_seen_input_; }
  // Empty for one that has none, or whose NaN was made in the module.
  std::string OriginOf(const Instruction& x) const {
    return origins_.contains(&x) ? origins_.at(&x) : "";
  }

 private:
  const Module& module_;
  absl::flat_hash_map<const Instruction*, std::string> origins_;
  std::string latest_;
  bool has_seen_input_ = false;
};

}  // namespace

std::string FindNan(const Experiment& experiment, const Module& module,
                    const Arguments& arguments) {
  std::string found;
  const std::unique_ptr<Module> copy = module.Clone();
  NanTracer tracer(*copy);
  experiment.Observe(
      *copy, arguments,
      [&](const Instruction& x, std::span<const Literal> operands, const Literal& value,
          const HostState::Moment& moment) {
        tracer.Observe(x, value, moment);
        const bool only_passes_on = x.operands.empty() || x.Has(kAliases) || x.Is(Op::kCall) ||
                                    x.Is(Op::kFusion) || x.Is(Op::kWhile) ||
                                    x.Is(Op::kConditional) || IsOnDevices(x);
        if (!found.empty() || only_passes_on) return;
        const auto [kind, position] = WorstOf({&value, 1});
        // A collective may only have been handed it by another device.
        if (x.Has(kCollective) && (x.called.empty() || tracer.has_seen_input())) return;
        if (kind == Finiteness::kFinite || WorstOf(operands).first >= kind) return;
        found =
            fmt::format("the first {} is made{} by {}\n",
                        kind == Finiteness::kNan ? "NaN" : "infinity", When(moment), Describe(x));
        if (x.Has(kElementwise))
          found += fmt::format("  at [{}]\n", fmt::join(Unflatten(position, x.dims()), ", "));
        for (int64_t i = 0; const Literal& operand : operands) {
          const bool is_aligned = x.Has(kElementwise) && operand.dims() == x.dims();
          found += fmt::format("  operand {} is {}\n", x.operand(i++)->name,
                               is_aligned ? ToString(operand.type(), operand.Get(position))
                                          : ToAbridgedString(operand));
        }
      });
  return tracer.OriginOf(*copy->entry->root) + found;
}

std::string ValuesMatching(const std::string& pattern, const Experiment& experiment,
                           const Module& module, const Arguments& arguments, bool abridges) {
  std::regex names;
  try {
    names = pattern;
  } catch (const std::regex_error& error) {
    BadInput({}, "--print-values={}: {}", pattern, error.what());
  }
  std::string text;
  experiment.Observe(
      *module.Clone(), arguments,
      [&](const Instruction& x, auto, const Literal& value, const HostState::Moment& moment) {
        if (std::regex_search(x.name, names))
          text += fmt::format("{}{} = {}\n", x.name, When(moment),
                              abridges ? ToAbridgedString(value) : ToString(value));
      });
  return text;
}

}  // namespace hlorun
