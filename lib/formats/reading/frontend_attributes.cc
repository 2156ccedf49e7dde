#include "formats/reading/frontend_attributes.h"

#include "formats/hlo_text/replica_groups_parser.h"
#include "formats/reading/replica_groups.h"
#include "formats/reading/text_forms.h"

namespace hlorun {

std::map<std::string, std::string, std::less<>> KeysAndValues(std::string_view attributes) {
  const Source source{"frontend_attributes", std::string(attributes)};
  std::map<std::string, std::string, std::less<>> values;
  Scanner scanner(source);
  for (scanner.Try('{');; scanner.Try(',')) {
    const std::string_view key = scanner.Word();
    if (!scanner.Try('=')) return values;
    const char first = scanner.Peek();
    const Location start = scanner.location();
    if (first == '{') scanner.SkipBrackets();
    values.emplace(key, first == '"'   ? Unescape(scanner.Quoted())
                        : first == '{' ? scanner.TextSince(start)
                                       : scanner.Word());
  }
}

std::string FrontendAttribute(std::string_view attributes, std::string_view key) {
  return KeysAndValues(attributes)[std::string(key)];
}

void ReadPeersOfTransfer(Instruction& x) {
  if (!x.Is(Op::kSend) && !x.Is(Op::kRecv)) return;
  std::vector<Dims>& pairs = std::get<CollectiveAttrs>(x.attributes).annotated_pairs;
  try {
    const Source source{"", FrontendAttribute(x.annotation("frontend_attributes"),
                                              "_xla_send_recv_source_target_pairs")};
    Scanner scanner(source);
    if (!source.text.empty()) pairs = ParseIntegerLists(scanner);
  } catch (const Error& error) {
    BadInput(x.location, "in these sources and targets: {}", error.cause());
  }
  RequireValidPairs(pairs, x.location);
}

}  // namespace hlorun
