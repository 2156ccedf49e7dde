#include "formats/stablehlo/bytecode/decoder.h"

#include <absl/strings/ascii.h>

#include <bit>

#include "formats/reading/spare_bits.h"
#include "formats/stablehlo/spelling.h"
#include "formats/stablehlo/versions.h"
#include "ir/limits.h"

namespace hlorun::stablehlo::bytecode {
namespace {

// The codes that are needed by name. The others are told by the text that they give.
enum Builtin : uint8_t {
  kDictionary = 1,
  kString,
  kCallSite = 10,
  kFileAndLine,
  kFused,
  kFusedWithMetadata,
  kNamed,
  kDense = 18,
  kFileAndRange = 22
};
constexpr uint64_t kVhloDense = 15;

std::string Listed(const Dims& numbers) { return fmt::format("[{}]", fmt::join(numbers, ", ")); }

std::string Choice(Cursor& in, std::initializer_list<const char*> names) {
  const std::span all(names);
  return At(all, in.Number());
}

std::string Double(Cursor& in) { return fmt::to_string(std::bit_cast<double>(in.Signed())); }

// Empty for a code of another kind. `by_code` has a dash for each of those.
std::string Named(std::string_view by_code, uint64_t code) {
  for (auto name : by_code | std::views::split(' ')) {
    if (code-- == 0 && name[0] != '-') return {name.begin(), name.end()};
  }
  return "";
}

[[noreturn]] void Unknown(std::string_view what, uint64_t code) {
  Unsupported({}, "{} of code {} is not supported", what, code);
}

}  // namespace

std::string Decoder::AttributeText(uint64_t index) {
  return Guarded(At(container_.attributes, index), &Decoder::DecodeAttribute);
}
std::string Decoder::TypeText(uint64_t index) {
  return Guarded(At(container_.types, index), &Decoder::DecodeType);
}

std::string Decoder::Guarded(const Container::Entry& entry,
                             std::string (Decoder::*decode)(std::string_view, Cursor&)) {
  if (++depth_ > kMaxNesting) Damaged("its attributes or types nest too deeply");
  Cursor in(entry.bytes);
  const std::string text =
      entry.is_text
          ? WithoutVhloWrappers({"", std::string(entry.bytes.substr(0, entry.bytes.find('\0')))})
                .text
          : (this->*decode)(entry.dialect, in);
  --depth_;
  spelled_bytes_ += text.size() + 1;
  if (spelled_bytes_ > kMaxSpelledBytes + kMaxSpelledBytesPerByte * file_.contents().size())
    Damaged("its attributes and types stand for far more than its size");
  return text;
}

std::string Decoder::DecodeAttribute(std::string_view dialect, Cursor& in) {
  const uint64_t code = in.Number();
  if (dialect == "builtin") return BuiltinAttribute(code, in);
  if (dialect == "vhlo") return VhloAttribute(code, in);
  if (dialect == "sdy") return ShardyAttribute(code, in);
  return "#unread";  // which any rule that needs it refuses
}

std::string Decoder::DecodeType(std::string_view dialect, Cursor& in) {
  const uint64_t code = in.Number();
  if (dialect == "builtin") return BuiltinType(code, in);
  if (dialect == "vhlo") return VhloType(code, in);
  if (dialect == "stablehlo" && code == 0) return "!stablehlo.token";
  Unknown(fmt::format("{}'s type", Escape(dialect)), code);
}

std::string Decoder::BuiltinAttribute(uint64_t code, Cursor& in) {
  switch (code) {
    case 0: return "[" + List(in) + "]";
    case kDictionary: return "{" + List(in, &Decoder::NextEntry) + "}";
    case kString:
    case 3: return NextString(in);
    case 4: return SymbolText(StringAt(in.Number()));
    case 6: return NextType(in);
    case 7: return "unit";
    case 8:
    case 9: return Number(in);
    case kDense: return ConstantText(NextElements(in));
    default: return "#unread";
  }
}

std::string Decoder::VhloAttribute(uint64_t code, Cursor& in) {
  switch (code) {
    case 1: return "[" + List(in) + "]";
    case 2: return Choice(in, {"false", "true"});
    case 3: return Choice(in, {"EQ", "NE", "GE", "GT", "LE", "LT"});
    case 4: return Choice(in, {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED", "WEAKORDER"});
    case 5: return fmt::to_string(in.Number());  // the API of a custom call
    case 6: return "{" + List(in, &Decoder::NextEntry) + "}";
    case 7: return Choice(in, {"FFT", "IFFT", "RFFT", "IRFFT"});
    case 8:
    case 9: return Number(in);
    case 10: {
      const Dims output = in.SignedList();
      const int64_t operand = in.Signed();
      return fmt::format(
          "<output_tuple_indices = {}, operand_index = {}, operand_tuple_indices = {}>",
          Listed(output), operand, Listed(in.SignedList()));
    }
    case 11: return Choice(in, {"DEFAULT", "HIGH", "HIGHEST"});
    case 12: return Choice(in, {"DEFAULT", "THREE_FRY", "PHILOX"});
    case 13: return Choice(in, {"INVALID", "UNIFORM", "NORMAL"});
    case 14: return NextString(in);
    case kVhloDense: return ConstantText(NextElements(in));
    case 16: return Choice(in, {"INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"});
    case 17: return NextType(in);
    case 18: return "#vhlo.type_extensions_v1<bounds = " + Listed(in.SignedList()) + ">";
    case 20: return "#unread";  // an accuracy that is asked for
    case 21: return ShardyAttribute(3, in);
    case 22: {
      const std::string name = NextAttribute(in);
      return fmt::format("<name = {}{}>", name,
                         in.Number() != 0 ? ", sub_axis_info = " + NextAttribute(in) : "");
    }
    case 23: {
      const std::string mesh = NextAttribute(in);
      return fmt::format("#vhlo.groups<mesh = {}, axes = {}>", mesh, NextAttribute(in));
    }
    case 24: {
      const std::string name = NextAttribute(in);
      return fmt::format("<name = {}, size = {}>", name, in.Signed());
    }
    case 25: {
      const std::string axes = NextAttribute(in);
      return fmt::format("#vhlo.mesh_v1<axes = {}{}>", axes, Optional(in, ", device_ids = "));
    }
    default: Unknown("VHLO's attribute", code);
  }
}

std::string Decoder::ShardyAttribute(uint64_t code, Cursor& in) {
  constexpr uint64_t kSharding = 6, kUnreducedSharding = 15, kShardingWithReduction = 17;
  std::string text;
  switch (code) {
    case 1: text = NextString(in); return fmt::format("{}={}", text, in.Signed());
    case 2:
      text = "#sdy.mesh<[" + List(in) + "]";
      if (const Dims ids = in.SignedList(); !ids.empty()) text += ", device_ids=" + Listed(ids);
      return text + ">";
    case 3: text = fmt::format("({})", in.Signed()); return text + fmt::to_string(in.Signed());
    case 4: text = NextString(in); return text + Optional(in, ":");
    case 5:
      text = List(in);
      return fmt::format("{{{}{}}}", text, in.Byte() != 0 ? "" : text.empty() ? "?" : ", ?");
    case kSharding:
    case kUnreducedSharding:
    case kShardingWithReduction:
      text = NextAttribute(in);
      text =
          "#sdy.sharding<" + (text.starts_with("#sdy.") ? text.substr(text.find('.') + 1) : text);
      text += ", [" + List(in) + "]";
      if (const std::string axes = List(in); !axes.empty()) text += ", replicated={" + axes + "}";
      if (const std::string axes = code == kSharding ? "" : List(in); !axes.empty())
        text += ", unreduced={" + axes + "}";
      return text + ">";
    case 7:
    case 16: return "#sdy.sharding_per_value<[" + List(in, &Decoder::NextSharding) + "]>";
    default: return "#unread";  // the others only guide propagation
  }
}

std::string Decoder::BuiltinType(uint64_t code, Cursor& in) {
  if (std::string name = Named(
          "- index - bf16 f16 f32 f64 - - - - - none - - - - - - - - tf32 f8E5M2 f8E4M3 f8E4M3FN "
          "f8E5M2FNUZ f8E4M3FNUZ f8E4M3B11FNUZ f8E3M4 f4E2M1FN f6E2M3FN f6E3M2FN f8E8M0FNU",
          code);
      !name.empty())
    return name;
  switch (code) {
    case 0: {
      const uint64_t width_and_sign = in.Number();
      return fmt::format("{}i{}", (width_and_sign & 3) == 2 ? "u" : "", width_and_sign >> 2);
    }
    case 9: return "complex<" + NextType(in) + ">";
    case 13:
    case 14: return Tensor(in, code == 14);
    case 15: return "tuple<" + List(in, &Decoder::NextType) + ">";
    default: Unknown("the built-in type", code);
  }
}

std::string Decoder::VhloType(uint64_t code, Cursor& in) {
  if (std::string name =
          Named("i1 - bf16 f16 f32 f64 f8E4M3FN f8E5M2 - index i4 i8 i16 i32 i64 ui4 ui8 ui16 ui32 "
                "ui64 - - !stablehlo.token - - - - f8E4M3FNUZ f8E5M2FNUZ f8E4M3B11FNUZ - i2 ui2 "
                "none tf32 f8E4M3 f8E3M4 f4E2M1FN f6E2M3FN f6E3M2FN f8E8M0FNU - - f8E5M3FNU",
                code);
      !name.empty())
    return name;
  switch (code) {
    case 1: return "complex<" + NextType(in) + ">";
    case 20:
    case 21: return Tensor(in, code == 21);
    case 23: return "tuple<" + List(in, &Decoder::NextType) + ">";
    case 24:
    case 30: return Quantized(in, code == 30);
    case 25: return "tensor<*x" + NextType(in) + ">";
    default: Unknown("VHLO's type", code);
  }
}

std::string Decoder::NextString(Cursor& in) {
  return StringText(At(container_.strings, in.Number()));
}

std::string Decoder::Optional(Cursor& in, std::string_view prefix) {
  const auto [index, is_there] = in.Flagged();
  return is_there ? std::string(prefix) + AttributeText(index) : "";
}

std::string Decoder::List(Cursor& in, std::string (Decoder::*item)(Cursor&)) {
  std::string text;
  for (uint64_t i = 0, count = in.Count(); i < count; ++i)
    text += (i > 0 ? ", " : "") + (this->*item)(in);
  return text;
}

// FFI handlers get this text, with their keys as MLIR would have written them.
std::string Decoder::NextEntry(Cursor& in) {
  std::string key = NextAttribute(in);
  if (key.size() > 2 && std::all_of(key.begin() + 1, key.end() - 1, [](char c) {
        return absl::ascii_isalnum(c) || c == '_' || c == '.';
      }))
    key = key.substr(1, key.size() - 2);
  return key + " = " + NextAttribute(in);
}

std::string Decoder::NextSharding(Cursor& in) {
  const std::string text = NextAttribute(in);
  return text.substr(std::min(text.find('<'), text.size()));
}

std::string Decoder::Number(Cursor& in) {
  const Source type_text{"a type", NextType(in)};
  Scanner scanner(type_text);
  const Type type = ParseElementType(scanner);
  const uint64_t bits = BitWidth(type) <= 8 ? in.Byte() : in.Signed();
  if (IsComplex(type)) Damaged("a number is complex");
  const std::string text = ElementText(
      type, {static_cast<uint64_t>(WrapInteger(
                IsFloat(type) ? IntegerType(ByteWidth(type) * 8, false) : type, bits))});
  return type == Type::kPred ? text : text + " : " + type_text.text;
}

std::string Decoder::Tensor(Cursor& in, bool has_encoding) {
  const std::string encoding = has_encoding ? ", " + NextAttribute(in) : "";
  std::string sizes;
  for (const int64_t size : in.SignedList()) sizes += size < 0 ? "?x" : fmt::format("{}x", size);
  return fmt::format("tensor<{}{}{}>", sizes, NextType(in), encoding);
}

std::string Decoder::Quantized(Cursor& in, bool is_per_axis) {
  const uint64_t flags = in.Number();
  const std::string storage = NextType(in), expressed = NextType(in);
  std::string parameters = is_per_axis ? fmt::to_string(in.Number()) : Double(in);
  if (!is_per_axis) parameters += fmt::format(":{}", in.Signed());
  const int64_t least = in.Signed(), most = in.Signed();
  if (is_per_axis) {
    std::vector<std::string> scales(in.Count());
    for (std::string& scale : scales) scale = Double(in);
    parameters += fmt::format(", [{}], {}", fmt::join(scales, ", "), Listed(in.SignedList()));
  }
  return fmt::format("!vhlo.quant{}_v1<{}:{}, {}, {}:{}, {}>", is_per_axis ? "_per_axis" : "",
                     storage, expressed, parameters, least, most, flags);
}

// The bytes are those of every element, or of one that all are. Booleans are mostly eight to a
// byte.
Elements Decoder::NextElements(Cursor& in) {
  const Source type_text{"a type", NextType(in)};
  Scanner scanner(type_text);
  const Shape shape = ParseType(scanner).shape;
  const std::string_view bytes = in.Blob();
  const int64_t count = std::ssize(bytes);
  if (!shape.is_array() || shape.HasUnboundedDims()) Damaged("a constant has no sizes");
  if (shape.size() == 0) return {shape, Literal(shape)};
  const bool is_packed = shape.type == Type::kPred && bytes != "\xFF" && count != shape.size() &&
                         count == CeilDiv(shape.size(), 8);
  if (!is_packed && count != shape.bytes() && count != ByteWidth(shape.type))
    Damaged("a constant has the wrong size");
  if (std::shared_ptr<std::byte> kept = HasSpareBits(shape.type) ? nullptr : file_.Borrow(bytes))
    return {shape, Literal(shape, std::move(kept))};
  Literal array(is_packed || count == shape.bytes() ? shape : Shape(shape.type));
  if (!is_packed) file_.CopyOut(bytes, array.data());
  for (int64_t i = 0, size = is_packed ? shape.size() : 0; i < size; ++i)
    array.data()[i] = static_cast<std::byte>(bytes[i / 8] >> (i % 8) & 1);
  NormalizeSpareBits(array);
  return {shape, array};
}

std::optional<Elements> Decoder::ElementsAt(uint64_t index) {
  const Container::Entry& entry = At(container_.attributes, index);
  Cursor in(entry.bytes);
  if (entry.is_text || in.Number() != (entry.dialect == "vhlo" ? kVhloDense : uint64_t{kDense}))
    return std::nullopt;
  return NextElements(in);
}

std::string_view Decoder::StringAt(uint64_t index) {
  Cursor in(At(container_.attributes, index).bytes);
  if (in.Number() != kString) Damaged("a name is no string");
  return At(container_.strings, in.Number());
}

std::vector<std::pair<std::string_view, uint64_t>> Decoder::Entries(uint64_t index) {
  Cursor in(At(container_.attributes, index).bytes);
  if (in.Number() != kDictionary) Damaged("an op's attributes are no dictionary");
  std::vector<std::pair<std::string_view, uint64_t>> entries(in.Count());
  for (auto& [name, value] : entries) {
    name = StringAt(in.Number());
    value = in.Number();
  }
  return entries;
}

// As in the text, each kind starts with the location that matters most.
SourceOrigin Decoder::Origin(uint64_t index) {
  constexpr size_t kLongestName = 1 << 12;
  const auto next_name = [&](Cursor& in) {
    return std::string(StringAt(in.Number()).substr(0, kLongestName));
  };
  SourceOrigin origin;
  for (int step = 0; step < kMaxNesting && !At(container_.attributes, index).is_text; ++step) {
    Cursor in(container_.attributes[index].bytes);
    const uint64_t code = in.Number();
    if (code == kFileAndLine || code == kFileAndRange) {
      origin.file = next_name(in);
      if (code == kFileAndLine || in.Count() > 0) origin.line = static_cast<int32_t>(in.Number());
      break;
    }
    if (code == kNamed) {
      if (std::string name = next_name(in); origin.op_name.empty())
        origin.op_name = std::move(name);
    } else if (code != kCallSite &&
               ((code != kFused && code != kFusedWithMetadata) || in.Count() == 0)) {
      break;
    }
    index = in.Number();
  }
  return origin;
}

}  // namespace hlorun::stablehlo::bytecode
