#include "formats/stablehlo/shardings.h"

#include "formats/reading/text_forms.h"

namespace hlorun::stablehlo {
namespace {

using Dictionaries = std::vector<std::optional<Attribute>>;

// The generic form lists them in one attribute.
Dictionaries OfEitherForm(const Operation& function, std::string_view list, Dictionaries pretty) {
  const std::optional<Attribute> generic = function.attributes.Find({list});
  if (!generic) return pretty;
  const std::vector<Attribute> items = generic->Items();
  return {items.begin(), items.end()};
}

// The annotation for it. None for the serialized proto that old modules have, which has no text.
std::optional<std::pair<std::string_view, std::string>> ShardingIn(const Dictionaries& all,
                                                                   size_t i) {
  const std::optional<Attribute> own = i < all.size() ? all[i] : std::nullopt;
  if (!own) return std::nullopt;
  const Dictionary fields = own->Fields();
  if (const auto shardy = fields.Find({"sdy.sharding"}))
    return {{"frontend_attributes",
             fmt::format(R"({{xla.sdy.sharding="{}"}})", Escape(shardy->Text()))}};
  if (const auto xla = fields.Find({"mhlo.sharding"}); xla && xla->String().starts_with('{'))
    return {{"sharding", xla->String()}};
  return std::nullopt;
}

bool KeepShardingsOfArguments(const Operation& function, const Computation& entry) {
  const Dictionaries all = ArgumentAttributesOf(function);
  bool has_any = false;
  for (size_t i = 0; Instruction* parameter : entry.parameters()) {
    if (const auto sharding = ShardingIn(all, i++)) {
      Annotate(entry.module(), *parameter, sharding->first, sharding->second);
      has_any = true;
    }
  }
  return has_any;
}

// Each gets a marker of its own, since one value may be a parameter, or several results.
bool KeepShardingsOfResults(const Operation& function, Computation& entry) {
  const Dictionaries all = ResultAttributesOf(function);
  Instruction origin(Op::kTuple, Shape(), {}, NoAttrs());
  origin.name = "result";
  origin.location = function.regions[0].end;
  Builder b(entry, origin);
  Operands results =
      function.regions[0].results.size() == 1 ? Operands{entry.root} : entry.root->operands;
  bool has_any = false;
  for (size_t i = 0; Instruction*& result : results) {
    if (const auto sharding = ShardingIn(all, i++)) {
      result =
          b.Make(Op::kCustomCall, {result}, CustomCallAttrs{.target = "Sharding"}, result->shape);
      Annotate(entry.module(), *result, sharding->first, sharding->second);
      has_any = true;
    }
  }
  if (has_any) entry.root = b.TupleUnlessSingle(results);
  return has_any;
}

}  // namespace

std::vector<std::optional<Attribute>> ArgumentAttributesOf(const Operation& function) {
  Dictionaries all;
  for (const Argument& argument : function.regions[0].arguments) all.push_back(argument.attributes);
  return OfEitherForm(function, "arg_attrs", std::move(all));
}

std::vector<std::optional<Attribute>> ResultAttributesOf(const Operation& function) {
  return OfEitherForm(function, "res_attrs", function.result_attributes);
}

NamedMesh MeshOf(const Translator& translator, const Attribute& mesh) {
  Scanner scanner = (mesh.Open().Peek() == '@' ? translator.MeshNamed(mesh) : mesh).Open();
  scanner.TakeWhile([](char c) { return c != '['; });
  return NamedMesh(scanner);
}

int64_t DevicesOfRegion(const Translator& translator, const Operation& region) {
  for (const std::string_view key : {"in_shardings", "out_shardings"}) {
    Scanner scanner = region.attributes.Need({key}).Open();
    scanner.TakeWhile([](char c) { return c != '['; });
    scanner.Expect('[');
    if (!scanner.Try('<')) continue;
    const Location where = scanner.location();
    const Dims sizes = MeshOf(translator, Attribute(where)).mesh.axis_sizes;
    return sizes.empty() ? 1 : std::ssize(DeviceIdsOf({sizes, Sequence(std::ssize(sizes))}, where));
  }
  return 1;
}

bool KeepShardings(const Operation& function, Computation& entry) {
  const bool has_arguments = KeepShardingsOfArguments(function, entry);
  return KeepShardingsOfResults(function, entry) || has_arguments;
}

}  // namespace hlorun::stablehlo
