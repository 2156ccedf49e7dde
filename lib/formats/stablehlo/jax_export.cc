#include "formats/stablehlo/jax_export.h"

#include <absl/strings/numbers.h>

#include "formats/reading/growth_guard.h"
#include "formats/reading/text_forms.h"
#include "formats/stablehlo/bytecode/container.h"
#include "formats/stablehlo/export_generated.h"
#include "formats/stablehlo/spelling.h"
#include "ir/limits.h"

namespace hlorun::stablehlo {
namespace {

[[noreturn]] void Damaged(std::string_view what) {
  BadInput({}, "this file of jax.export is cut short or damaged: {}", what);
}

// A list that is left out is empty.
template <typename Item>
auto ItemsOf(const flatbuffers::Vector<Item>* list) {
  return std::views::iota(0U, list != nullptr ? list->size() : 0) |
         std::views::transform([list](unsigned i) { return list->Get(i); });
}

// Names are cut, so that a small file cannot stand for much text.
std::string Short(const flatbuffers::String* text) {
  return std::string(text->string_view().substr(0, 256));
}

void AddPaths(const exported::Tree& tree, const std::string& path, int depth,
              std::vector<std::string>& paths) {
  if (tree.kind() == exported::NodeKind_Leaf) paths.push_back(path.substr(0, 1024));
  const auto keys = ItemsOf(tree.keys());
  for (unsigned i = 0; const exported::Tree* child : ItemsOf(tree.children())) {
    const std::string step = depth == 0        ? (i == 0 ? "args" : "kwargs")
                             : i < keys.size() ? fmt::format("['{}']", Short(keys[i]))
                                               : fmt::format("[{}]", i);
    AddPaths(*child, path + step, depth + 1, paths);
    ++i;
  }
}

// A key of a random generator is a few words.
JaxExport::Parameter ParameterOf(const exported::Array& array, std::string path) {
  using enum Type;
  constexpr std::array kTypes = {kPred,      kS8,         kS16,           kS32,      kS64,
                                 kU8,        kU16,        kU32,           kU64,      kF16,
                                 kF32,       kF64,        kC64,           kC128,     kBF16,
                                 kS4,        kU4,         kF8E4M3B11FNUZ, kF8E4M3FN, kF8E4M3FNUZ,
                                 kF8E5M2,    kF8E5M2FNUZ, kPred,          kF8E4M3,   kF8E3M4,
                                 kF8E8M0FNU, kF4E2M1FN,   kU32,           kU32,      kU32};
  constexpr size_t kThreeFryKey = 27;
  JaxExport::Parameter parameter{std::move(path),
                                 array.type() < kTypes.size() ? kTypes[array.type()] : kOpaque};
  if (ItemsOf(array.sizes()).size() >= kMaxRank) Damaged("an argument has too many dimensions");
  for (const flatbuffers::String* size : ItemsOf(array.sizes()))
    parameter.sizes.push_back(Short(size));
  if (array.type() >= kThreeFryKey && parameter.type == kU32)
    parameter.sizes.emplace_back(array.type() == kThreeFryKey ? "2" : "4");
  return parameter;
}

Argument Unused(const JaxExport::Parameter& parameter, Location where, File& file) {
  if (parameter.type == Type::kOpaque)
    Unsupported(where, "the type of the argument {} is not supported", Escape(parameter.path));
  Shape shape(parameter.type);
  for (const std::string& size : parameter.sizes) {
    int64_t& known = shape.dims.emplace_back();
    if (!absl::SimpleAtoi(size, &known) || known < 0) known = Shape::kUnbounded;
  }
  RequireWithinLimits(shape.dims, where);
  return {.id = file.value_count++, .type = {shape}, .location = where};
}

}  // namespace

// A FlatBuffer has no magic: it starts with a small offset.
bool IsJaxExport(std::string_view bytes) {
  return bytes.size() > 4 && bytes[0] != 0 && bytes.substr(1, 3) == std::string_view("\0\0\0", 3) &&
         bytes.find(bytecode::kMagic) != std::string_view::npos;
}

JaxExport::JaxExport(std::string_view bytes) {
  constexpr size_t kMostParameters = 1 << 16;  // the file counts them in 16 bits
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) Damaged("it is over 2 GiB");
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (!exported::VerifyFunctionBuffer(verifier)) Damaged("its tables are not sound");
  const exported::Function& function = *exported::GetFunction(bytes.data());
  bytecode = {reinterpret_cast<const char*>(function.bytecode()->data()),
              function.bytecode()->size()};
  if (!bytecode.starts_with(bytecode::kMagic)) Damaged("it holds no bytecode");
  std::vector<const exported::Array*> arrays;
  std::ranges::copy(ItemsOf(function.arguments()), std::back_inserter(arrays));
  const auto distinct = ItemsOf(function.distinct_arrays());
  if (!ItemsOf(function.argument_arrays()).empty()) arrays.clear();
  for (const unsigned index : ItemsOf(function.argument_arrays())) {
    if (index >= distinct.size()) Damaged("an argument has no type");
    arrays.push_back(distinct[index]);
  }
  std::vector<std::string> paths;
  AddPaths(*function.argument_tree(), "", 0, paths);
  if (paths.size() != arrays.size() || paths.size() > kMostParameters)
    Damaged("its arguments do not fit their tree");
  for (size_t i = 0; i < arrays.size(); ++i)
    parameters.push_back(ParameterOf(*arrays[i], paths[i]));
  for (const size_t index : ItemsOf(function.kept_arguments())) {
    if (index >= parameters.size() || (!kept.empty() && index <= kept.back()))
      Damaged("it keeps arguments that it does not have");
    kept.push_back(index);
  }
  for (const flatbuffers::String* name : ItemsOf(function.platforms()))
    platforms.push_back(name->string_view());
}

