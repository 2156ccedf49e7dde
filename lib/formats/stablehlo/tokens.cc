#include "formats/stablehlo/tokens.h"

#include <absl/strings/ascii.h>

namespace hlorun::stablehlo {

std::string_view Identifier(Scanner& scanner) {
  scanner.Peek();
  return scanner.TakeWhile([](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '$' || c == '-' || c == '+';
  });
}

void SkipNested(Scanner& scanner) {
  const Location open = scanner.location();
  int64_t depth = 0;
  do {
    // A constant may be gigabytes of numbers.
    const std::string_view plain = scanner.TakeWhile([](char c) {
      return c != '[' && c != ']' && c != '(' && c != ')' && c != '{' && c != '}' && c != '<' &&
             c != '>' && c != '"';
    });
    const char c = scanner.PeekAdjacent();
    if (c == 0) BadInput(open, "this bracket is never closed");
    if (c == '"') {
      scanner.Quoted();
      continue;
    }
    scanner.Expect(c);
    const bool is_arrow = c == '>' && plain.ends_with('-');
    depth += is_arrow ? 0 : c == '[' || c == '(' || c == '{' || c == '<' ? 1 : -1;
  } while (depth > 0);
}

// `name.py:12:4`, as MLIR prints a location when it is asked for pretty ones.
bool AtFileAndLine(Scanner scanner) {
  scanner.Peek();
  const auto digits = [&] {
    return scanner.PeekAdjacent() == ':' && scanner.Try(':') &&
           !scanner.TakeWhile(absl::ascii_isdigit).empty();
  };
  return !scanner
              .TakeWhile(
                  [](char c) { return c > ' ' && c != ':' && c != '%' && c != '(' && c != '"'; })
              .empty() &&
         digits() && digits();
}

void SkipLine(Scanner& scanner, std::string_view stops) {
  while (true) {
    scanner.TakeWhile([&](char c) {
      return std::string_view("\r\n\"[({<").find(c) == std::string_view::npos &&
             stops.find(c) == std::string_view::npos;
    });
    const char c = scanner.PeekAdjacent();
    if (c == 0 || c == '\r' || c == '\n' || stops.find(c) != std::string_view::npos) return;
    c == '"' ? void(scanner.Quoted()) : SkipNested(scanner);
  }
}

}  // namespace hlorun::stablehlo
