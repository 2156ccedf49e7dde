#include "ir/literal_file.h"

#include <cstring>
#include <filesystem>
#include <fstream>

#include "ir/file.h"
#include "ir/literal_text.h"
#include "ir/npy.h"

namespace hlorun {
namespace {

// An archive on disk can be read straight into its literals, without a copy of the whole file.
bool IsNpzOnDisk(const std::string& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) return false;
  std::string start(kNpzMagic.size(), 0);
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kNpzMagic;
}

}  // namespace

std::vector<Literal> ReadLiterals(const std::string& path, std::span<const Type> expected) {
  if (IsNpzOnDisk(path)) return ReadNpz(path, expected);
  const Source file = ReadFile(path);
  if (file.text.starts_with(kNpzMagic)) return ReadNpz(file, expected);
  if (!file.text.starts_with(kNpyMagic)) return ParseLiterals(file);
  const char* next = file.text.data();
  const auto read = [&](std::byte* bytes, int64_t size) {
    std::memcpy(bytes, std::exchange(next, next + size), size);
  };
  return {ReadNpy(file.name, std::ssize(file.text), read,
                  expected.empty() ? Type::kOpaque : expected[0])};
}

void RequireWritable(const std::string& path, const Shape& shape) {
  if (path.ends_with(".npy") && std::ranges::count_if(shape.Leaves(), &Shape::is_array) != 1) {
    BadInput({}, "{} can hold one array, but the result is {}; use .npz", path, ToString(shape));
  }
}

void WriteLiteral(const std::string& path, const Literal& literal) {
  RequireWritable(path, literal.shape());
  std::vector<Literal> arrays = literal.Leaves();
  std::erase_if(arrays, [](const Literal& leaf) { return !leaf.shape().is_array(); });
  WriteFile(path, path.ends_with(".npz")   ? WriteNpz(arrays)
                  : path.ends_with(".npy") ? WriteNpy(arrays[0])
                                           : ToString(literal) + "\n");
}

}  // namespace hlorun
