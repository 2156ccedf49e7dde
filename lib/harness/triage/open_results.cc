#include "harness/triage/open_results.h"

#include <cmath>

#include "interpreter/interpreter.h"
#include "ir/builder.h"
#include "ir/patterns.h"

namespace hlorun {
namespace {

// What `build` computes from the operands of `x`.
Literal Probe(const Instruction& x, std::span<const Literal> operands,
              const std::function<Instruction*(Builder&, Operands)>& build) {
  const std::unique_ptr<Module> module = ModuleOf(x);
  Builder b(*module->entry, x);
  module->entry->root = build(b, module->entry->root->operands);
  HostState none;
  return Interpret(*module->entry, operands, none);
}

bool HasTiesThatMatter(const Instruction& sort, std::span<const Literal> operands,
                       const Literal& sorted) {
  return !sort.attrs<SortAttrs>().is_stable &&
         sorted != Probe(sort, operands, [&](Builder& b, Operands arrays) {
           for (Instruction*& array : arrays)
             array = b.Reverse(array, sort.attrs<SortAttrs>().dimensions);
           return b.Clone(sort, arrays);
         });
}

bool OverwritesTwice(const Instruction& scatter, std::span<const Literal> operands) {
  if (const std::optional<Op> op = CombinerOp(*scatter.called[0]); op && Has(*op, kCommutative))
    return false;
  const Literal counts = Probe(scatter, operands, [&](Builder& b, const Operands& p) {
    return b.Make(Op::kScatter,
                  {b.Zeros(Shape(Type::kS32, p[0]->dims())), p[p.size() / 2],
                   b.Splat(Shape(Type::kS32, p.back()->dims()), 1.0)},
                  scatter.attributes, {}, {b.Combiner(Op::kAdd, Type::kS32)});
  });
  return std::ranges::any_of(std::views::iota(int64_t{0}, counts.size()),
                             [&](int64_t i) { return counts.Get(i).bits > 1; });
}

// A compiler may combine the initial value any number of times, or not at all.
bool StartsFromNoIdentity(const Instruction& reduction, std::span<const Literal> operands) {
  const Literal changes = Probe(reduction, operands, [&](Builder& b, const Operands& p) {
    const Operands combined = b.Elements(b.Make(Op::kReduce, p, DimsAttrs(), {}, reduction.called));
    Instruction* any = b.Splat(Shape(Type::kPred, p[0]->dims()), 0.0);
    for (size_t i = 0; i < combined.size(); ++i) {
      Instruction* differs = b.Binary(Op::kAnd, b.Compare(Direction::kNe, combined[i], p[i]),
                                      b.Compare(Direction::kEq, p[i], p[i]));
      any = b.Binary(Op::kOr, any, differs);
    }
    return any;
  });
  return changes.size() > 0 && (!changes.IsSplat() || changes.Get(0).bits != 0);
}

bool MeetsPaddingWithNonFinite(const Instruction& convolution, const Literal& filter) {
  const auto pads = [](const WindowDim& dim) {
    return dim.pad_low > 0 || dim.pad_high > 0 || dim.base_dilation > 1;
  };
  return std::ranges::any_of(convolution.attrs<ConvolutionAttrs>().window, pads) &&
         std::ranges::any_of(std::views::iota(int64_t{0}, filter.size()), [&](int64_t i) {
           return !std::isfinite(std::abs(ToComplex(filter.type(), filter.Get(i))));
         });
}

}  // namespace

std::string_view WhatIsLeftOpen(const Instruction& x, std::span<const Literal> operands,
                                const Literal& value) {
  if (x.Is(Op::kSort) && HasTiesThatMatter(x, operands, value)) return "ties, and is not stable";
  if (x.Is(Op::kScatter) && OverwritesTwice(x, operands))
    return "duplicate indices, and overwrites";
  if ((x.Is(Op::kReduce) || x.Is(Op::kReduceWindow)) && StartsFromNoIdentity(x, operands))
    return "an initial value that is no identity";
  if (x.Is(Op::kConvolution) && MeetsPaddingWithNonFinite(x, operands[1]))
    return "padding, and a weight that is not finite";
  return "";
}

}  // namespace hlorun
