#include "formats/hlo_text/attribute_parser.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "ir/limits.h"

namespace hlorun {
namespace {

// A word such as `1_2x3_4`: one group for each dimension, of `fewest` to `most` integers.
std::vector<Dims> ParseGroups(Scanner& scanner, size_t fewest, size_t most) {
  const Location where = scanner.location();
  const std::string_view word = scanner.Word();
  std::vector<Dims> groups;
  for (const auto group : absl::StrSplit(std::string(word), 'x')) {
    Dims& numbers = groups.emplace_back();
    for (const auto digits : absl::StrSplit(group, '_')) {
      int64_t& number = numbers.emplace_back();
      if (!absl::SimpleAtoi(digits, &number) || number > kMaxElements || number < -kMaxElements) {
        BadInput(where, "expected integers joined by '_' and 'x', found '{}'", word);
      }
    }
    if (numbers.size() < fewest || numbers.size() > most) {
      BadInput(where, "'{}' has {} numbers for a dimension, expected {}", word, numbers.size(),
               numbers.size() < fewest ? fewest : most);
    }
  }
  return groups;
}

void Parse(Scanner& scanner, int64_t& value) { value = scanner.Integer(); }

void Parse(Scanner& scanner, Dims& value) { value = scanner.IntegerList(); }

void Parse(Scanner& scanner, std::string& value) { value = scanner.Quoted(); }

void Parse(Scanner& scanner, bool& value) {
  value = scanner.TryWord("true");
  if (!value && !scanner.TryWord("false")) scanner.Expected("true or false");
}

void Parse(Scanner& scanner, float& value) {
  const Location where = scanner.location();
  if (!absl::SimpleAtof(std::string(scanner.Word()), &value)) BadInput(where, "expected a number");
}

template <Enum E>
void Parse(Scanner& scanner, E& value) {
  const Location where = scanner.location();
  const std::string word(scanner.Word());
  const auto spellings = Spellings(value);
  for (size_t i = 0; i < spellings.size(); ++i) {
    if (absl::EqualsIgnoreCase(word, std::string(spellings[i]))) {
      value = static_cast<E>(i);
      return;
    }
  }
  BadInput(where, "expected one of {}; found '{}'", fmt::join(spellings, ", "), word);
}

void Parse(Scanner& scanner, std::vector<SliceDim>& slice) {
  scanner.Expect('{');
  scanner.List('}', [&] {
    SliceDim& dim = slice.emplace_back();
    scanner.Expect('[');
    dim.start = scanner.Integer();
    scanner.Expect(':');
    dim.limit = scanner.Integer();
    if (scanner.Try(':')) dim.stride = scanner.Integer();
    scanner.Expect(']');
  });
}

void Parse(Scanner& scanner, std::vector<PadDim>& padding) {
  for (const Dims& group : ParseGroups(scanner, 2, 3)) {
    padding.push_back({group[0], group[1], group.size() == 3 ? group[2] : 0});
  }
}

void Parse(Scanner& scanner, Window& window) {
  scanner.Expect('{');
  while (!scanner.Try('}')) {
    const Location where = scanner.location();
    const std::string_view name = scanner.Name("a window field or '}'");
    const auto* field = std::ranges::find(kWindowFields, name, &WindowField::name);
    if (field == kWindowFields.end()) BadInput(where, "a window has no field '{}'", name);
    scanner.Expect('=');
    const size_t count = field->second != nullptr ? 2 : 1;
    const std::vector<Dims> groups = ParseGroups(scanner, count, count);
    if (!window.empty() && window.size() != groups.size()) {
      BadInput(where, "the window has {} dimensions, but its {} has {}", window.size(), name,
               groups.size());
    }
    window.resize(groups.size());
    for (size_t d = 0; d < groups.size(); ++d) {
      window[d].*field->first = groups[d][0];
      if (field->second != nullptr) window[d].*field->second = groups[d][1];
    }
  }
}

Dims ParseLabels(Scanner& scanner, std::string_view letters) {
  const Location where = scanner.location();
  std::string labels;
  while (absl::ascii_isalnum(scanner.PeekAdjacent()) || scanner.PeekAdjacent() == '?') {
    labels += scanner.PeekAdjacent();
    scanner.Expect(labels.back());
  }
  // '?' marks a dimension that the convolution does not know, such as cuDNN's int8 vectors.
  const size_t count = std::max<size_t>(labels.size() - std::ranges::count(labels, '?'), 2);
  Dims dims;
  for (const char letter : letters.substr(0, count)) {
    if (std::ranges::count(labels, letter) != 1 || count > letters.size()) {
      BadInput(where, "dimension labels '{}' must have one '{}'", labels, letter);
    }
    dims.push_back(static_cast<int64_t>(labels.find(letter)));
  }
  return dims;
}

void Parse(Scanner& scanner, ConvolutionLabels& labels) {
  labels.input = ParseLabels(scanner, kActivationLetters);
  scanner.Expect('_');
  labels.filter = ParseLabels(scanner, kFilterLetters);
  if (!scanner.Try("->")) scanner.Expected("'->'");
  labels.output = ParseLabels(scanner, kActivationLetters);
}

void ForEachField(auto& attributes, const auto& visit) {
  std::visit([&](auto& fields) { fields.Fields(fields, visit); }, attributes);
}

}  // namespace

bool ParseAttribute(Scanner& scanner, std::string_view name, Attributes& attributes) {
  if (auto* compare = std::get_if<CompareAttrs>(&attributes);
      compare != nullptr && (name == "order" || name == "type")) {
    if (compare->ordering != Ordering::kOfType)
      BadInput(scanner.location(), "compare takes 'order' or 'type', but not both");
    if (Order order{}; name == "order") {
      Parse(scanner, order);
      compare->ordering = OrderingOf(order);
      return true;
    }
  }
  bool found = false;
  ForEachField(attributes, [&](std::string_view field_name, auto& field, bool = false) {
    if (field_name != name) return;
    Parse(scanner, field);
    found = true;
  });
  return found;
}

std::string_view MissingAttribute(const Attributes& attributes,
                                  std::span<const std::string_view> given) {
  std::string_view missing;
  ForEachField(attributes, [&](std::string_view name, const auto&, bool required = false) {
    if (required && missing.empty() && std::ranges::count(given, name) == 0) missing = name;
  });
  return missing;
}

std::vector<std::string> AttributeNames(const Attributes& attributes) {
  std::vector<std::string> names;
  ForEachField(attributes,
               [&](std::string_view name, const auto&, bool = false) { names.emplace_back(name); });
  return names;
}

std::span<const std::string_view> AnnotationNames() {
  static constexpr auto kNames = Spelled(
      // On any instruction.
      "metadata", "sharding", "frontend_attributes", "backend_config", "origin", "statistics",
      // Requests for precision, which we meet by never computing below an op's own type.
      "operand_precision", "algorithm", "result_accuracy",
      // Collectives, feeds and asynchronous ops.
      "channel_id", "replica_groups", "use_global_device_ids", "constrain_layout", "device_ids",
      "mode", "has_dynamic_root", "source_target_pairs", "slice_sizes", "is_host_transfer",
      "infeed_config", "outfeed_config", "outfeed_shape", "async_execution_thread",
      "cross_program_prefetch_index",
      // Custom calls.
      "api_version", "operand_layout_constraints", "output_to_operand_aliasing", "schedule",
      "literal", "padding_type",
      // Hints on other ops.
      "parameter_replication", "domain", "inferred_dimension", "is_composite", "is_associative",
      "is_stable", "convolution_kind");
  return kNames;
}

}  // namespace hlorun
