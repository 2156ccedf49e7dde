#include "formats/stablehlo/symbolic_sizes.h"

#include <absl/strings/ascii.h>

#include <cmath>

#include "formats/reading/growth_guard.h"
#include "formats/reading/text_forms.h"
#include "ir/limits.h"

namespace hlorun::stablehlo {
namespace {

using Symbols = std::map<std::string, int64_t>;

// Of a size as JAX prints it: `2*b + floordiv(h, 2)^2`. A double holds every size, and cannot
// overflow.
class Evaluation {
 public:
  // A symbol that has no value is taken for `guess`.
  Evaluation(const std::string& text, const Symbols& symbols, double guess)
      : source_{"a symbolic size", text}, scanner_(source_), symbols_(symbols), guess_(guess) {
    value = Sum();
    if (!scanner_.AtEnd()) scanner_.Expected("the end of the size");
  }

  double value = 0;
  std::set<std::string> lacking;

 private:
  double Sum() {
    const Scanner::Nested nested(scanner_);
    double sum = scanner_.Peek() == '-' ? 0 : Product();
    while (scanner_.Peek() == '+' || scanner_.Peek() == '-')
      sum += scanner_.Try('+') ? Product() : (scanner_.Expect('-'), -Product());
    return sum;
  }

  double Product() {
    double product = 1;
    do {
      const double factor = Factor();
      product *= scanner_.Try('^') ? std::pow(factor, scanner_.Integer()) : factor;
    } while (scanner_.Try('*'));
    return product;
  }

  double Factor() {
    if (absl::ascii_isdigit(scanner_.Peek())) return static_cast<double>(scanner_.Integer());
    const std::string name(
        scanner_.TakeWhile([](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; }));
    if (name.empty()) scanner_.Expected("a number or a name");
    if (!scanner_.Try('(')) {
      if (symbols_.contains(name)) return static_cast<double>(symbols_.at(name));
      lacking.insert(name);
      return guess_;
    }
    const double x = Sum(), y = scanner_.Try(',') ? Sum() : 0;
    scanner_.Expect(')');
    if (name == "floordiv") return std::floor(x / y);
    if (name == "mod") return x - y * std::floor(x / y);
    return name == "min" ? std::min(x, y) : std::max(x, y);
  }

