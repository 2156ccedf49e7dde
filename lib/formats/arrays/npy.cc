#include "formats/arrays/npy.h"

#include <fmt/format.h>

#include <cstring>

#include "formats/reading/growth_guard.h"
#include "formats/reading/scanner.h"

namespace hlorun {
namespace {

// NumPy's name for a type, without the byte order.
std::string Descriptor(Type type) {
  const char kind = type == Type::kPred                         ? 'b'
                    : BitWidth(type) < 8                        ? 'V'
                    : IsSigned(type)                            ? 'i'
                    : IsUnsigned(type)                          ? 'u'
                    : IsComplex(type)                           ? 'c'
                    : IsNarrowFloat(type) && type != Type::kF16 ? 'V'
                                                                : 'f';
  return fmt::format("{}{}", kind, ByteWidth(type));
}

Type TypeOfDescriptor(std::string_view name, std::string_view descriptor, Type expected) {
  if (descriptor == "f1") return Type::kF8E5M2;  // how ml_dtypes saves this one type
  if (IsArrayType(expected) && descriptor == Descriptor(expected)) return expected;
  if (descriptor == "V2") return Type::kBF16;
  for (int i = 0; IsArrayType(static_cast<Type>(i)) && !descriptor.starts_with('V'); ++i) {
    if (descriptor == Descriptor(static_cast<Type>(i))) return static_cast<Type>(i);
  }
  BadInput({}, "{} holds NumPy type '{}', which cannot be read as {}", name, descriptor,
           IsArrayType(expected) ? Name(expected) : "an HLO type");
}

struct Header {
  std::string descriptor;
  bool fortran_order = false;
  Dims dims;
};

// The header is a Python dictionary.
Header ParseHeader(std::string_view name, std::string text) {
  std::ranges::replace(text, '\'', '"');
  const Source source{fmt::format("{} (header)", name), std::move(text)};
  Scanner scanner(source);
  Header header;
  scanner.Expect('{');
  scanner.List('}', [&] {
    const std::string_view key = scanner.Quoted();
    scanner.Expect(':');
    if (key == "descr") {
      header.descriptor = scanner.Quoted();
    } else if (key == "shape") {
      scanner.Expect('(');
      scanner.List(')', [&] { header.dims.push_back(scanner.Integer()); });
    } else {
      header.fortran_order = scanner.Word() == "True";
    }
  });
  if (std::ranges::any_of(header.dims, [](int64_t size) { return size < 0; }))
    BadInput({}, "{} has the impossible shape {}", name, ToString(header.dims));
  RequireWithinLimits(header.dims, {&source, 0});
  if (header.descriptor.empty()) BadInput({}, "{} does not say what type it holds", name);
  return header;
}

Literal ElementsOf(const Shape& shape, std::string_view bytes, bool is_big_endian,
                   const MappedFile* home) {
  // A smaller array may be read many times from the cache, where alignment counts.
  constexpr size_t kFewestBytesInPlace = 1 << 20;
  const bool has_spare_bits = BitWidth(shape.type) < 8 || shape.type == Type::kPred;
  if (home != nullptr && bytes.size() >= kFewestBytesInPlace && !is_big_endian && !has_spare_bits) {
    if (std::shared_ptr<std::byte> data = home->Borrow(bytes)) return {shape, std::move(data)};
  }
  Literal array(shape);
  std::memcpy(array.data(), bytes.data(), bytes.size());
  if (is_big_endian) {
    const int64_t width = ByteWidth(PartType(shape.type));
    for (std::byte* at = array.data(); at < array.data() + bytes.size(); at += width)
      std::reverse(at, at + width);
  }
  for (int64_t i = 0; has_spare_bits && i < std::ssize(bytes); ++i)
    array.Set(i, {static_cast<uint64_t>(WrapInteger(shape.type, array.Get(i).bits))});
  return array;
}

}  // namespace

Literal ReadNpy(std::string_view name, std::string_view file, Type expected,
                const MappedFile* home) {
  const auto take = [&](size_t count) {
    if (count > file.size()) BadInput({}, "{} ends inside its .npy header", name);
    return std::string(std::exchange(file, file.substr(count)).substr(0, count));
  };
  const std::string start = take(kNpyMagic.size() + 2);
  if (!start.starts_with(kNpyMagic)) BadInput({}, "{} is not a .npy file", name);
  const int version = static_cast<uint8_t>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    BadInput({}, "{} is of .npy version {}, and hlorun reads 1 to 3", name, version);
  const std::string length = take(version == 1 ? 2 : 4);
  int64_t header_size = 0;
  for (size_t i = 0; i < length.size(); ++i) {
    header_size |= int64_t{static_cast<uint8_t>(length[i])} << (8 * i);
  }
  Header header = ParseHeader(name, take(header_size));

  if (header.fortran_order) std::ranges::reverse(header.dims);
  const Shape shape(TypeOfDescriptor(name, header.descriptor.substr(1), expected), header.dims);
  const int64_t size = std::ssize(file);
  if (shape.bytes() != size) {
    BadInput({}, "{} holds {} bytes of data, but {} takes {}", name, size, ToString(shape),
             shape.bytes());
  }
  const Literal array = ElementsOf(shape, file, header.descriptor[0] == '>', home);
  Dims order = Sequence(shape.rank());
  if (header.fortran_order) std::ranges::reverse(order);
  return Transposed(array, order);
}

Npy::Npy(const Literal& array) : header_(kNpyMagic), data_(array) {
  const Type type = array.type();
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  ByteWidth(type) == 1 || Descriptor(type)[0] == 'V' ? '|' : '<', Descriptor(type),
                  fmt::join(array.dims(), ", "), array.dims().size() == 1 ? "," : "");
  constexpr int64_t kPrefixSize = kNpyMagic.size() + 4;
  header.resize(RoundUp(kPrefixSize + std::ssize(header) + 1, 64) - kPrefixSize - 1, ' ');
  header += '\n';

  header_ += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  header_ += header;
  if (BitWidth(type) >= 8) return;
  data_ = array.Clone();  // NumPy's are not sign-extended
  for (std::byte& byte : std::span(data_.data(), data_.size()))
    byte &= static_cast<std::byte>((1 << BitWidth(type)) - 1);
}

}  // namespace hlorun
