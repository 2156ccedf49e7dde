#include "formats/stablehlo/reader.h"

#include "formats/reading/shardings.h"
#include "formats/stablehlo/bytecode/container.h"
#include "formats/stablehlo/bytecode/reader.h"
#include "formats/stablehlo/entry.h"
#include "formats/stablehlo/jax_export.h"
#include "formats/stablehlo/parser.h"
#include "formats/stablehlo/symbolic_sizes.h"
#include "formats/stablehlo/tokens.h"
#include "formats/stablehlo/translator.h"
#include "formats/stablehlo/versions.h"
#include "ir/verifier.h"

namespace hlorun::stablehlo {
namespace {

bool TakesUnknownSizes(const Region& region) {
  return std::ranges::any_of(region.arguments, [](const Argument& argument) {
    return argument.type.shape.HasUnboundedDims();
  });
}

bool HasUnknownSizes(const Operation& op) {
  return std::ranges::any_of(op.result_shapes, &Shape::HasUnboundedDims) ||
         std::ranges::any_of(op.regions, [](const Region& region) {
           return TakesUnknownSizes(region) ||
                  std::ranges::any_of(region.operations, HasUnknownSizes);
         });
}

std::unique_ptr<Module> Translate(const std::shared_ptr<const Source>& source, File& file,
                                  const ReadOptions& options,
                                  const JaxExport* exported = nullptr) try {
  auto module = std::make_unique<Module>();
  module->source = source;
  const bool specializes = std::ranges::any_of(file.operations, HasUnknownSizes) ||
                           (exported != nullptr && exported->platforms.size() > 1);
  Translator translator(*module, file);
  Operation& entry = translator.EntryFunction(options.function);
  if (exported != nullptr && (options.function.empty() || options.function == "main"))
    exported->Adapt(entry, translator.Find("_wrapped_jax_export_main"), file, options.prefers_gpu);
  if (TakesUnknownSizes(entry.regions[0]))
    ResolveSizes(entry.regions[0], *ParametersOf(entry, file, source), options);
  translator.TranslateModule(entry, specializes, /*runs_every_check=*/options.function.empty());
  Verify(*module);
  ReadRegionMarkers(*module);
  return module;
} catch (const Error& error) {
  if (error.where().source != file.spelled.get()) throw;
  throw Error(error.status(), {source.get(), 0}, error.cause());
}

}  // namespace

bool IsMlir(const Source& source) {
  Scanner scanner(source);
  if (scanner.Try("\"builtin.module\"") || scanner.Try("\"func.func\"") ||
      scanner.Try("vhlo.func_v1 @"))
    return true;
  if (scanner.Try('#')) return !Identifier(scanner).empty() && scanner.Try('=');
  // In HLO text these could name a computation.
  if (scanner.TryWord("func.func")) return scanner.Peek() != '{' && scanner.Peek() != '(';
  if (!scanner.TryWord("module")) return false;
  if (!scanner.Try('{')) return scanner.Peek() != '(';
  return scanner.Try("func.") || scanner.Try("sdy.") || scanner.Try("vhlo.") || scanner.Try('"') ||
         scanner.TryWord("module");
}

bool IsBinary(std::string_view bytes) {
  return bytes.starts_with(bytecode::kMagic) || IsJaxExport(bytes);
}

std::unique_ptr<Module> ReadText(std::shared_ptr<const Source> source, const ReadOptions& options) {
  if (source->text.find("vhlo.") != std::string::npos)
    source = std::make_shared<const Source>(WithoutVhloWrappers(*source));
  File file = ParseFile(*source);
  return Translate(source, file, options);
}

std::unique_ptr<Module> ReadBinary(const InputFile& input, const ReadOptions& options) {
  const auto source = std::make_shared<Source>(Source{input.name()});
  std::optional<JaxExport> exported;
  File file;
  try {
    if (IsJaxExport(input.contents())) exported.emplace(input.contents());
    file = bytecode::ReadFile(exported ? exported->bytecode : input.contents(), input, *source);
  } catch (const Error& error) {
    if (error.where().source == source.get()) throw;
    throw Error(error.status(), {}, fmt::format("{}: {}", input.name(), error.cause()));
  }
  return Translate(source, file, options, exported ? &*exported : nullptr);
}

}  // namespace hlorun::stablehlo
