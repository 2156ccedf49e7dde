#include "formats/stablehlo/reader.h"

#include "formats/reading/shardings.h"
#include "formats/stablehlo/tokens.h"
#include "formats/stablehlo/translator.h"
#include "ir/verifier.h"

namespace hlorun::stablehlo {

bool IsMlir(const Source& source) {
  Scanner scanner(source);
  if (scanner.Try("\"builtin.module\"") || scanner.Try("\"func.func\"")) return true;
  if (scanner.Try('#')) return !Identifier(scanner).empty() && scanner.Try('=');
  // In HLO text these could name a computation.
  if (scanner.TryWord("func.func")) return scanner.Peek() != '{' && scanner.Peek() != '(';
  if (!scanner.TryWord("module")) return false;
  if (!scanner.Try('{')) return scanner.Peek() != '(';
  return scanner.Try("func.") || scanner.Try("sdy.") || scanner.Try('"') ||
         scanner.TryWord("module");
}

std::unique_ptr<Module> ReadModule(std::shared_ptr<const Source> source) {
  auto module = std::make_unique<Module>();
  module->source = std::move(source);
  const File file = ParseFile(*module->source);
  Translator(*module, file).TranslateModule();
  Verify(*module);
  ReadRegionMarkers(*module);
  return module;
}

}  // namespace hlorun::stablehlo
