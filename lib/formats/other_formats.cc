#include "formats/other_formats.h"

#include <array>

namespace hlorun {
namespace {

// As iconv spells it, or empty for other text. With no byte-order mark, every other byte is 0.
std::string_view Utf16Name(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return "UTF-16";
  if (text.size() < 4 || (text[0] == 0) == (text[1] == 0) || (text[2] == 0) == (text[3] == 0))
    return "";
  return text[1] == 0 && text[3] == 0 ? "UTF-16LE" : text[0] == 0 && text[2] == 0 ? "UTF-16BE" : "";
}

bool IsJsonProto(std::string_view text) {
  const std::string_view head = text.substr(0, 4096);
  return head.starts_with('{') &&
         (head.find("\"entryComputationName\"") != std::string_view::npos ||
          head.find("\"entry_computation_name\"") != std::string_view::npos);
}

}  // namespace

void RefuseOtherFormats(const InputFile& file) {
  static constexpr auto kCompressors =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\x1F\x8B", "gzip"},
                                                                    {"\xFD"
                                                                     "7zXZ",
                                                                     "xz"},
                                                                    {"\x28\xB5\x2F\xFD", "zstd"},
                                                                    {"BZh91AY", "bzip2"}});
  const std::string_view bytes = file.contents(), name = file.name();
  for (const auto& [magic, tool] : kCompressors) {
    if (bytes.starts_with(magic))
      BadInput({}, "{0} is compressed with {1}; unpack it, or give `<({1} -dc FILE)`", name, tool);
  }
  if (const std::string_view encoding = Utf16Name(bytes); !encoding.empty())
    BadInput({}, "{} is UTF-16; convert it with `iconv -f {} -t UTF-8`", name, encoding);
  if (IsJsonProto(bytes))
    BadInput({}, "{} is an HLO proto in JSON; hlorun reads the binary form and the text format",
             name);
}

}  // namespace hlorun
