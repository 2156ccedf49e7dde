#include "ir/printing/attribute_printer.h"

#include <fmt/format.h>

namespace hlorun {
namespace {

std::string JoinFormatted(const auto& items, std::string_view separator, const auto& format) {
  std::vector<std::string> parts;
  for (const auto& item : items) parts.push_back(format(item));
  return fmt::to_string(fmt::join(parts, separator));
}

std::string Print(int64_t value) { return fmt::to_string(value); }

std::string Print(const Dims& value) { return ToString(value); }

std::string Print(const std::string& value) { return fmt::format("\"{}\"", value); }

std::string Print(bool value) { return fmt::to_string(value); }

std::string Print(float value) { return fmt::to_string(value); }

std::string Print(Enum auto value) { return std::string(SpellingOf(value)); }

std::string Print(const std::vector<SliceDim>& slice) {
  return fmt::format("{{{}}}", JoinFormatted(slice, ", ", [](const SliceDim& dim) {
                       return fmt::format("[{}:{}{}]", dim.start, dim.limit,
                                          dim.stride == 1 ? "" : fmt::format(":{}", dim.stride));
                     }));
}

std::string Print(const std::vector<PadDim>& padding) {
  const bool interior = std::ranges::any_of(padding, &PadDim::interior);
  return JoinFormatted(padding, "x", [&](const PadDim& dim) {
    return fmt::format("{}_{}{}", dim.low, dim.high,
                       interior ? fmt::format("_{}", dim.interior) : "");
  });
}

std::string Print(const Window& window) {
  std::vector<std::string> parts;
  for (const WindowField& field : kWindowFields) {
    const auto format = [&](const WindowDim& dim) {
      return field.second != nullptr ? fmt::format("{}_{}", dim.*field.first, dim.*field.second)
                                     : Print(dim.*field.first);
    };
    const std::string values = JoinFormatted(window, "x", format);
    if (field.name == "size" || values != JoinFormatted(Window(window.size()), "x", format)) {
      parts.push_back(fmt::format("{}={}", field.name, values));
    }
  }
  return fmt::format("{{{}}}", fmt::join(parts, " "));
}

std::string PrintLabels(const Dims& dims, std::string_view letters) {
  std::string labels(dims.empty() ? 0 : std::ranges::max(dims) + 1, '?');
  for (size_t i = 0; i < dims.size(); ++i) labels[dims[i]] = letters[i];
  return labels;
}

std::string Print(const ConvolutionLabels& labels) {
  return fmt::format("{}_{}->{}", PrintLabels(labels.input, kActivationLetters),
                     PrintLabels(labels.filter, kFilterLetters),
                     PrintLabels(labels.output, kActivationLetters));
}

std::string Print(const std::optional<int64_t>& value) { return value ? Print(*value) : ""; }

std::string Print(const std::array<Precision, 2>& operands) {
  return fmt::format("{{{},{}}}", Print(operands[0]), Print(operands[1]));
}

std::string Print(const std::vector<Dims>& lists) {
  return fmt::format("{{{}}}",
                     JoinFormatted(lists, ",", [](const Dims& list) { return Print(list); }));
}

std::string Print(const Indirect<ReplicaGroups>& groups) {
  if (!groups->is_iota()) return Print(groups->listed);
  const auto& [sizes, permutation] = groups->iota;
  return fmt::format(
      "[{},{}]<=[{}]{}", Product(sizes) / groups->group_size, groups->group_size,
      fmt::join(sizes, ","),
      IsIdentity(permutation) ? "" : fmt::format("T({})", fmt::join(permutation, ",")));
}

std::string Print(const std::vector<Shape>& shapes) {
  return fmt::format("{{{}}}", JoinFormatted(shapes, ", ", ToStringWithLayout));
}

std::string Print(const std::vector<Alias>& aliases) {
  return fmt::format("{{{}}}", JoinFormatted(aliases, ", ", [](const Alias& alias) {
                       return fmt::format(
                           "{}: ({}, {}{})", Print(alias.output_index), alias.input,
                           Print(alias.input_index),
                           alias.kind == AliasKind::kUnstated ? "" : ", " + Print(alias.kind));
                     }));
}

std::string Print(const std::vector<Donor>& donors) {
  return fmt::format("{{{}}}", JoinFormatted(donors, ", ", [](const Donor& donor) {
                       return fmt::format("({}, {})", donor.input, Print(donor.input_index));
                     }));
}

template <typename Attrs>
void AppendFields(const Attrs& fields, std::string& text) {
  static const std::vector<std::string> kDefaults = [] {
    std::vector<std::string> texts;
    const Attrs defaults{};
    Attrs::Fields(defaults, [&](std::string_view, const auto& field, bool = false) {
      texts.push_back(Print(field));
    });
    return texts;
  }();
  auto fallback = kDefaults.begin();
  Attrs::Fields(fields, [&](std::string_view name, const auto& field, bool required = false) {
    const std::string value = Print(field);
    if (*fallback++ != value || required) text += fmt::format(", {}={}", name, value);
  });
}

}  // namespace

void AppendAttributes(const Attributes& attributes, std::string& text) {
  std::visit([&](const auto& fields) { AppendFields(fields, text); }, attributes);
}

void AppendAttributes(const ModuleConfig& config, std::string& text) { AppendFields(config, text); }

}  // namespace hlorun
