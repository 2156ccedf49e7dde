#include "formats/stablehlo/bytecode/container.h"

#include <bit>
#include <cstring>

namespace hlorun::stablehlo::bytecode {

void Damaged(std::string_view what) {
  BadInput({}, "the bytecode is cut short or damaged: {}", what);
}

std::string_view Cursor::Bytes(uint64_t count) {
  if (count > rest_.size()) Damaged("a part of it ends early");
  return std::exchange(rest_, rest_.substr(count)).substr(0, count);
}

// The first byte ends in as many zeros as there are further bytes.
uint64_t Cursor::Number() {
  const uint8_t first = Byte();
  const int further = std::countr_zero(first);
  uint64_t rest = 0;
  std::memcpy(&rest, Bytes(further).data(), further);
  return first == 0 ? rest : (rest << 8 | first) >> (further + 1);
}

int64_t Cursor::Signed() {
  const auto [magnitude, is_negative] = Flagged();
  return static_cast<int64_t>(is_negative ? ~magnitude : magnitude);
}

std::pair<uint64_t, bool> Cursor::Flagged() {
  const uint64_t both = Number();
  return {both >> 1, (both & 1) != 0};
}

uint64_t Cursor::Count() {
  const uint64_t count = Number();
  if (count > rest_.size()) Damaged("a list is longer than the file");
  return count;
}

Dims Cursor::SignedList() {
  Dims list(Count());
  for (int64_t& number : list) number = Signed();
  return list;
}

std::pair<int, Cursor> Cursor::Section() {
  constexpr uint8_t kIsAligned = 0x80;
  const uint8_t kind = Byte();
  const uint64_t size = Number();
  if ((kind & kIsAligned) != 0) {
    // What follows the padding is never a byte of it, but for in resources, which are not read.
    for (uint64_t most = Number(); most > 1 && rest_.starts_with('\xCB'); --most) Byte();
  }
  return {kind & ~kIsAligned, Cursor(Bytes(size))};
}

Container::Container(std::string_view bytes) {
  Cursor in(bytes.substr(kMagic.size()));
  format = in.Number();
  producer = in.Bytes(in.rest().find('\0'));
  in.Byte();
  if (format > kNewestFormat)
    Unsupported({}, "this is version {} of MLIR's bytecode, and hlorun reads up to {}", format,
                kNewestFormat);
  enum Kind : uint8_t { kStrings, kDialects, kEntries, kEntrySizes, kOperations, kProperties = 8 };
  std::array<std::optional<Cursor>, kProperties + 1> sections;
  while (!in.empty()) {
    const auto [kind, contents] = in.Section();
    At(sections, kind) = contents;
  }
  const auto section = [&](Kind kind) {
    if (const std::optional<Cursor>& found = sections[kind]) return *found;
    Damaged("a section is missing");
  };
  ReadStrings(section(kStrings));
  ReadOpNames(section(kDialects));
  ReadEntries(section(kEntrySizes), section(kEntries));
  operations = section(kOperations);
  if (format < kWithProperties) return;
  in = section(kProperties);
  properties.resize(in.Count());
  for (std::string_view& of_one_op : properties) of_one_op = in.Blob();
}

// Their sizes come first, from the last to the first. Each ends in a NUL.
void Container::ReadStrings(Cursor in) {
  std::vector<uint64_t> sizes(in.Count());
  for (uint64_t& size : sizes) size = in.Number();
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) {
    strings.push_back(in.Bytes(*size - 1));
    in.Byte();
  }
}

void Container::ReadOpNames(Cursor in) {
  dialects.resize(in.Count());
  for (std::string_view& dialect : dialects) {
    const auto [name, has_version] =
        format < kWithDialectVersions ? std::pair(in.Number(), false) : in.Flagged();
    dialect = At(strings, name);
    if (has_version) in.Section();
  }
  if (format >= kWithoutUnknownLocations) in.Number();  // how many there are
  while (!in.empty()) {
    const std::string_view dialect = At(dialects, in.Number());
    for (uint64_t left = in.Count(); left > 0; --left)
      op_names.push_back(
          {dialect, At(strings, format < kWithProperties ? in.Number() : in.Flagged().first)});
  }
}

void Container::ReadEntries(Cursor sizes, Cursor contents) {
  const uint64_t attribute_count = sizes.Count(), type_count = sizes.Count();
  for (const auto& [table, count] :
       {std::pair(&attributes, attribute_count), {&types, type_count}}) {
    while (table->size() < count) {
      const std::string_view dialect = At(dialects, sizes.Number());
      for (uint64_t left = sizes.Count(); left > 0; --left) {
        const auto [size, is_encoded] = sizes.Flagged();
        table->push_back({dialect, contents.Bytes(size), !is_encoded});
      }
    }
  }
}

}  // namespace hlorun::stablehlo::bytecode