// Before the arrays, `main` takes the platform's index if there are several, and a token for each
// ordered effect. It gives those tokens back first.
void JaxExport::Adapt(Operation& main, const Operation* wrapped, File& file,
                      bool prefers_gpu) const {
  Region& body = main.regions[0];
  std::vector<Argument> given = std::exchange(body.arguments, {});
  for (const Region& inner :
       wrapped != nullptr ? std::span(wrapped->regions) : std::span<const Region>()) {
    for (size_t i = 1; i <= std::min(given.size(), inner.arguments.size()); ++i)
      given[given.size() - i].origin = inner.arguments[inner.arguments.size() - i].origin;
  }
  const int64_t supplied = std::ssize(given) - std::ssize(kept),
                tokens = supplied - (platforms.size() > 1 ? 1 : 0);
  if (tokens < 0 || tokens > std::ssize(body.results))
    Damaged("its module takes other arguments than it says");
  std::vector<Operation> makers;
  for (int64_t i = 0; i < supplied; ++i) {
    const Shape& shape = given[i].type.shape;
    Operation& maker =
        makers.emplace_back(Operation{.name = shape.is_token() ? "create_token" : "constant",
                                      .location = main.location,
                                      .first_result = given[i].id});
    maker.AddResult(given[i].type);
    const auto platform = std::ranges::find(
        platforms, prefers_gpu && std::ranges::count(platforms, "cuda") > 0 ? "cuda" : "cpu");
    maker.attributes.Add(
        "value",
        file.Spell(fmt::format("dense<{}> : {}",
                               platform != platforms.end() ? platform - platforms.begin() : 0,
                               TypeText(shape))));
  }
  body.operations = Join(std::move(makers), body.operations);
  body.results.erase(body.results.begin(), body.results.begin() + tokens);
  main.result_attributes.erase(main.result_attributes.begin(),
                               main.result_attributes.begin() + tokens);
  for (size_t i = 0, next = 0; i < parameters.size(); ++i) {
    const bool is_kept = next < kept.size() && kept[next] == i;
    Argument& argument = body.arguments.emplace_back(
        is_kept ? given[supplied + next++] : Unused(parameters[i], main.location, file));
    argument.name = parameters[i].path;
    argument.size_expressions = parameters[i].sizes;
  }
}

}  // namespace hlorun::stablehlo
