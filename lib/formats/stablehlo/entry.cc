#include "formats/stablehlo/entry.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "formats/stablehlo/origins.h"

namespace hlorun::stablehlo {
namespace {

// HLO has no place for JAX's paths, so they become the op_name of the tuple, parted by semicolons.
void KeepResultNames(const Operation& function, Computation& entry) {
  std::vector<std::string> names;
  for (const std::optional<Attribute>& attributes : function.result_attributes) {
    const auto name = attributes ? attributes->Fields().Find({"jax.result_info"}) : std::nullopt;
    names.push_back(name ? absl::StrReplaceAll(name->String(), {{";", ","}}) : "");
  }
  if (names.size() > 1 && !std::ranges::all_of(names, &std::string::empty))
    AnnotateWithOrigin(entry.module(), *entry.root, {absl::StrJoin(names, ";")});
}

void KeepDonations(const Operation& function, ModuleConfig& config) {
  const bool gives_tuple = function.regions[0].results.size() != 1;
  for (int64_t i = 0; const Argument& argument : function.regions[0].arguments) {
    const std::optional<Attribute>& attributes = argument.attributes;
    if (attributes && attributes->Fields().Find({"tf.aliasing_output"})) {
      const int64_t output = attributes->Fields().Integer({"tf.aliasing_output"});
      config.aliases.push_back({gives_tuple ? Dims{output} : Dims(), i, {}, AliasKind::kMay});
    } else if (attributes && attributes->Fields().Bool({"jax.buffer_donor"})) {
      config.donors.push_back({i});
    }
    ++i;
  }
}

// JAX keeps the names of a function's arguments as their locations, and once did as attributes.
std::string NameOf(const Argument& argument, const File& file) {
  if (const auto stated =
          argument.attributes ? argument.attributes->Fields().Find({"jax.arg_info"}) : std::nullopt)
    return stated->String();
  return argument.origin ? OriginAt(*argument.origin, file).op_name : "";
}

// One of an export is also known by its path, which is all that an unused one has.
void Name(Instruction& parameter, const Argument& argument, const File& file, Module& module) {
  const std::string name = NameOf(argument, file);
  if (!name.empty() && argument.name.find('[') == std::string_view::npos)
    parameter.name = AsName(name);
  if (parameter.annotations.empty())
    AnnotateWithOrigin(
        module, parameter,
        {name.empty() && argument.name.ends_with(']') ? std::string(argument.name) : name});
}

}  // namespace

void KeepSignature(const Operation& function, const File& file, Module& module) {
  KeepResultNames(function, *module.entry);
  KeepDonations(function, module.config);
  for (size_t i = 0; const Argument& argument : function.regions[0].arguments)
    Name(*module.entry->parameters()[i++], argument, file, module);
}

std::unique_ptr<Module> ParametersOf(const Operation& function, const File& file,
                                     std::shared_ptr<const Source> source) {
  auto module = std::make_unique<Module>();
  module->source = std::move(source);
  Computation& entry = *(module->entry = module->AddComputation("main"));
  for (const Argument& argument : function.regions[0].arguments) {
    entry.root = entry.Append(std::make_unique<Instruction>(
        Op::kParameter, argument.type.shape, Operands(), ParameterAttrs{entry.size()}));
    entry.root->name =
        argument.name.empty() ? fmt::format("arg{}", entry.root->id) : AsName(argument.name);
    entry.root->location = argument.location;
    Name(*entry.root, argument, file, *module);
  }
  return module;
}

}  // namespace hlorun::stablehlo
