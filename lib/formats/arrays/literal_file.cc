#include "formats/arrays/literal_file.h"

#include "formats/arrays/literal_parser.h"
#include "formats/arrays/npy.h"
#include "formats/arrays/zip.h"
#include "ir/printing/literal_printer.h"
#include "support/file.h"

namespace hlorun {

std::vector<Literal> ReadLiterals(const std::string& path, std::span<const Type> expected) {
  const MappedFile file(path);
  const auto type_of = [&](size_t i) { return i < expected.size() ? expected[i] : Type::kOpaque; };
  if (file.contents().starts_with(kNpyMagic))
    return {ReadNpy(path, file.contents(), type_of(0), &file)};
  if (!file.contents().starts_with("PK")) {
    RequireTextSize(path, file.contents().size());
    return ParseLiterals({path, std::string(file.contents())});
  }
  std::vector<Literal> arrays;
  for (const ZipEntry& entry : ReadZip(path, file.contents())) {
    arrays.push_back(ReadNpy(fmt::format("{} in {}", entry.name, path), entry.contents,
                             type_of(arrays.size()), &file));
  }
  return arrays;
}

void RequireWritable(const std::string& path, const Shape& shape) {
  if (path.ends_with(".npy") && std::ranges::count_if(shape.Leaves(), &Shape::is_array) != 1) {
    BadInput({}, "{} can hold one array, but the result is {}; use .npz", path, ToString(shape));
  }
}

void WriteLiteral(const std::string& path, const Literal& literal) {
  if (!path.ends_with(".npy") && !path.ends_with(".npz"))
    return WriteFile(path, ToString(literal) + "\n");
  RequireWritable(path, literal.shape());
  std::vector<Npy> arrays;
  for (const Literal& leaf : literal.Leaves()) {
    if (leaf.shape().is_array()) arrays.emplace_back(leaf);
  }
  if (path.ends_with(".npy")) return WriteFile(path, arrays[0].pieces());
  std::vector<ZipSource> entries;
  for (const Npy& array : arrays)
    entries.push_back({fmt::format("arr_{}.npy", entries.size()), array.pieces()});
  WriteZip(path, entries);
}

}  // namespace hlorun
