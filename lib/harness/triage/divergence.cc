#include "harness/triage/divergence.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <set>

#include "harness/compare/judge.h"
#include "harness/metadata.h"
#include "harness/regrouping.h"
#include "ir/builder.h"
#include "ir/printing/attribute_printer.h"
#include "ir/printing/literal_printer.h"
#include "ir/rewrite.h"

namespace hlorun {
namespace {

// A pass gives new names to what it rewrites, but keeps its metadata.
std::string OriginKeyOf(const Instruction& x) {
  const std::string_view metadata = x.annotation("metadata");
  return metadata.empty() ? x.name
                          : fmt::format("{} {} {}", Name(x.op), ToString(x.shape), metadata);
}

// A module's entry, with calls and fusions inlined and the value of each instruction.
struct Side {
  Side(const Experiment& interpreter, const Module& original, const Arguments& given)
      : module(original.Clone()), arguments(Regrouped(given, original)) {
    InlineEvery(Op::kFusion, *module);
    InlineEvery(Op::kCall, *module);
    interpreter.Observe(
        *module, arguments,
        [&](const Instruction& x, auto, const Literal& value, const auto&) { values[&x] = value; });
    for (Instruction* x : module->entry->instructions()) by_origin[OriginKeyOf(*x)].push_back(x);
  }

  std::unique_ptr<Module> module;
  Arguments arguments;
  absl::flat_hash_map<const Instruction*, Literal> values;
  std::map<std::string, Operands> by_origin;
};

using Pair = std::array<Instruction*, 2>;  // of `before`, and of `after`

class Finder {
 public:
  Finder(const Experiment& experiment, std::array<Side, 2> sides,
         const Tolerance::Request& tolerance)
      : experiment_(experiment),
        sides_(std::move(sides)),
        request_(tolerance),
        tolerance_({}, *sides_[0].module),
        judge_(tolerance, experiment, *sides_[0].module, sides_[0].arguments) {
    request_.ignored_outputs.clear();
    const std::array roots = {sides_[0].module->entry->root, sides_[1].module->entry->root};
    for (Instruction* x : sides_[0].module->entry->instructions()) {
      if (Instruction* counterpart = CounterpartOf(*x)) Classify({x, counterpart});
      if (const auto& others = sides_[1].module->entry->parameters();
          x->Is(Op::kParameter) && x->parameter_number() < std::ssize(others))
        Classify({x, others[x->parameter_number()]});
    }
    if (roots[0]->Is(Op::kTuple) && roots[1]->Is(Op::kTuple) &&
        roots[0]->operand_count() == roots[1]->operand_count()) {
      for (int64_t i = 0; i < roots[0]->operand_count(); ++i)
        Classify({roots[0]->operand(i), roots[1]->operand(i)});
    }
    Classify(roots);
  }

  // A pass may also give an instruction another part to play. So the best pair is one where the old
  // value mends the new module, though none does if the fault is in several places.
  std::optional<Divergence> Find() const {
    constexpr size_t kMostTries = 24;
    for (const bool must_mend : {true, false}) {
      for (size_t i = 0; i < disagreeing_.size(); ++i) {
        if (i >= kMostTries && i + kMostTries < disagreeing_.size()) continue;
        const bool is_last = disagreeing_[i][1] == sides_[1].module->entry->root;
        if (must_mend && (is_last || !Mends(disagreeing_[i]))) continue;
        Divergence parts = PartsEndingAt(disagreeing_[i]);
        if (parts.arguments.empty() && !must_mend && !is_last) continue;
        if (!Judge(request_, experiment_, *parts.before, parts.arguments)
                 .Agree(experiment_.Run(*parts.after, parts.arguments),
                        experiment_.Run(*parts.before, parts.arguments)))
          return parts;
      }
    }
    return std::nullopt;
  }

 private:
  bool Mends(const Pair& pair) const {
    const Side &before = sides_[0], &after = sides_[1];
    const Literal& value = before.values.at(pair[0]);
    if (!value.shape().is_array() || pair[1]->Is(Op::kParameter)) return false;
    const std::unique_ptr<Module> mended = after.module->Clone();
    Rewrite(*mended->entry,
            [&, target = mended->entry->at(pair[1]->id)](Builder& b, Instruction& x) {
              return &x == target ? b.Constant(value) : nullptr;
            });
    const Literal& wanted = before.values.at(before.module->entry->root);
    return judge_.Agree(Regrouped(experiment_.Run(*mended, after.arguments), wanted.shape()),
                        wanted);
  }

  // Where several have one origin, the name must tell.
  Instruction* CounterpartOf(const Instruction& x) const {
    const auto others = sides_[1].by_origin.find(OriginKeyOf(x));
    if (others == sides_[1].by_origin.end()) return nullptr;
    if (others->second.size() == 1 && sides_[0].by_origin.at(others->first).size() == 1)
      return others->second[0];
    const auto* named = std::ranges::find(others->second, x.name, &Instruction::name);
    return named != others->second.end() ? *named : nullptr;
  }

