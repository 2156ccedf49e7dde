// The sections and tables of MLIR's bytecode, which all dialects share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/values/dims.h"
#include "support/error.h"

namespace hlorun::stablehlo::bytecode {

inline constexpr std::string_view kMagic = "ML\xEFR";

// The versions of the container that changed it.
inline constexpr uint64_t kWithDialectVersions = 1, kWithNestedSections = 2, kWithUseOrders = 3,
                          kWithoutUnknownLocations = 4, kWithProperties = 5, kNewestFormat = 6;

[[noreturn]] void Damaged(std::string_view what);

// Every read fails with status 2 past the end.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t count);
  uint8_t Byte() { return Bytes(1)[0]; }
  uint64_t Number();
  int64_t Signed();
  // A number, and the flag in its lowest bit.
  std::pair<uint64_t, bool> Flagged();
  // Of things that follow, each of a byte at least.
  uint64_t Count();
  Dims SignedList();
  std::string_view Blob() { return Bytes(Number()); }
  // Its kind and its contents.
  std::pair<int, Cursor> Section();

 private:
  std::string_view rest_;
};

template <typename Table>
auto& At(Table& table, uint64_t index) {
  if (index >= table.size()) Damaged("an index is past the end of its table");
  return table[index];
}

// It points into the bytes.
struct Container {
  explicit Container(std::string_view bytes);

  struct OpName {
    std::string_view dialect, name;
  };
  struct Entry {
    std::string_view dialect, bytes;
    bool is_text;  // rather than in its dialect's own encoding
  };

  uint64_t format;
  std::string_view producer;
  std::vector<std::string_view> strings, dialects, properties;
  std::vector<OpName> op_names;
  std::vector<Entry> attributes, types;
  Cursor operations;

 private:
  void ReadStrings(Cursor in);
  void ReadOpNames(Cursor in);
  void ReadEntries(Cursor sizes, Cursor contents);
};

}  // namespace hlorun::stablehlo::bytecode
