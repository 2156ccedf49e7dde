#include "harness/reports/profile.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>
#include <set>

#include "harness/metadata.h"
#include "ir/custom_call.h"

namespace hlorun {
namespace {

struct Contents {
  double operations = 0;
  std::vector<std::string> names;
  std::set<int64_t> lines;
  // Of those that say where in the user's program they come from, the one that does most.
  const Instruction* chief = nullptr;
};

class Describer {
 public:
  Contents Of(const Instruction& x) {
    Contents contents;
    Add(x, contents);
    return contents;
  }

 private:
  void Add(const Instruction& x, Contents& contents) {
    if (x.Is(Op::kFusion)) {
      for (const Instruction* inner : x.called[0]->instructions()) Add(*inner, contents);
    } else if (!x.Is(Op::kParameter) && !x.Is(Op::kConstant) && !x.Has(kAliases) &&
               !x.Is(Op::kBroadcast) && !x.Is(Op::kReshape)) {
      contents.operations += OperationsOf(x);
      if (!x.annotation("metadata").empty() &&
          (contents.chief == nullptr || OperationsOf(x) >= OperationsOf(*contents.chief)))
        contents.chief = &x;
      contents.names.push_back(x.name);
      if (x.location.source != nullptr && x.location.source->places.empty())
        contents.lines.insert(LineOf(x.location));
    }
  }

  int64_t LineOf(const Location& location) {
    const std::string& text = location.source->text;
    for (size_t at = line_ends_.empty() ? 0 : text.size(); at < text.size(); ++at)
      line_ends_.push_back(at = std::min(text.find('\n', at), text.size()));
    return std::ranges::lower_bound(line_ends_, location.offset) - line_ends_.begin() + 1;
  }

