#include "formats/reading/frontend_attributes.h"

#include <absl/strings/escaping.h>

#include "formats/hlo_text/replica_groups_parser.h"
#include "formats/reading/replica_groups.h"

namespace hlorun {

std::string FrontendAttribute(std::string_view attributes, std::string_view key) {
  const Source source{"frontend_attributes", std::string(attributes)};
  std::string value;
  for (Scanner scanner(source); value.empty() && (scanner.Try('{') || scanner.Try(','));) {
    const bool is_wanted = scanner.Word() == key;
    if (!scanner.Try('=')) break;
    const bool is_quoted = scanner.Peek() == '"';
    const Location start = scanner.location();
    const std::string_view text =
        is_quoted ? scanner.Quoted() : (scanner.SkipBrackets(), scanner.TextSince(start));
    if (is_wanted && (!is_quoted || !absl::CUnescape({text.data(), text.size()}, &value)))
      value = text;
  }
  return value;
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
