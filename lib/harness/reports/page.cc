#include "harness/reports/page.h"

#include <cmath>

#include "harness/reports/graph.h"
#include "harness/reports/markup.h"
#include "harness/reports/profile.h"
#include "ir/values/magnitude.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 14px system-ui, sans-serif; margin: 24px; color: #1d2430; background: #fff }
h1 { font-size: 20px } h2 { font-size: 15px; margin: 0 0 8px }
main { display: flex; flex-wrap: wrap; gap: 16px }
section { flex: 1 1 560px; min-width: 0; border: 1px solid #d5dae2; border-radius: 8px; padding: 14px }
section > div { max-height: 380px; overflow: auto }
pre { margin: 0; font-size: 12px }
text { font-size: 11px } .dim { fill: #5d6778 }
.graph path { fill: none; stroke: #9aa4b5 } .graph g:hover rect { stroke: #1d2430 }
.map rect { fill: #eef1f6; stroke: #c3cad6 } .hero rect { fill: #d8e7ff; stroke: #7fa6e6 }
.bar { fill: #5b8def; stroke: #fff; stroke-width: 0.5 })";

constexpr double kChartWidth = 540, kChartHeight = 240;

std::string Section(std::string_view title, std::string_view body) {
  return fmt::format("<section><h2>{}</h2><div>{}</div></section>\n", title, body);
}

std::string Chart(std::string_view shapes, std::string_view caption) {
  return fmt::format(R"(<svg width="{}" height="{}">{}<text y="{}" class="dim">{}</text></svg>)",
                     kChartWidth, kChartHeight + 34, shapes, kChartHeight + 30, caption);
}

std::string Box(double left, double top, double width, double height, std::string_view attributes,
                std::string_view tooltip) {
  return fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" {}><title>{}</title></rect>)",
      left, top, width, height, attributes, Escaped(tooltip));
}

struct BufferLife {
  std::string name;
  int64_t offset, bytes, first_use, last_use;
};

std::vector<BufferLife> BufferLives(const Program& program) {
  std::vector<BufferLife> lives;
  if (program.plan() == nullptr) return lives;
  int64_t end = program.plan()->arena_bytes;  // results are drawn above the arena
  for (const Buffer& buffer : program.plan()->buffers) {
    const bool is_result = buffer.kind == Buffer::Kind::kResult;
    if (buffer.kind != Buffer::Kind::kArena && !is_result) continue;
    lives.push_back({buffer.origin->name, is_result ? end : buffer.offset, buffer.bytes(),
                     buffer.first_use, buffer.last_use});
    if (is_result) end += buffer.bytes();
  }
  return lives;
}

std::string Timeline(const std::vector<BufferLife>& buffers) {
  double steps = 1, bytes = 1;
  for (const BufferLife& life : buffers) {
    steps = std::max(steps, static_cast<double>(life.last_use + 1));
    bytes = std::max(bytes, static_cast<double>(life.offset + life.bytes));
  }
  const auto across = [&](int64_t count) {
    return static_cast<double>(count) * kChartWidth / steps;
  };
  const auto down = [&](int64_t count) {
    return static_cast<double>(count) * kChartHeight / bytes;
  };
  std::string boxes;
  for (const auto& [name, offset, size, first, last] : buffers) {
    boxes += Box(across(first), down(offset), across(last + 1 - first), std::max(down(size), 1.0),
                 R"(class="bar")", fmt::format("{}: {} bytes", name, size));
  }
  return Chart(
      boxes,
      fmt::format("Steps from left to right; the arena's {:.0f} bytes from top to bottom", bytes));
}

// The errors of the array that has the largest, relative to its typical magnitude.
std::string ErrorSections(const Literal& actual, const Literal& expected) {
  constexpr int64_t kMostCells = 60, kDecades = 12;
  std::vector<double> worst;
  Shape shape;
  const std::vector<Literal> wanted = expected.Leaves();
  for (size_t leaf = 0; const Literal& array : actual.Leaves()) {
    const Literal& truth = wanted[leaf++];
    std::vector<double> errors(array.shape().is_array() ? array.size() : 0);
    const double typical = errors.empty() ? 0 : MagnitudesOf(truth).typical;
    for (int64_t i = 0; i < std::ssize(errors); ++i) {
      const std::complex<double> a = ToComplex(array.type(), array.Get(i)),
                                 e = ToComplex(array.type(), truth.Get(i));
      const bool are_alike = a == e || (std::isnan(std::abs(a)) && std::isnan(std::abs(e)));
      errors[i] = are_alike ? 0 : std::isnan(std::abs(a - e)) ? INFINITY : std::abs(a - e);
    }
    for (double& error : errors) error /= typical > 0 ? typical : 1;
    if (!errors.empty() && (worst.empty() || std::ranges::max(errors) > std::ranges::max(worst)))
      std::tie(worst, shape) = std::pair(errors, array.shape());
  }
  if (worst.empty()) return "";

  const int64_t columns = shape.dims.empty() ? 1 : shape.dims.back(), rows = shape.size() / columns;
  const int64_t across = std::min(columns, kMostCells), down = std::min(rows, kMostCells);
  std::vector<double> cells(across * down), counts(kDecades);
  const auto decade = [](double error) {
    return std::clamp<double>(std::floor(std::log10(error)) + kDecades - 1, 0, kDecades - 1);
  };
  for (int64_t i = 0; i < shape.size(); ++i) {
    double& cell = cells[i / columns * down / rows * across + i % columns * across / columns];
    cell = std::max(cell, worst[i]);
    ++counts[static_cast<size_t>(decade(worst[i]))];
  }
  std::string map, bars;
  const double width = kChartWidth / static_cast<double>(across),
               height = kChartHeight / static_cast<double>(down), largest = std::ranges::max(cells);
  for (int64_t i = 0; i < std::ssize(cells); ++i) {
    const int64_t row = i / across, column = i % across;
    const double heat = cells[i] == largest ? 1 : std::sqrt(cells[i] / largest);
    map += Box(static_cast<double>(column) * width, static_cast<double>(row) * height, width + 0.5,
               height + 0.5, fmt::format(R"svg(fill="hsl(8 85% {:.0f}%)")svg", 97 - 55 * heat),
               fmt::format("from row {}, column {}: {:.2g}", CeilDiv(row * rows, down),
                           CeilDiv(column * columns, across), cells[i]));
  }
  for (int64_t i = 0; i < kDecades; ++i) {
    const double left = static_cast<double>(i) * kChartWidth / kDecades,
                 tall = kChartHeight * std::log1p(counts[i]) / std::log1p(std::ranges::max(counts));
    bars += Box(left, kChartHeight - tall, kChartWidth / kDecades, tall, R"(class="bar")",
                fmt::format("{} elements", counts[i]));
    bars += fmt::format(R"(<text x="{}" y="{}">{}</text>)", left + 6, kChartHeight + 13,
                        i == 0 ? "less" : fmt::format("1e{}", i + 1 - kDecades));
  }
  return Section("Where the errors are",
                 Chart(map, Escaped(ToString(shape)) +
                                ", its last dimension from left to right. Darker is worse")) +
         Section("How large they are",
                 Chart(bars, "Elements (log scale) by their error over the mean magnitude"));
}

}  // namespace

std::string PageOf(const PageContents& contents) {
  std::string sections = contents.messages.empty()
                             ? ""
                             : Section("Outcome", "<pre>" + Escaped(contents.messages) + "</pre>");
  if (contents.mismatch &&
      Compatible(contents.mismatch->first.shape(), contents.mismatch->second.shape())) {
    sections += ErrorSections(contents.mismatch->first, contents.mismatch->second);
  }
  if (!contents.profile.empty())
    sections += Section("Profile", "<pre>" + Escaped(ProfileTable(contents.profile)) + "</pre>");
  if (const auto lives = BufferLives(*contents.program); !lives.empty())
    sections += Section("Buffers", Timeline(lives));
  Origins origins;
  for (const Computation* computation : SequentialComputations(contents.program->module())) {
    sections += Section(
        "Graph of " + Escaped(computation->name) + " (hover over a fusion for its contents)",
        SvgOf(*computation, origins));
  }
  return fmt::format(
      "<!doctype html>\n<meta "
      "charset=\"utf-8\"><title>{0}</title><style>{1}</style>\n<h1>{0}</h1><main>\n{2}</main>\n",
      Escaped(contents.title), kStyle, sections);
}

}  // namespace hlorun