  const Source source_;
  Scanner scanner_;
  const Symbols& symbols_;
  double guess_;
};

// Outside a file of jax.export, only the message of its check of the shapes has their symbols:
// `... specifications: args[0].shape = (b, 3),args[2].shape = (2*b,). ...`
std::vector<std::vector<std::string>> ShapesInAssertion(const Region& entry) {
  constexpr std::string_view kBefore = ".shape = (";
  const auto check = std::ranges::find_if(entry.operations, [](const Operation& op) {
    return op.attributes.Find({"error_message"}).has_value();
  });
  const std::string message =
      check != entry.operations.end() ? check->attributes.Need({"error_message"}).String() : "";
  std::vector<std::vector<std::string>> shapes;
  for (size_t at = 0; (at = message.find(kBefore, at)) != std::string::npos;) {
    std::vector<std::string>& sizes = shapes.emplace_back(1);
    int depth = 1;
    for (at += kBefore.size();
         at < message.size() && (depth += (message[at] == '(') - (message[at] == ')')) > 0; ++at) {
      if (message[at] == ',' && depth == 1) {
        sizes.emplace_back();
      } else {
        sizes.back() += message[at];
      }
    }
    if (sizes.back().empty()) sizes.pop_back();
  }
  return shapes;
}

struct OpenSize {
  int64_t* size;
  std::string expression;
  std::string_view parameter;
};

// A size that has no symbol is named after its parameter and its dimension.
std::vector<OpenSize> OpenSizes(Region& entry, const Module& signature,
                                const ReadOptions& options) {
  const auto is_open = [](const Argument& argument) {
    return argument.type.shape.HasUnboundedDims();
  };
  std::vector<std::vector<std::string>> asserted = ShapesInAssertion(entry);
  if (std::ssize(asserted) != std::ranges::count_if(entry.arguments, is_open)) asserted.clear();
  const auto given = options.given_shapes
                         ? options.given_shapes(signature)
                         : std::vector<std::optional<Shape>>(entry.arguments.size());
  std::vector<OpenSize> open;
  for (size_t i = 0, next = 0; i < entry.arguments.size(); ++i) {
    Argument& argument = entry.arguments[i];
    Dims& dims = argument.type.shape.dims;
    const std::string& name = signature.entry->parameters()[i]->name;
    if (!is_open(argument)) continue;
    if (!argument.type.shape.is_array() || IsUnranked(argument.type.shape))
      Unsupported(argument.location,
                  "a tuple with a size that is not known, or a tensor with no rank, is not "
                  "supported as a parameter");
    std::vector<std::string>& expressions = argument.size_expressions;
    if (expressions.empty() && !asserted.empty()) expressions = asserted[next++];
    for (size_t d = 0; d < dims.size(); ++d) {
      if (dims[d] != Shape::kUnbounded) continue;
      open.push_back(
          {&dims[d],
           expressions.size() == dims.size() ? expressions[d] : fmt::format("arg{}.{}", i, d),
           name});
      if (const std::optional<Shape>& shape = given[i]) dims[d] = shape->dims[d];
    }
  }
  return open;
}

// As JAX does, from a size that is linear in the one symbol that it lacks. Whether the others then
// fit is for the module's own assertions to say.
void Solve(const OpenSize& open, Symbols& symbols) {
  const Evaluation at_0(open.expression, symbols, 0), at_1(open.expression, symbols, 1);
  if (*open.size == Shape::kUnbounded || at_0.lacking.size() != 1) return;
  const double symbol =
      std::floor((static_cast<double>(*open.size) - at_0.value) / (at_1.value - at_0.value));
  if (!(std::abs(symbol) <= kMaxElements)) return;
  symbols[*at_0.lacking.begin()] = static_cast<int64_t>(symbol);
}

}  // namespace

void ResolveSizes(Region& entry, const Module& signature, const ReadOptions& options) {
  const std::vector<OpenSize> sizes = OpenSizes(entry, signature, options);
  Symbols symbols = options.sizes;
  for (const OpenSize& open : sizes) {
    const Evaluation stated(open.expression, symbols, 0);
    if (*open.size != Shape::kUnbounded && stated.lacking.empty() &&
        stated.value != static_cast<double>(*open.size))
      BadInput({}, "the input for {} has the size {}, where --dim makes {} {}", open.parameter,
               *open.size, Escape(open.expression), stated.value);
  }
  for (size_t known = SIZE_MAX; std::exchange(known, symbols.size()) != symbols.size();) {
    for (const OpenSize& open : sizes) Solve(open, symbols);
  }
  std::set<std::string> lacking;
  for (const OpenSize& open : sizes) {
    if (*open.size != Shape::kUnbounded) continue;
    Evaluation size(open.expression, symbols, 1);
    const bool fits = size.value >= 0 && size.value <= kMaxElements;  // as a NaN does not
    if (size.lacking.empty() && !fits)
      BadInput({}, "{} cannot have the size {}, which is {}", open.parameter,
               Escape(open.expression), size.value);
    if (size.lacking.empty()) *open.size = static_cast<int64_t>(size.value);
    lacking.merge(size.lacking);
  }
  if (!lacking.empty())
    BadInput({}, "{} has sizes that are not known; give it inputs, or --dim={}=N",
             signature.source->name, fmt::join(lacking, "=N --dim="));
  for (const Argument& argument : entry.arguments)
    RequireWithinLimits(argument.type.shape.dims, argument.location);
}

}  // namespace hlorun::stablehlo
