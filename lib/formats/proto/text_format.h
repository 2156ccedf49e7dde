// Protobuf's text format, which is read by way of the binary form.
#pragma once

#include <optional>
#include <string>

#include "support/input_file.h"

namespace hlorun::proto {

// Those that hold a module come first.
enum class MessageKind : uint8_t { kSnapshot, kDump, kModule, kLiteral, kRuns };

// Which message the text holds, going by its first field.
std::optional<MessageKind> MessageInText(std::string_view text);

// Fails with status 2 at the line that is wrong.
std::string BinaryFromText(const InputFile& file, MessageKind message);

}  // namespace hlorun::proto
