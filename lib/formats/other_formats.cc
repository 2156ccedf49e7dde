#include "formats/other_formats.h"

#include <array>

namespace hlorun {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMlirBytecodeMagic = "ML\xEFR";

// As iconv spells it, or empty for other text. With no byte-order mark, every other byte is 0.
std::string_view Utf16Name(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return "UTF-16";
  if (text.size() < 4 || (text[0] == 0) == (text[1] == 0) || (text[2] == 0) == (text[3] == 0))
    return "";
  return text[1] == 0 && text[3] == 0 ? "UTF-16LE" : text[0] == 0 && text[2] == 0 ? "UTF-16BE" : "";
}

// A FlatBuffer has no magic: it starts with a small offset. This one holds bytecode.
bool IsJaxExport(std::string_view bytes) {
  return bytes.size() > 4 && bytes[0] != 0 && bytes.substr(1, 3) == "\0\0\0"sv &&
         bytes.find(kMlirBytecodeMagic) != std::string_view::npos;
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
  if (bytes.starts_with(kMlirBytecodeMagic)) {
    BadInput({},
             "{} is MLIR bytecode, and hlorun reads StableHLO as text. With jax, this prints it:\n"
             "  python -c 'import sys; from jax.extend.mlir import deserialize_portable_artifact "
             "as read; "
             "from jax.interpreters.mlir import make_ir_context; "
             "print(read(open(sys.argv[1], \"rb\").read(), make_ir_context()))' FILE",
             name);
  }
  if (IsJaxExport(bytes)) {
    BadInput(
        {},
        "{} was written by jax.export, and holds StableHLO as bytecode. This prints it as text:\n"
        "  python -c 'import sys, jax; "
        "print(jax.export.deserialize(bytearray(open(sys.argv[1], \"rb\").read())).mlir_module())' "
        "FILE",
        name);
  }
  if (const std::string_view encoding = Utf16Name(bytes); !encoding.empty())
    BadInput({}, "{} is UTF-16; convert it with `iconv -f {} -t UTF-8`", name, encoding);
  if (IsJsonProto(bytes))
    BadInput({}, "{} is an HLO proto in JSON; hlorun reads the binary form and the text format",
             name);
}

}  // namespace hlorun
