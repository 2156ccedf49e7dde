#include "formats/stablehlo/shardings.h"

#include "formats/reading/text_forms.h"

namespace hlorun::stablehlo {
namespace {

// The annotation for it. None for the serialized proto that old modules have, which has no text.
std::optional<std::pair<std::string_view, std::string>> ShardingIn(
    const std::optional<Attribute>& own) {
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
  bool has_any = false;
  for (size_t i = 0; Instruction* parameter : entry.parameters()) {
    if (const auto sharding = ShardingIn(function.regions[0].arguments[i++].attributes)) {
      Annotate(entry.module(), *parameter, sharding->first, sharding->second);
      has_any = true;
    }
  }
  return has_any;
}

// Each gets a marker of its own, since one value may be a parameter, or several results.
bool KeepShardingsOfResults(const Operation& function, Computation& entry) {
  Instruction origin(Op::kTuple, Shape(), {}, NoAttrs());
  origin.name = "result";
  origin.location = function.regions[0].end;
  Builder b(entry, origin);
  Operands results =
      function.regions[0].results.size() == 1 ? Operands{entry.root} : entry.root->operands;
  bool has_any = false;
  for (size_t i = 0; Instruction*& result : results) {
    if (const auto sharding = ShardingIn(function.result_attributes[i++])) {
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

NamedMesh MeshOf(const Translator& translator, const Attribute& mesh) {
  const Attribute defined =
      mesh.Open().Peek() == '@' || mesh.Open().Peek() == '"' ? translator.MeshNamed(mesh) : mesh;
  Scanner scanner = defined.Open();
  if (scanner.TakeWhile([](char c) { return c != '['; }).find("axes") == std::string_view::npos)
    return NamedMesh(scanner);
  // StableHLO's own form, rather than Shardy's.
  NamedMesh named;
  const Dictionary fields = defined.Fields();
  for (const Attribute& axis : fields.Items({"axes"})) {
    named.names.push_back(axis.Fields().Need({"name"}).String());
    named.mesh.axis_sizes.push_back(axis.Fields().Integer({"size"}));
  }
  named.mesh.device_ids = fields.Integers({"device_ids"});
  return named;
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