  std::vector<size_t> line_ends_;
};

template <typename List>
std::string Abridged(const List& list) {
  constexpr size_t kShown = 6;
  return fmt::format(
      "{}{}", fmt::join(list.begin(), std::next(list.begin(), std::min(list.size(), kShown)), " "),
      list.size() > kShown ? " ..." : "");
}

struct Row {
  const Instruction* instruction;
  double milliseconds = 0, count = 0;
};

std::map<const Instruction*, Row> RowsOf(std::span<const KernelRun> runs) {
  std::map<const Instruction*, Row> rows;
  // A loop is recorded after the kernels that it called, and its time includes theirs.
  for (size_t i = 0; i < runs.size(); ++i) {
    double own = runs[i].duration_ms;
    for (size_t after = i; after > 0 && runs[after - 1].device == runs[i].device &&
                           runs[after - 1].start_ms > runs[i].start_ms;
         --after)
      own -= runs[after - 1].duration_ms;
    // A collective's time is mostly that of the devices which it waits for.
    if (runs[i].instruction->Has(kCollective)) continue;
    Row& row = rows[runs[i].instruction];
    row = {runs[i].instruction, row.milliseconds + own, row.count + 1};
  }
  return rows;
}

// Longest first.
std::vector<Row> MedianRows(std::span<const std::vector<KernelRun>> executions) {
  std::map<const Instruction*, std::vector<Row>> samples;
  for (const std::vector<KernelRun>& runs : executions) {
    for (const auto& [instruction, row] : RowsOf(runs)) samples[instruction].push_back(row);
  }
  std::vector<Row> medians;
  for (auto& [instruction, rows] : samples) {
    std::ranges::sort(rows, {}, &Row::milliseconds);
    medians.push_back(rows[rows.size() / 2]);
  }
  std::ranges::sort(medians, std::greater(), &Row::milliseconds);
  return medians;
}

using Totals = std::map<std::string, double>;  // kernels of unknown origin have the empty name

std::string Listed(const Totals& totals, double whole, std::string_view kind) {
  constexpr size_t kShown = 12;
  if (totals.size() == totals.count("")) return "";
  std::vector<std::pair<double, std::string>> rows;
  for (const auto& [name, milliseconds] : totals)
    rows.emplace_back(milliseconds, name.empty() ? "(unknown)" : name);
  std::ranges::sort(rows, std::greater());
  if (rows.size() > kShown + 1) {
    for (size_t i = kShown + 1; i < rows.size(); ++i) rows[kShown].first += rows[i].first;
    rows[kShown].second = fmt::format("({} others)", rows.size() - kShown);
    rows.resize(kShown + 1);
  }
  std::string text = fmt::format("\n{:>9} {:>6}  {}\n", "ms", "share", kind);
  for (const auto& [milliseconds, name] : rows)
    text += fmt::format("{:9.3f} {:5.1f}%  {}\n", milliseconds, 100 * milliseconds / whole, name);
  return text;
}

}  // namespace

double OperationsOf(const Instruction& x) {
  const auto size = static_cast<double>(x.shape.size());
  if (x.Is(Op::kDot))
    return 2 * size *
           static_cast<double>(
               Product(Pick(x.operand(0)->dims(), x.attrs<DotAttrs>().lhs_contracting)));
  if (LibraryRoutineOf(x) == LibraryRoutine::kCublasMatmul) {
    const Dims depth = Pick(x.operand(0)->dims(), ConfigOf<GemmCall>(x).dot.lhs_contracting);
    return 2 * static_cast<double>(MainResult(x).size()) * static_cast<double>(Product(depth));
  }
  if (LibraryRoutineOf(x) == LibraryRoutine::kCudnnConvolution) {
    const ConvForm form = ConfigOf<ConvCall>(x).form;
    const Shape &filter = form == ConvForm::kBackwardFilter ? MainResult(x) : x.operand(1)->shape,
                &output = form == ConvForm::kBackwardInput    ? x.operand(0)->shape
                          : form == ConvForm::kBackwardFilter ? x.operand(1)->shape
                                                              : MainResult(x);
    const int64_t terms =
        filter.size() / filter.dims[x.attrs<CustomCallAttrs>().convolution.labels.filter[0]];
    return 2 * static_cast<double>(output.size()) * static_cast<double>(terms);
  }
  if (x.Is(Op::kConvolution)) {
    const Dims filter = Pick(x.operand(1)->dims(), x.attrs<ConvolutionAttrs>().labels.filter);
    double terms = static_cast<double>(Product({filter.begin() + 1, filter.end()}));
    for (const WindowDim& dimension : x.attrs<ConvolutionAttrs>().window)
      terms /= static_cast<double>(dimension.base_dilation);  // the rest are holes
    return 2 * size * terms;
  }
  return x.Is(Op::kReduce)     ? static_cast<double>(x.operand(0)->shape.size())
         : x.Has(kElementwise) ? size
                               : 0;
}

std::string ProfileTable(std::span<const std::vector<KernelRun>> executions) {
  const std::vector<Row> rows = MedianRows(executions);
  double total = 0;
  for (const Row& row : rows) total += row.milliseconds;
  Totals by_scope, by_line;
  Describer describer;
  Origins origins;
  std::string table = fmt::format("{:>9} {:>6} {:>6} {:>8} {:>7}  result: instructions (lines)\n",
                                  "ms", "share", "runs", "GFLOP/s", "GB/s");
  for (const auto& [x, milliseconds, count] : rows) {
    const Contents contents = describer.Of(*x);
    int64_t bytes = x->shape.TotalBytes();
    for (const Instruction* operand : x->operands) bytes += operand->shape.TotalBytes();
    const double billions_per_second =
        x->Is(Op::kWhile) || x->Is(Op::kConditional) ? 0 : count / milliseconds / 1e6;
    table +=
        fmt::format("{:9.3f} {:5.1f}% {:6} {:8.1f} {:7.1f}  {}: {} ({})\n", milliseconds,
                    100 * milliseconds / total, count, contents.operations * billions_per_second,
                    static_cast<double>(bytes) * billions_per_second,
                    ToString(x->shape.LeafCount() > 0 ? *x->shape.Leaves()[0] : x->shape),
                    Abridged(contents.names), Abridged(contents.lines));
    if (const std::string origin = contents.chief != nullptr ? origins.Of(*contents.chief) : "";
        !origin.empty())
      table.insert(table.size() - 1, " from " + origin);
    const std::string name = contents.chief != nullptr ? ScopeOf(*contents.chief) : "",
                      line = contents.chief != nullptr ? origins.LineOf(*contents.chief) : "";
    by_scope[name.substr(0, name.rfind('/'))] += milliseconds;
    by_line[line] += milliseconds;
  }
  return table + fmt::format("{:9.3f} in all\n", total) + Listed(by_scope, total, "scope") +
         Listed(by_line, total, "source line");
}

std::string TraceOf(std::span<const KernelRun> runs) {
  using Json = nlohmann::json;
  Json events = Json::array();
  std::set<int64_t> named;
  Origins origins;
  for (const auto& [x, start_ms, duration_ms, device] : runs) {
    const int64_t track = device ? *device + 1 : 0;
    if (device && named.insert(track).second) {
      events.push_back({{"name", "thread_name"},
                        {"ph", "M"},
                        {"pid", 0},
                        {"tid", track},
                        {"args", {{"name", fmt::format("device {}", *device)}}}});
    }
    events.push_back({{"name", x->name},
                      {"ph", "X"},
                      {"ts", 1000 * start_ms},
                      {"dur", 1000 * duration_ms},
                      {"pid", 0},
                      {"tid", track},
                      {"args", {{"shape", ToString(x->shape)}, {"from", origins.Of(*x)}}}});
  }
  return Json{{"traceEvents", events}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace hlorun
