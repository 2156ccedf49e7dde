// A walk over the fields of a message that does not copy them. It is how a literal's elements stay
// in the file, and how a module is parsed one instruction at a time.
#pragma once

#include <google/protobuf/message_lite.h>

#include <optional>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace hlorun::proto {

struct Field {
  int number = 0;
  bool is_varint = false;
  bool is_cut_short = false;  // the message ends inside it
  std::string_view value;     // without its tag and length
  std::string_view whole;
};

// Takes the first field from `message`. Nothing at the end, or if the bytes are no field.
std::optional<Field> TakeField(std::string_view& message);
std::optional<uint64_t> TakeVarint(std::string_view& bytes);

// The rest fail with status 2 at `where` if the message is cut short or damaged.
[[noreturn]] void RefuseDamaged(Location where);

void ForEachField(std::string_view message, Location where, const auto& visit) {
  while (!message.empty()) {
    const std::optional<Field> field = TakeField(message);
    if (!field || field->is_cut_short) RefuseDamaged(where);
    visit(*field);
  }
}

// The value of each field of this number.
std::vector<std::string_view> ValuesOf(std::string_view message, int number, Location where);

void Parse(std::string_view message, google::protobuf::MessageLite& into, Location where);
// Parses all but the fields of this number, and returns their values.
std::vector<std::string_view> ParseAllBut(int number, std::string_view message,
                                          google::protobuf::MessageLite& into, Location where);

}  // namespace hlorun::proto
