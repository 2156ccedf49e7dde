#include "harness/reports/graph.h"

#include <absl/container/flat_hash_map.h>

#include "harness/metadata.h"
#include "harness/reports/markup.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

std::string Cut(std::string text, size_t length) {
  return text.size() > length ? text.substr(0, length - 2) + ".." : std::move(text);
}

// The ops in it that compute, or those that lead kernels if there are any.
std::string SummaryOf(const Instruction& x, bool wants_all) {
  if (!x.Is(Op::kFusion))
    return wants_all || LeadsKernel(x.op) ? std::string(Name(x.op)) + " " : "";
  std::string summary;
  for (const Instruction* inner : x.called[0]->instructions()) {
    if (!inner->operands.empty()) summary += SummaryOf(*inner, wants_all);
  }
  return summary;
}

std::string TooltipOf(const Instruction& x, int depth, Origins& origins) {
  const std::string origin = x.Is(Op::kFusion) ? "" : origins.Of(x);
  std::string text = fmt::format("{:{}}{} = {} {}{}\n", "", 2 * depth, x.name, ToString(x.shape),
                                 Name(x.op), origin.empty() ? "" : ", from " + origin);
  if (!x.Is(Op::kFusion)) return text;
  for (const Instruction* inner : x.called[0]->instructions())
    text += inner->operands.empty() ? "" : TooltipOf(*inner, depth + 1, origins);
  return text;
}

}  // namespace

std::string DotOf(const Module& module) {
  absl::flat_hash_map<const Computation*, size_t> numbers;
  std::string text = "digraph {\n  node [shape=box, fontname=Helvetica];\n", edges;
  for (const Computation* computation : module.Computations()) {
    const size_t number = numbers.size();
    numbers[computation] = number;
    text += fmt::format("  subgraph cluster{} {{\n    label=<{}>;\n", number,
                        Escaped(computation->name));
    for (const Instruction* x : computation->instructions()) {
      text += fmt::format("    n{}_{} [label=<<b>{}</b><br/>{} {}>];\n", number, x->id,
                          Escaped(x->name), Name(x->op), Escaped(Cut(ToString(x->shape), 60)));
      for (const Instruction* operand : x->operands)
        edges += fmt::format("  n{0}_{1} -> n{0}_{2};\n", number, operand->id, x->id);
      for (const Computation* callee : x->called) {
        edges += fmt::format("  n{}_{} -> n{}_{} [style=dashed];\n", numbers.at(callee),
                             callee->root->id, number, x->id);
      }
    }
    text += "  }\n";
  }
  return text + edges + "}\n";
}

// Parameters and constants are left to their users' tooltips, and tuples' elements stand where the
// tuple does, or a real model would be mostly those.
std::string SvgOf(const Computation& computation, Origins& origins) {
  constexpr int64_t kWidth = 190, kHeight = 36, kColumn = 205, kRow = 56, kMostColumns = 5;
  std::vector<std::optional<std::pair<int64_t, int64_t>>> places(computation.size());
  std::vector<int64_t> row_sizes;
  std::string edges, nodes;
  for (const Instruction* x : computation.instructions()) {
    if (x != computation.root && (x->Is(Op::kGetTupleElement) || x->Is(Op::kReshape)))
      places[x->id] = places[x->operand(0)->id];
    if (x != computation.root && (x->Is(Op::kGetTupleElement) || x->Is(Op::kReshape) ||
                                  x->Is(Op::kParameter) || x->Is(Op::kConstant)))
      continue;
    int64_t row = std::max<int64_t>(std::ssize(row_sizes) - 2, 0);
    for (const Instruction* operand : x->operands)
      row = places[operand->id] ? std::max(row, places[operand->id]->second / kRow + 1) : row;
    while (row < std::ssize(row_sizes) && row_sizes[row] == kMostColumns) ++row;
    row_sizes.resize(std::max(std::ssize(row_sizes), row + 1));
    const auto [left, top] = places[x->id].emplace(row_sizes[row]++ * kColumn + 30, row * kRow + 2);
    for (const Instruction* operand :
         x->Is(Op::kTuple) && x->operand_count() > 20 ? Operands() : x->operands) {
      if (!places[operand->id]) continue;
      const auto [from_left, from_top] = *places[operand->id];
      const int64_t swing = top - from_top > kRow ? kWidth * 3 / 4 : 0;
      edges += fmt::format(R"(<path d="M{} {}C{} {} {} {} {} {}"/>)", from_left + kWidth / 2,
                           from_top + kHeight, from_left + kWidth / 2 - swing, from_top + kRow,
                           left + kWidth / 2 - swing, top - kRow + kHeight, left + kWidth / 2, top);
    }
    const std::string heroes = SummaryOf(*x, false);
    nodes += fmt::format(
        R"svg(<g class="{}" transform="translate({} {})"><title>{}</title><rect width="{}" height="{}" rx="5"/>)svg"
        R"(<text x="7" y="15">{}</text><text x="7" y="29" class="dim">{}</text></g>)",
        heroes.empty() ? "map" : "hero", left, top, Escaped(TooltipOf(*x, 0, origins)), kWidth,
        kHeight, Escaped(Cut(heroes.empty() ? SummaryOf(*x, true) : heroes + "in " + x->name, 29)),
        Escaped(Cut(ToString(x->shape), 29)));
  }
  return fmt::format(R"(<svg class="graph" width="{}" height="{}">{}{}</svg>)",
                     std::ranges::max(row_sizes) * kColumn + 30, std::ssize(row_sizes) * kRow,
                     edges, nodes);
}

}  // namespace hlorun
