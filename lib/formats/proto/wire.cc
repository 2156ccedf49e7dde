#include "formats/proto/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <climits>

#include "ir/limits.h"

namespace hlorun::proto {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

CodedInputStream StreamOver(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX)));
}

}  // namespace

std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  CodedInputStream stream = StreamOver(bytes);
  uint64_t value = 0;
  if (!stream.ReadVarint64(&value)) return std::nullopt;
  bytes.remove_prefix(stream.CurrentPosition());
  return value;
}

std::optional<Field> TakeField(std::string_view& message) {
  CodedInputStream stream = StreamOver(message);
  const uint32_t tag = stream.ReadTag();
  const WireFormatLite::WireType type = WireFormatLite::GetTagWireType(tag);
  Field field{WireFormatLite::GetTagFieldNumber(tag), type == WireFormatLite::WIRETYPE_VARINT};
  if (field.number == 0) return std::nullopt;
  size_t start = stream.CurrentPosition();
  uint64_t size = 0;
  if (type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
    if (!stream.ReadVarint64(&size)) return std::nullopt;
    start = stream.CurrentPosition();
  } else {
    if (!WireFormatLite::SkipField(&stream, tag)) return std::nullopt;
    size = stream.CurrentPosition() - start;
  }
  field.value = message.substr(start, size);
  field.is_cut_short = field.value.size() < size;
  field.whole = message.substr(0, start + field.value.size());
  message.remove_prefix(field.whole.size());
  return field;
}

void RefuseDamaged(Location where) { BadInput(where, "the proto is cut short or damaged"); }

std::vector<std::string_view> ValuesOf(std::string_view message, int number, Location where) {
  std::vector<std::string_view> values;
  ForEachField(message, where, [&](const Field& field) {
    if (field.number == number) values.push_back(field.value);
  });
  return values;
}

void Parse(std::string_view message, google::protobuf::MessageLite& into, Location where) {
  // A shape that is a little too deep gets as far as the reader of shapes, which says so.
  constexpr int kDeepest = 2 * kMaxNesting;
  CodedInputStream stream = StreamOver(message);
  stream.SetRecursionLimit(kDeepest);
  if (message.size() > INT_MAX || !into.ParseFromCodedStream(&stream) ||
      !stream.ConsumedEntireMessage())
    BadInput(where, "the proto is damaged, or nested more than {} levels deep", kMaxNesting);
}

std::vector<std::string_view> ParseAllBut(int number, std::string_view message,
                                          google::protobuf::MessageLite& into, Location where) {
  std::vector<std::string_view> values;
  std::string others;
  ForEachField(message, where, [&](const Field& field) {
    if (field.number == number) {
      values.push_back(field.value);
    } else {
      others += field.whole;
    }
  });
  Parse(others, into, where);
  return values;
}

}  // namespace hlorun::proto
