#include "formats/arrays/named_arrays.h"

#include <nlohmann/json.hpp>

#include <cstring>
#include <map>

#include "formats/arrays/npy.h"
#include "formats/arrays/zip.h"
#include "formats/reading/spare_bits.h"

namespace hlorun {
namespace {

using Json = nlohmann::json;

// A safetensors file is the size of a JSON header, that header, and the arrays' bytes.
constexpr size_t kSizeBytes = sizeof(uint64_t);

// The elements lie bit to bit, from the lowest of each byte on.
Literal Unpacked(const Shape& shape, std::string_view bytes) {
  Literal array(shape);
  const int64_t width = BitWidth(shape.type);
  for (int64_t i = 0; i < array.size(); ++i) {
    uint16_t two = 0;
    bytes.copy(reinterpret_cast<char*>(&two), sizeof(two), i * width / 8);
    array.data()[i] = static_cast<std::byte>(two >> (i * width % 8) & ((1 << width) - 1));
  }
  return array;
}

Literal ReadTensor(const InputFile& file, const std::string& name, const Json& entry,
                   std::string_view data) try {
  using enum Type;
  static const std::map<std::string, Type> kTypes = {{"BOOL", kPred},
                                                     {"I8", kS8},
                                                     {"I16", kS16},
                                                     {"I32", kS32},
                                                     {"I64", kS64},
                                                     {"U8", kU8},
                                                     {"U16", kU16},
                                                     {"U32", kU32},
                                                     {"U64", kU64},
                                                     {"F16", kF16},
                                                     {"BF16", kBF16},
                                                     {"F32", kF32},
                                                     {"F64", kF64},
                                                     {"C64", kC64},
                                                     {"F8_E4M3", kF8E4M3FN},
                                                     {"F8_E5M2", kF8E5M2},
                                                     {"F8_E8M0", kF8E8M0FNU},
                                                     {"F8_E4M3FNUZ", kF8E4M3FNUZ},
                                                     {"F8_E5M2FNUZ", kF8E5M2FNUZ},
                                                     {"F6_E2M3", kF6E2M3FN},
                                                     {"F6_E3M2", kF6E3M2FN},
                                                     {"F4", kF4E2M1FN}};
  const auto type = kTypes.find(entry.at("dtype").get<std::string>());
  if (type == kTypes.end())
    BadInput({}, "{} in {} has the type {}, which hlorun does not read", name, file.name(),
             entry.at("dtype").dump());
  Shape shape(type->second);
  const bool is_packed = IsFloat(shape.type) && BitWidth(shape.type) < 8;
  double bytes =
      is_packed ? BitWidth(shape.type) / 8.0 : static_cast<double>(ByteWidth(shape.type));
  for (const uint32_t size : entry.at("shape").get<std::vector<uint32_t>>()) {
    shape.dims.push_back(size);
    bytes *= size;
  }
  const auto [first, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
  if (first > end || end > data.size() || static_cast<double>(end - first) != bytes)
    BadInput({}, "{} is cut short or damaged: it lacks the bytes of {}", file.name(), name);
  data = data.substr(first, end - first);
  if (is_packed) return Unpacked(shape, data);
  if (std::shared_ptr<std::byte> kept = HasSpareBits(shape.type) ? nullptr : file.Borrow(data))
    return {shape, std::move(kept)};
  Literal array(shape);
  file.CopyOut(data, array.data());
  NormalizeSpareBits(array);
  return array;
} catch (const Json::exception& error) {
  BadInput({}, "the header of {} does not describe {}: {}", file.name(), name, error.what());
}

std::vector<NamedArray> TensorsOf(const InputFile& file) {
  const std::string_view bytes = file.contents();
  uint64_t size = 0;
  std::memcpy(&size, bytes.data(), kSizeBytes);
  // Deeper nesting than a header needs is dropped, so that nothing recurses over it.
  constexpr int kDeepest = 4;
  const Json header = Json::parse(
      bytes.substr(kSizeBytes, size), [](int depth, auto, auto&) { return depth <= kDeepest; },
      false);
  if (size > bytes.size() - kSizeBytes || !header.is_object())
    BadInput({}, "{} is cut short or damaged: its header is not a JSON object", file.name());
  std::vector<NamedArray> arrays;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    arrays.push_back({item.key(), [&file, name = item.key(), entry = item.value(),
                                   data = bytes.substr(kSizeBytes + size)](Type) {
                        return ReadTensor(file, name, entry, data);
                      }});
  }
  return arrays;
}

}  // namespace

bool IsSafetensors(std::string_view bytes) {
  // No header is as long as 4 GiB.
  return bytes.size() > kSizeBytes && bytes.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

std::vector<NamedArray> NamedArraysOf(const InputFile& file) {
  if (IsSafetensors(file.contents())) return TensorsOf(file);
  if (!file.contents().starts_with("PK"))
    BadInput({}, "{} is neither an .npz nor a .safetensors file, so its arrays have no names",
             file.name());
  const auto entries =
      std::make_shared<std::vector<ZipEntry>>(ReadZip(file.name(), file.contents()));
  std::vector<NamedArray> arrays;
  for (const ZipEntry& entry : *entries) {
    arrays.push_back(
        {entry.name.substr(0, entry.name.rfind(".npy")), [&file, entries, &entry](Type expected) {
           return ReadNpy(fmt::format("{} in {}", entry.name, file.name()), entry.contents,
                          expected, &file);
         }});
  }
  return arrays;
}

}  // namespace hlorun
