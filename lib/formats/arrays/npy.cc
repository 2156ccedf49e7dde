#include "formats/arrays/npy.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <cstring>

#include "formats/reading/growth_guard.h"
#include "formats/reading/scanner.h"
#include "formats/reading/spare_bits.h"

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
  bool is_big_endian = false;
  bool fortran_order = false;
  Dims dims;
};

// NumPy also takes a type with no byte order, by its name, or as the letter of a C type.
void ReadDescriptor(std::string_view descriptor, Header& header) {
  static constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"?", "b1"},    {"b", "i1"},      {"h", "i2"},      {"i", "i4"},     {"l", "i8"},
      {"q", "i8"},    {"B", "u1"},      {"H", "u2"},      {"I", "u4"},     {"L", "u8"},
      {"Q", "u8"},    {"e", "f2"},      {"f", "f4"},      {"d", "f8"},     {"F", "c8"},
      {"D", "c16"},   {"bool", "b1"},   {"int", "i8"},    {"float", "f8"}, {"complex", "c16"},
      {"half", "f2"}, {"single", "f4"}, {"double", "f8"},
  });
  header.is_big_endian = descriptor.starts_with('>');
  if (descriptor.find_first_of("<>|=") == 0) descriptor.remove_prefix(1);
  header.descriptor = descriptor;
  for (const auto& [synonym, usual] : kSynonyms) {
    if (synonym == descriptor) header.descriptor = usual;
  }
  for (const std::string_view kind : {"int", "uint", "float", "complex"}) {
    if (!descriptor.starts_with(kind)) continue;
    if (int bits = 0;
        absl::SimpleAtoi(std::string(descriptor.substr(kind.size())), &bits) && bits % 8 == 0)
      header.descriptor = fmt::format("{}{}", kind[0], bits / 8);
  }
}

// The header is a Python dictionary.
Header ParseHeader(std::string_view name, std::string text) {
  std::ranges::replace(text, '\'', '"');
  const Source source{fmt::format("{} (header)", name), std::move(text)};
  Scanner scanner(source);
  Header header;
  // Python 2 wrote u'text' and 2L.
  const auto string = [&] {
    scanner.Try('u');
    return scanner.Quoted();
  };
  const auto add_dimension = [&] {
    header.dims.push_back(scanner.Integer());
    scanner.Try('L');
  };
  scanner.Expect('{');
  scanner.List('}', [&] {
    const std::string_view key = string();
    scanner.Expect(':');
    if (key == "descr") {
      ReadDescriptor(string(), header);
    } else if (key == "shape") {
      scanner.Expect('(');
      scanner.List(')', add_dimension);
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
                   const InputFile* home) {
  if (home != nullptr && !is_big_endian && !HasSpareBits(shape.type)) {
    if (std::shared_ptr<std::byte> data = home->Borrow(bytes)) return {shape, std::move(data)};
  }
  Literal array(shape);
  std::memcpy(array.data(), bytes.data(), bytes.size());
  if (is_big_endian) {
    const int64_t width = ByteWidth(PartType(shape.type));
    for (std::byte* at = array.data(); at < array.data() + bytes.size(); at += width)
      std::reverse(at, at + width);
  }
  NormalizeSpareBits(array);
  return array;
}

}  // namespace

Literal ReadNpy(std::string_view name, std::string_view file, Type expected,
                const InputFile* home) {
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
  const Shape shape(TypeOfDescriptor(name, header.descriptor, expected), header.dims);
  const int64_t size = std::ssize(file);
  if (shape.bytes() != size) {
    BadInput({}, "{} holds {} bytes of data, but {} takes {}", name, size, ToString(shape),
             shape.bytes());
  }
  const Literal array = ElementsOf(shape, file, header.is_big_endian, home);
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
