// Changing bytes almost never leaves a module valid. Changing a type, a number or an op wherever it
// occurs often does, and that is what reaches the backends.
#include <absl/strings/ascii.h>

#include <random>

#include "ir/op.h"
#include "ir/values/type.h"
#include "target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace hlorun {
namespace {

// Words and numbers, and each other character by itself.
std::vector<std::string> TokensOf(const std::string& text) {
  std::vector<std::string> tokens;
  for (const char c : text) {
    const char first = tokens.empty() ? ' ' : tokens.back()[0];
    const bool continues = absl::ascii_isdigit(first)
                               ? absl::ascii_isdigit(c)
                               : absl::ascii_isalpha(first) && first != 'x' &&
                                     (absl::ascii_isalnum(c) || c == '-' || c == '_');
    (continues ? tokens.back() : tokens.emplace_back()) += c;
  }
  return tokens;
}

std::string AnotherLike(const std::string& token, const std::vector<std::string>& tokens,
                        std::minstd_rand& random) {
  constexpr auto kNumbers =
      std::to_array({"0", "0", "1", "1", "2", "3", "-1", "17", "64", "<=4", "?", "2147483648",
                     "4503599627370496", "9223372036854775807", "-9223372036854775808"});
  if (absl::ascii_isdigit(token[0])) return kNumbers[random() % kNumbers.size()];
  if (TypeNamed(token))
    return std::string(Name(static_cast<Type>(random() % static_cast<size_t>(Type::kTuple))));
  if (OpNamed(token)) return std::string(AllOps()[random() % AllOps().size()].name);
  return tokens[random() % tokens.size()];
}

std::string WithTokenChanged(const std::string& text, std::minstd_rand& random) {
  const std::vector<std::string> tokens = TokensOf(text);
  size_t chosen = random() % tokens.size();
  while (chosen > 0 && !absl::ascii_isalnum(tokens[chosen][0])) --chosen;
  const std::string other = AnotherLike(tokens[chosen], tokens, random);
  const bool is_everywhere = random() % 3 != 0;
  std::string changed;
  for (size_t i = 0; i < tokens.size(); ++i)
    changed += i == chosen || (is_everywhere && tokens[i] == tokens[chosen]) ? other : tokens[i];
  return changed;
}

// The parser infers a shape that is left out, so that a change in its operands cannot make it
// wrong.
std::string WithShapeLeftOut(std::string text, std::minstd_rand& random) {
  const size_t start = text.find(" = ", random() % text.size()), end = text.find("] ", start);
  return end == std::string::npos ? text : text.erase(start + 2, end - start - 1);
}

}  // namespace
}  // namespace hlorun

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  using namespace hlorun;
  std::minstd_rand random(seed);
  if (size == 0 || random() % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string text = fuzz::TextOf(data, size);
  const std::string changed =
      random() % 8 == 0 ? WithShapeLeftOut(text, random) : WithTokenChanged(text, random);
  return changed.copy(reinterpret_cast<char*>(data), max_size);
}
