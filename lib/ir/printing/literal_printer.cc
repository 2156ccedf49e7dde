#include "ir/printing/literal_printer.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <cmath>

namespace hlorun {
namespace {

std::string NanToString(Type type, uint64_t bits) {
  const FloatFormat& format = FormatOf(type);
  if (bits == format.nan_bits()) return "nan";
  if (bits == (format.nan_bits() | format.sign_bit())) return "-nan";
  return fmt::format("{}nan({:#x})", (bits & format.sign_bit()) != 0 ? "-" : "",
                     bits & ((uint64_t{1} << format.mantissa_bits) - 1));
}

std::string FloatToString(Type type, uint64_t bits) {
  const double value = DecodeFloat(type, bits);
  if (std::isnan(value)) return NanToString(type, bits);
  if (type == Type::kF32) return fmt::to_string(static_cast<float>(value));
  // A whole number is written as itself: bf16's 256 would also read back from "260".
  if (type == Type::kF64 || (value == std::trunc(value) && std::fabs(value) < 1e6)) {
    return fmt::to_string(value);
  }
  const double largest = DecodeFloat(type, FormatOf(type).max_finite_bits());
  for (int digits = 1;; ++digits) {
    double reread = 0;
    if (absl::SimpleAtod(fmt::format("{:.{}g}", value, digits), &reread) &&
        EncodeFloat(type, reread) == bits && (std::fabs(reread) <= largest || std::isinf(value))) {
      return fmt::to_string(reread);
    }
  }
}

class LiteralPrinter {
 public:
  enum class Style : uint8_t { kOneLine, kRows, kAbridgedRows };

  explicit LiteralPrinter(Style style) : style_(style) {}

  std::string Print(const Literal& literal, bool with_shape) && {
    Append(literal, with_shape);
    return std::move(text_);
  }

 private:
  static constexpr int64_t kAbridgeAbove = 1000;
  static constexpr int64_t kShownAtEachEnd = 3;

  void Append(const Literal& literal, bool with_shape) {
    if (literal.shape().is_token()) {
      text_ += "token";
    } else if (literal.shape().is_tuple()) {
      const bool rows = style_ != Style::kOneLine && !literal.elements().empty();
      text_ += rows ? "(\n" : "(";
      for (const Literal& element : literal.elements()) {
        if (&element != literal.elements().data()) text_ += rows ? ",\n" : ", ";
        Append(element, /*with_shape=*/true);
      }
      text_ += rows ? "\n)" : ")";
    } else {
      if (with_shape) text_ += ToString(literal.shape()) + " ";
      if (HasManyEmptyRows(literal.dims())) {
        text_ += "{}";
      } else {
        AppendDimension(literal, 0, 0);
      }
    }
  }

  // They take no memory, so there may be billions. One pair of braces reads back as all of them.
  static bool HasManyEmptyRows(const Dims& dims) {
    const auto zero = std::ranges::find(dims, 0);
    return zero != dims.end() && Product(Dims(dims.begin(), zero)) > kAbridgeAbove;
  }

  void AppendDimension(const Literal& array, int64_t d, int64_t position) {
    if (d == array.shape().rank()) {
      text_ += ToString(array.type(), array.Get(position));
      return;
    }
    const int64_t size = array.dims()[d];
    const bool rows = style_ != Style::kOneLine && d + 1 < array.shape().rank() && size > 0;
    const bool abridged = style_ == Style::kAbridgedRows && array.size() > kAbridgeAbove &&
                          size > 2 * kShownAtEachEnd + 1;
    text_ += '{';
    for (int64_t i = 0; i < size; ++i) {
      if (i > 0) text_ += rows ? "," : ", ";
      if (rows) NewLine(d + 1);
      if (abridged && i == kShownAtEachEnd) {
        text_ += "...";
        i = size - kShownAtEachEnd - 1;
      } else {
        AppendDimension(array, d + 1, position * size + i);
      }
    }
    if (rows) NewLine(d);
    text_ += '}';
  }

  void NewLine(int64_t depth) { text_.append("\n").append(2 * depth, ' '); }

  Style style_;
  std::string text_;
};

}  // namespace

std::string ToString(Type type, Scalar value) {
  if (type == Type::kPred) return value.bits != 0 ? "true" : "false";
  if (IsSigned(type)) return fmt::to_string(static_cast<int64_t>(value.bits));
  if (IsUnsigned(type)) return fmt::to_string(value.bits);
  if (IsFloat(type)) return FloatToString(type, value.bits);
  return fmt::format("({}, {})", FloatToString(PartType(type), value.bits),
                     FloatToString(PartType(type), value.imag_bits));
}

std::string ToString(const Literal& literal) {
  return LiteralPrinter(LiteralPrinter::Style::kRows).Print(literal, /*with_shape=*/true);
}

std::string ToAbridgedString(const Literal& literal) {
  return LiteralPrinter(LiteralPrinter::Style::kAbridgedRows).Print(literal, /*with_shape=*/true);
}

std::string ValuesToString(const Literal& literal) {
  return LiteralPrinter(LiteralPrinter::Style::kOneLine).Print(literal, /*with_shape=*/false);
}

}  // namespace hlorun
