// The characters that web pages and word processors put into text that was ASCII.
#pragma once

#include <string>
#include <string_view>

namespace hlorun {

// The bytes of the no-break, wide or zero-width space that `text` starts with, or else 0.
size_t UnicodeSpaceLength(std::string_view text);

// For a message about the first character: "U+2212", with what to write instead, or "byte 0xe9".
std::string DescribeCharacter(std::string_view text);

}  // namespace hlorun
