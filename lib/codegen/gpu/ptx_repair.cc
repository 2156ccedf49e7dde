// Three instructions of PTX cannot be trusted:
//
//  - For sm_90 and later, ptxas 12.6 to 13.0 fuses two integer maxima or minima into one VIMNMX3,
//    and drops the negation of an operand on the way. It leaves `not` and `add 1` alone. A driver
//    may assemble PTX of any target for such a card, so all targets are repaired.
//  - ptxas 12.9 loses the constant of the second of two `add.s16x2` that share one (triton#11581).
//  - `neg` and `abs` of a float may give any NaN, where HLO changes only the sign bit.
//
// This works on the text, because LLVM's instruction selection turns every other spelling of a
// negation back into `neg`.
#include "codegen/gpu/ptx_repair.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <vector>

namespace hlorun::codegen::gpu {
namespace {

std::vector<std::string_view> Words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != text.npos;)
    start += words.emplace_back(text.substr(start, text.find_first_of(separators, start) - start))
                 .size();
  return words;
}

// `max.s32 %r1, %r2, %r3;`, or any other line split in the same way.
struct Line {
  explicit Line(std::string_view whole) : text(whole), operands(Words(whole, " \t\n,;{}[]()+")) {
    if (operands.empty()) return;
    opcode = operands.front();
    operands.erase(operands.begin());
  }

  std::string_view name() const { return opcode.substr(0, opcode.find('.')); }
  std::string_view type() const { return opcode.substr(opcode.rfind('.') + 1); }
  bool is_on_floats() const { return type().starts_with('f') || type().starts_with("bf"); }

  std::string_view text, opcode;
  std::vector<std::string_view> operands;  // the result first
};

struct SignBits {
  std::string_view type;
  int width;
  uint64_t mask;
};
constexpr auto kSignBits = std::to_array<SignBits>({{"f16", 16, 0x8000},
                                                    {"bf16", 16, 0x8000},
                                                    {"f16x2", 32, 0x80008000},
                                                    {"bf16x2", 32, 0x80008000},
                                                    {"f32", 32, 0x80000000},
                                                    {"f64", 64, 0x8000000000000000}});

// Whether one NaN is as good as another to it. A `neg` or `abs` before such an instruction is free.
bool IgnoresBitsOfNans(const Line& line) {
  static const std::set<std::string_view> names = {"add",   "sub", "mul", "fma", "div",
                                                   "rcp",   "min", "max", "ex2", "sqrt",
                                                   "rsqrt", "lg2", "setp"};
  return line.is_on_floats() && names.contains(line.name());
}

std::string InHalves(const Line& sum) {
  return fmt::format(
      "\t{{ .reg .b16 a, b, c, d; mov.b32 {{a, b}}, {1}; mov.b32 {{c, d}}, {2};\n"
      "\t  add.s16 a, a, c; add.s16 b, b, d; mov.b32 {0}, {{a, b}}; }}\n",
      sum.operands[0], sum.operands[1], sum.operands[2]);
}

// Of one kernel or function, since each numbers its registers anew.
class FunctionRepair {
 public:
  void Add(std::string_view text) {
    const Line& line = lines_.emplace_back(text);
    const auto read = line.operands | std::views::drop(1);
    if (!IgnoresBitsOfNans(line)) read_as_bits_.insert(read.begin(), read.end());
    if (line.name() == "min" || line.name() == "max") compared_.insert(read.begin(), read.end());
  }

  void AppendTo(std::string& ptx) const {
    for (const Line& line : lines_) {
      const std::string repaired = line.is_on_floats()          ? OnSignBit(line)
                                   : line.opcode == "add.s16x2" ? InHalves(line)
                                                                : WithoutNegation(line);
      ptx += repaired.empty() ? line.text : repaired;
    }
  }

 private:
  // These give nothing for a line that stays.
  std::string OnSignBit(const Line& line) const {
    const bool negates = line.name() == "neg";
    const auto* bits = std::ranges::find(kSignBits, line.type(), &SignBits::type);
    if ((!negates && line.name() != "abs") || line.opcode.find(".ftz") != line.opcode.npos ||
        bits == kSignBits.end() || !read_as_bits_.contains(line.operands[0]))
      return "";
    const uint64_t mask = negates ? bits->mask : ~bits->mask & UINT64_MAX >> (64 - bits->width);
    return fmt::format("\t{}.b{} \t{}, {}, {:#x};\n", negates ? "xor" : "and", bits->width,
                       line.operands[0], line.operands[1], mask);
  }

  // A subtraction counts too, since ptxas may find that it starts from zero, as by peeling a loop.
  std::string WithoutNegation(const Line& line) const {
    const bool negates = line.name() == "neg";
    const bool subtracts = line.opcode == fmt::format("sub.{}", line.type()) &&
                           compared_.contains(line.operands[0]) &&
                           line.operands[2].starts_with('%');
    if (!negates && !subtracts) return "";
    const std::string_view width = line.type().substr(1), result = line.operands[0],
                           first = line.operands[1], last = line.operands.back();
    const auto invert = [&](std::string_view x) {
      return fmt::format("\tnot.b{} \t{}, {};\n", width, result, x);
    };
    const auto add = [&](std::string_view x) {
      return fmt::format("\tadd.s{0} \t{1}, {1}, {2};\n", width, result, x);
    };
    if (negates) return invert(last) + add("1");
    if (first == last) return "";
    return result == first ? invert(first) + add(last) + invert(result)
                           : invert(last) + add(first) + add("1");
  }

  std::vector<Line> lines_;
  std::set<std::string_view> read_as_bits_, compared_;
};

}  // namespace

std::string RepairPtx(std::string_view ptx) {
  std::string repaired;
  while (!ptx.empty()) {
    FunctionRepair function;
    for (std::string_view line; !ptx.empty() && line != "}\n"; ptx.remove_prefix(line.size())) {
      line = ptx.substr(0, std::min(ptx.find('\n'), ptx.size() - 1) + 1);
      function.Add(line);
    }
    function.AppendTo(repaired);
  }
  return repaired;
}

}  // namespace hlorun::codegen::gpu
