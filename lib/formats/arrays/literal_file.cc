#include "formats/arrays/literal_file.h"

#include "formats/arrays/literal_parser.h"
#include "formats/arrays/named_arrays.h"
#include "formats/arrays/npy.h"
#include "formats/arrays/zip.h"
#include "formats/other_formats.h"
#include "formats/proto/files.h"
#include "ir/printing/literal_printer.h"
#include "support/file.h"

namespace hlorun {

namespace {

std::vector<Literal> SideOf(const Recording& run, Role role, std::string_view file) {
  if (role == Role::kArguments && run.arguments) return *run.arguments;
  if (role == Role::kResult && run.result) return run.ResultArrays();
  BadInput({}, "{} records no {}", file, role == Role::kResult ? "result" : "arguments");
}

}  // namespace

std::vector<std::vector<Literal>> ReadLiterals(InputFile file, std::span<const Type> expected,
                                               Role role, LiteralDetails& details) {
  const std::string_view bytes = file.contents(), name = file.name();
  const auto type_of = [&](size_t i) { return i < expected.size() ? expected[i] : Type::kOpaque; };
  std::vector<std::vector<Literal>> runs;
  if (bytes.starts_with(kNpyMagic)) {
    runs.push_back({ReadNpy(name, bytes, type_of(0), &file)});
  } else if (bytes.starts_with("PK")) {
    std::vector<Literal>& arrays = runs.emplace_back();
    for (const NamedArray& entry : NamedArraysOf(file)) {
      arrays.push_back(entry.read(type_of(arrays.size())));
      details.names.push_back(entry.name);
    }
  } else if (IsSafetensors(bytes)) {
    BadInput({}, "the arrays of {0} have no order; --set=@{0} gives them to parameters by name",
             name);
  } else if (proto::HoldsModule(bytes) || proto::HoldsLiterals(bytes)) {
    for (const Recording& run : proto::ReadRecordings(file)) {
      runs.push_back(SideOf(run, role, name));
      details.is_from_gpu = details.is_from_gpu || run.is_from_gpu;
    }
  } else {
    RefuseOtherFormats(file);
    return {
        ParseLiterals(std::move(file).Text(), role == Role::kResult ? &details.digits : nullptr)};
  }
  for (const Literal& leaf : Literal::LeavesOf(runs[0])) {
    if (leaf.shape().is_array()) details.digits.emplace_back();
  }
  return runs;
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
