#include "formats/stablehlo/origins.h"

#include "formats/stablehlo/tokens.h"

namespace hlorun::stablehlo {

// Each form starts with the location that matters most, so this never comes back out of one:
// `loc(#loc3)` is `loc("add"(#loc2))`, and that is `loc(callsite("model.py":12:4 at ...))`.
SourceOrigin OriginAt(Location where, const File& file) {
  if (where.source == nullptr) return file.origins[where.offset];
  const Aliases& aliases = file.aliases;
  constexpr int kMostSteps = 64;  // aliases may form a cycle
  SourceOrigin origin;
  Scanner scanner(where);
  for (int step = 0; step < kMostSteps; ++step) {
    if (scanner.Try('#')) {
      const auto alias = aliases.find(Identifier(scanner));
      if (alias == aliases.end()) break;
      scanner.Rewind(alias->second);
    } else if (scanner.Peek() == '"') {
      const Attribute text(scanner.location());
      scanner.Quoted();
      if (scanner.Try(':')) return {origin.op_name, text.String(), scanner.Integer()};
      if (origin.op_name.empty()) origin.op_name = text.String();
      if (!scanner.Try('(')) break;
    } else if (AtFileAndLine(scanner)) {
      origin.file = scanner.TakeWhile([](char c) { return c != ':'; });
      scanner.Expect(':');
      origin.line = scanner.Integer();
      break;
    } else {
      Identifier(scanner);
      if (scanner.Peek() == '<') SkipNested(scanner);
      if (!scanner.Try('(') && !scanner.Try('[')) break;
    }
  }
  return origin;
}

}  // namespace hlorun::stablehlo
