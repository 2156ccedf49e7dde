// The text of --emit=kernels. Indices are written out in place, and other values get numbers.
#include <fmt/format.h>

#include <array>
#include <bit>

#include "codegen/kernel/kernel.h"

namespace hlorun::codegen {
namespace {

// In the order of Code.
// clang-format off
constexpr auto kCodeNames = std::to_array<std::string_view>({
    "constant", "variable", "array", "lane", "sum", "div", "mod", "load", "shuffle", "vector", "any",
    "pairs", "bytes", "bf16_pairs", "shared_div", "bf16", "scale", "call",
    "add", "sub", "mul", "div", "rem", "mulhi", "fma", "min", "max",
    "strict_fma",
    "neg", "abs", "copysign", "sqrt", "floor", "ceil", "round", "roundeven",
    "and", "or", "xor", "shl", "shr", "clz", "popcount",
    "eq", "lt", "le", "select", "convert", "bitcast",
});
// clang-format on
static_assert(kCodeNames.size() == static_cast<size_t>(Code::kBitcast) + 1);

std::string ConstantText(Expr x) {
  const int64_t bits = x->bits();
  if (x->rep == Rep::kF32) return fmt::to_string(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  if (x->rep == Rep::kF64) return fmt::to_string(std::bit_cast<double>(bits));
  const int unused = IsSigned(x->rep) ? 64 - BitWidth(x->rep) : 0;
  return fmt::to_string(bits << unused >> unused);
}

class Printer {
 public:
  std::string Print(const Kernel& kernel) && {
    Line(fmt::format("{} of {} {{  // {}", kernel.task ? Use(kernel.task) : "task",
                     kernel.task_count, fmt::join(kernel.schedules, ", ")));
    if (const std::optional<LibrarySort>& sort = kernel.sort)
      Line(fmt::format("  sort({}), {} lines of {}, {} bits", Use(sort->arrays), sort->lines,
                       sort->length, sort->key_bits));
    Print(kernel.body);
    Line("}");
    return std::move(text_);
  }

 private:
  void Print(const Block& block, const Exprs& next = {}) {
    const auto outer = names_;
    ++depth_;
    for (const Statement& statement : block)
      std::visit([&](const auto& form) { Print(form); }, statement.form);
    if (!next.empty()) Line("continue with " + Use(next));
    --depth_;
    names_ = outer;
  }

  void Print(const Store& store) {
    for (const Write& write : store.writes) Use({write.index, write.value});
    for (const Write& write : store.writes) {
      Line(fmt::format(
          "{}[{}] = {}{}{}", Use(write.array), Use(write.index), Use(write.value),
          store.lanes < write.index->lanes ? fmt::format(", first {}", store.lanes) : "",
          store.bypasses_cache ? ", uncached" : ""));
    }
  }

  void Print(const AtomicUpdate& update) {
    const auto& [array, index, value] = update.write;
    Use({index, value});
    Line(fmt::format("atomic {}({}[{}], {})", kCodeNames[static_cast<size_t>(update.operation)],
                     Use(array), Use(index), Use(value)));
  }

  void Print(const Let& let) {
    if (let.value) names_.insert({let.variable, Use(let.value)});
  }

  void Print(const Exchange& exchange) {
    Line(fmt::format("{} = exchange({})", Use(exchange.variable),
                     Use({exchange.value, exchange.source_lane})));
  }

  void Print(const Prefetch& prefetch) {
    Line(fmt::format("prefetch {}[{}]", Use(prefetch.array), Use(prefetch.index)));
  }

  void Print(const Barrier&) { Line("barrier"); }

  void Print(const TensorOp& op) {
    constexpr std::array kNames = {"mma_bf16",        "mma_f16",    "load_matrices",
                                   "load_transposed", "start_copy", "await_copies"};
    std::vector<std::string> arguments;
    for (const auto& [array, index] : op.places)
      arguments.push_back(fmt::format("{}[{}]", Use(array), Use(index)));
    if (!op.operands.empty()) arguments.push_back(Use(op.operands));
    Line(fmt::format("{}{}({})", op.results.empty() ? "" : Use(op.results) + " = ",
                     kNames[static_cast<size_t>(op.kind)], fmt::join(arguments, ", ")));
  }

  void Print(const Branch& branch) {
    Line(fmt::format("if {} {{", Use(branch.condition)));
    Print(branch.if_true);
    if (!branch.if_false.empty()) Line("} else {");
    Print(branch.if_false);
    Line("}");
  }

  void Print(const Loop& loop) {
    Line(fmt::format("{}loop {} from {} {{", loop.results.empty() ? "" : Use(loop.results) + " = ",
                     Use(loop.state), Use(loop.initial)));
    ++depth_;
    Line("while " + Use(loop.condition));
    --depth_;
    Print(loop.body, loop.next);
    Line("}");
  }

  std::string Use(const Exprs& list) {
    std::vector<std::string> names;
    for (const Expr x : list) names.push_back(Use(x));
    return fmt::to_string(fmt::join(names, ", "));
  }

  std::string Use(Expr root) {
    VisitPending(
        root, [&](Expr x) { return !names_.contains(x); }, [](Expr) { return true; },
        [&](Expr x) {
          std::string name = Describe(x);
          const bool is_indexing =
              x->operands.empty() || (x->rep == Rep::kIndex && x->operands[0]->rep == Rep::kIndex);
          if (!is_indexing) {
            Line(fmt::format("%{}: {}{} = {}", x->id, Name(x->rep),
                             x->lanes > 1 ? fmt::format("x{}", x->lanes) : "", name));
            name = fmt::format("%{}", x->id);
          }
          names_[x] = std::move(name);
        });
    return names_.at(root);
  }

  std::string Describe(Expr x) {
    switch (x->code) {
      case Code::kConstant: return ConstantText(x);
      case Code::kVariable: return fmt::format("{}{}", x->name, x->id);
      case Code::kLane: return fmt::format("lane<{}>", x->lanes);
      case Code::kArray:
        return x->slot() == Pool::kScratchSlot ? fmt::format("scratch{}", x->byte_offset())
                                               : fmt::format("buffer{}", x->slot());
      case Code::kLoad: return fmt::format("{}[{}]", Use(x->operands[0]), Use(x->operands[1]));
      case Code::kSum: {
        std::vector<std::string> terms;
        for (size_t i = 0; i < x->operands.size(); ++i) {
          terms.push_back((x->coefficient(i) == 1 ? "" : fmt::format("{}*", x->coefficient(i))) +
                          Use(x->operands[i]));
        }
        if (x->constant_term() != 0) terms.push_back(fmt::to_string(x->constant_term()));
        return fmt::to_string(fmt::join(terms, " + "));
      }
      default:
        return fmt::format(
            "{}({}{}{})", x->Is(Code::kCall) ? x->name : kCodeNames[static_cast<size_t>(x->code)],
            Use(x->operands), x->immediates.empty() ? "" : ", ", fmt::join(x->immediates, " "));
    }
  }

  void Line(std::string_view line) { text_ += fmt::format("{:{}}{}\n", "", 2 * depth_, line); }

  absl::flat_hash_map<Expr, std::string> names_;
  std::string text_;
  int depth_ = 0;
};

}  // namespace

std::string ToString(const Kernel& kernel) { return Printer().Print(kernel); }

}  // namespace hlorun::codegen