  void Classify(const Pair& pair) {
    const Literal &first = sides_[0].values.at(pair[0]), &second = sides_[1].values.at(pair[1]);
    if (!Compatible(first.shape(), second.shape())) return;
    if (!CompareByBounds(second, first, tolerance_).mismatch.empty())
      return disagreeing_.push_back(pair);
    if (pair[0]->Is(Op::kParameter) ||
        (pair[0]->shape.is_array() && !IsMadeOfConstants(*pair[0]))) {
      for (const Instruction* x : pair) shared_.emplace(x, pair[0]);
    }
  }

  static bool IsMadeOfConstants(const Instruction& x) {
    return x.operands.empty() || (x.Is(Op::kBroadcast) && x.operand(0)->Is(Op::kConstant));
  }

  Divergence PartsEndingAt(const Pair& ends) const {
    std::array<std::vector<const Instruction*>, 2> members;
    std::vector<const Instruction*> inputs;
    const auto input_of = [&](const Instruction* x) -> const Instruction* {
      return shared_.contains(x) ? shared_.at(x) : x->Is(Op::kParameter) ? x : nullptr;
    };
    for (size_t side = 0; side < 2; ++side) {
      absl::flat_hash_set<const Instruction*> needed = {ends[side]};
      for (const Instruction* x :
           sides_[side].module->entry->instructions() | std::views::reverse) {
        if (!needed.contains(x)) continue;
        members[side].push_back(x);
        if (input_of(x) == nullptr) needed.insert(x->operands.begin(), x->operands.end());
        if (input_of(x) != nullptr && std::ranges::count(inputs, input_of(x)) == 0)
          inputs.push_back(input_of(x));
      }
    }
    std::ranges::sort(inputs, {}, &Instruction::id);
    const auto part = [&](size_t side) {
      Module borrowing;  // its callees are still the side's, until it is cloned
      borrowing.name = side == 0 ? "before" : "after";
      Computation& entry = *(borrowing.entry = borrowing.AddComputation("main"));
      absl::flat_hash_map<const Instruction*, Instruction*> copies;
      for (int64_t number = 0; const Instruction* input : inputs)
        copies[input] = Builder(entry, *input).Parameter(number++, input->shape);
      for (const Instruction* x : members[side] | std::views::reverse) {
        Operands operands;
        for (const Instruction* operand : x->operands) operands.push_back(copies[operand]);
        entry.root = input_of(x) != nullptr ? copies.at(input_of(x))
                                            : Builder(entry, *x).Clone(*x, operands);
        copies[x] = entry.root;
      }
      return borrowing.Clone();
    };
    Divergence parts{part(0), part(1)};
    for (const Instruction* input : inputs)
      parts.arguments.push_back(sides_[sides_[0].values.contains(input) ? 0 : 1].values.at(input));
    return parts;
  }

  const Experiment& experiment_;
  std::array<Side, 2> sides_;
  Tolerance::Request request_;
  Tolerance tolerance_;
  mutable Judge judge_;  // of the whole modules
  std::vector<Pair> disagreeing_;
  // For those on either side whose values agree, the one of `before`.
  absl::flat_hash_map<const Instruction*, const Instruction*> shared_;
};

std::string LineOf(const Instruction& x) {
  const auto names = x.operands | std::views::transform(&Instruction::name);
  std::string line = fmt::format("{} = {} {}(", x.name, ToString(x.shape), Name(x.op));
  if (x.IsLiteral())
    return line + (x.shape.is_scalar() ? ValuesToString(x.literal()) : "{...}") + ")";
  line += fmt::format("{})", fmt::join(names, ", "));
  AppendAttributes(x.attributes, line);
  return line;
}

std::string LinesOnlyIn(const Module& module, const Module& other, char sign) {
  constexpr int64_t kMostLines = 12;
  std::set<std::string> others;
  for (const Computation* computation : other.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) others.insert(LineOf(*x));
  }
  std::string text;
  int64_t count = 0;
  Origins origins;
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->Is(Op::kParameter) || others.contains(LineOf(*x)) || ++count > kMostLines) continue;
      const std::string origin = origins.Of(*x);
      text += fmt::format("{} {}{}\n", sign, LineOf(*x), origin.empty() ? "" : "  // " + origin);
    }
  }
  return count > kMostLines ? fmt::format("{}{} and {} more\n", text, sign, count - kMostLines)
                            : text;
}

}  // namespace

std::string Differences(const Module& before, const Module& after) {
  return LinesOnlyIn(before, after, '-') + LinesOnlyIn(after, before, '+');
}

Divergence FindDivergence(const Experiment& experiment, const Module& before, const Module& after,
                          const Arguments& arguments, const Tolerance::Request& tolerance) {
  const Experiment interpreter = experiment.AsReference(Backend::kInterpreter);
  const Finder finder(experiment,
                      {Side(interpreter, before, arguments), Side(interpreter, after, arguments)},
                      tolerance);
  return finder.Find().value_or(Divergence{before.Clone(), after.Clone(), arguments});
}

}  // namespace hlorun
