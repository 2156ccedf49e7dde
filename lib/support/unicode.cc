#include "support/unicode.h"

#include <fmt/format.h>

#include <codecvt>
#include <cwchar>
#include <locale>

namespace hlorun {
namespace {

// The first character and its length in bytes, which is 0 if it is not UTF-8.
std::pair<char32_t, size_t> FirstCharacter(std::string_view text) {
  std::mbstate_t state{};
  char32_t character = 0, *written = nullptr;
  const char* read = text.data();
  std::codecvt_utf8<char32_t>().in(state, text.begin(), text.end(), read, &character,
                                   &character + 1, written);
  return {character, read - text.data()};
}

}  // namespace

size_t UnicodeSpaceLength(std::string_view text) {
  const auto [c, length] = FirstCharacter(text);
  const bool is_space =
      c == 0xA0 || (c >= 0x2000 && c <= 0x200B) || c == 0x202F || c == 0x3000 || c == 0xFEFF;
  return is_space ? length : 0;
}

std::string DescribeCharacter(std::string_view text) {
  const auto [c, length] = FirstCharacter(text);
  if (length < 2) return fmt::format("byte {:#04x}", static_cast<unsigned char>(text[0]));
  const bool is_dash = c == 0x2212 || (c >= 0x2010 && c <= 0x2015);
  const bool is_quote = c >= 0x2018 && c <= 0x201F;
  return fmt::format("U+{:04X}{}", static_cast<uint32_t>(c),
                     is_dash    ? ", a typographic minus or dash; write '-'"
                     : is_quote ? ", a typographic quote; write a straight one"
                                : "");
}

}  // namespace hlorun
