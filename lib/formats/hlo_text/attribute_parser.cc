#include "formats/hlo_text/attribute_parser.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "formats/hlo_text/replica_groups_parser.h"
#include "formats/hlo_text/shape_parser.h"
#include "formats/reading/replica_groups.h"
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
  const std::string_view word = scanner.Word();
  const std::optional<E> known = SpelledAs<E>(word);
  if (!known)
    BadInput(where, "expected one of {}; found '{}'", fmt::join(Spellings(value), ", "), word);
  value = *known;
}

void Parse(Scanner& scanner, std::optional<int64_t>& value) { value = scanner.Integer(); }

// An op with more operands than its two factors may list those too.
void Parse(Scanner& scanner, std::array<Precision, 2>& factors) {
  size_t count = 0;
  scanner.Expect('{');
  scanner.List('}', [&] {
    const Location where = scanner.location();
    if (scanner.TryWord("packed_nibble")) Unsupported(where, "packed_nibble is not supported");
    Precision unused{};
    Parse(scanner, count < factors.size() ? factors[count++] : unused);
  });
}

void Parse(Scanner& scanner, Indirect<ReplicaGroups>& groups) {
  groups = ParseReplicaGroups(scanner);
}

void Parse(Scanner& scanner, std::vector<Dims>& source_target_pairs) {
  const Location where = scanner.location();
  source_target_pairs = ParseIntegerLists(scanner);
  RequireValidPairs(source_target_pairs, where);
}

void Parse(Scanner& scanner, std::vector<Shape>& shapes) {
  scanner.Expect('{');
  scanner.List('}', [&] { shapes.push_back(ParseShape(scanner)); });
}

// `{{0}: (2, {}), {1}: (0, {}, may-alias)}`
void Parse(Scanner& scanner, std::vector<Alias>& aliases) {
  scanner.Expect('{');
  scanner.List('}', [&] {
    Alias& alias = aliases.emplace_back(Alias{scanner.IntegerList()});
    scanner.Expect(':');
    scanner.Expect('(');
    alias.input = scanner.Integer();
    scanner.Expect(',');
    alias.input_index = scanner.IntegerList();
    if (scanner.Try(',')) Parse(scanner, alias.kind);
    scanner.Expect(')');
  });
}

// `{(0, {}), (1, {2})}`
void Parse(Scanner& scanner, std::vector<Donor>& donors) {
  scanner.Expect('{');
  scanner.List('}', [&] {
    scanner.Expect('(');
    const int64_t input = scanner.Integer();
    scanner.Expect(',');
    donors.push_back({input, scanner.IntegerList()});
    scanner.Expect(')');
  });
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

template <typename Attrs>
bool ParseField(Scanner& scanner, std::string_view name, Attrs& fields) {
  bool found = false;
  Attrs::Fields(fields, [&](std::string_view field_name, auto& field, bool = false) {
    if (field_name != name) return;
    Parse(scanner, field);
    found = true;
  });
  return found;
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
  return std::visit([&](auto& fields) { return ParseField(scanner, name, fields); }, attributes);
}

bool ParseAttribute(Scanner& scanner, std::string_view name, ModuleConfig& config) {
  return ParseField(scanner, name, config);
}

ConvolutionKind ParseConvolutionKind(Scanner& scanner) {
  ConvolutionKind kind{};
  Parse(scanner, kind);
  return kind;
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
      // Where an instruction came from, and hints to XLA's own passes and schedulers. Of a custom
      // call, the backend_config is parsed too.
      "metadata", "sharding", "frontend_attributes", "backend_config", "origin", "statistics",
      "parameter_replication", "domain", "schedule", "async_execution_thread",
      "cross_program_prefetch_index", "constrain_layout",
      // What we do anyway: a call runs its computation, topk is stable, a scan goes in order, a
      // reshape's result says which dimension is dynamic, and math functions have one form.
      "is_composite", "is_stable", "is_associative", "inferred_dimension", "result_accuracy",
      // For a feed's queue, and for ops and targets that we refuse.
      "infeed_config", "outfeed_config", "outfeed_shape", "is_host_transfer", "slice_sizes",
      "literal", "padding_type",
      // Fields of the ops that they bear on. On any other op they mean nothing.
      "operand_precision", "algorithm", "convolution_kind", "channel_id", "replica_groups",
      "device_ids", "use_global_device_ids", "source_target_pairs", "api_version",
      "operand_layout_constraints", "output_to_operand_aliasing");
  return kNames;
}

}  // namespace hlorun
