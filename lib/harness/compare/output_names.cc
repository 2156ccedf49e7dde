#include "harness/compare/output_names.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "harness/metadata.h"

namespace hlorun {
namespace {

// An output that takes over a parameter's buffer is the next value of that parameter.
std::string DonorOf(const Module& module, int64_t leaf) {
  const std::vector<Instruction*>& parameters = module.entry->parameters();
  const auto alias = std::ranges::find(module.config.aliases, Dims{leaf}, &Alias::output_index);
  const bool is_found =
      alias != module.config.aliases.end() && alias->input < std::ssize(parameters);
  return is_found ? ScopeOf(*parameters[alias->input]) : "";
}

}  // namespace

OutputNames::OutputNames(const Module& module) {
  const Instruction& root = *module.entry->root;
  is_lone_ = !root.shape.is_tuple();
  const int64_t count = root.shape.LeafCount();
  if (is_lone_ || count != std::ssize(root.shape.elements)) return;
  // The reader of StableHLO leaves JAX's paths there.
  names_ = absl::StrSplit(ScopeOf(root), ';');
  if (std::ssize(names_) == count) return;
  names_.clear();
  for (int64_t leaf = 0; leaf < count; ++leaf) {
    const std::string donor = DonorOf(module, leaf);
    names_.push_back(!donor.empty()        ? "the new " + donor
                     : root.Is(Op::kTuple) ? ScopeOf(*root.operand(leaf))
                                           : "");
  }
}

std::string OutputNames::Of(int64_t leaf) const {
  if (is_lone_) return "the result";
  return leaf < std::ssize(names_) && !names_[leaf].empty()
             ? fmt::format("{} (#{})", names_[leaf], leaf)
             : fmt::format("output {}", leaf);
}

std::string OutputNames::Of(const Dims& leaves) const {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (const int64_t leaf : leaves | std::views::take(kMostNamed)) names.push_back(Of(leaf));
  return fmt::format(
      "{}{}", fmt::join(names, ", "),
      leaves.size() > kMostNamed ? fmt::format(" and {} more", leaves.size() - kMostNamed) : "");
}

}  // namespace hlorun
