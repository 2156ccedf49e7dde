// What the structs of attributes describe their fields with.
#pragma once

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <type_traits>

namespace hlorun {

inline constexpr bool kRequired = true;

// An enum's spellings in HLO text, in the order of its enumerators.
template <typename... Words>
constexpr auto Spelled(Words... words) {
  return std::array<std::string_view, sizeof...(words)>{words...};
}

template <typename T>
concept Enum = std::is_enum_v<T>;

constexpr std::string_view SpellingOf(Enum auto value) {
  return Spellings(value)[static_cast<size_t>(value)];
}

// Case does not matter.
template <Enum E>
std::optional<E> SpelledAs(std::string_view word) {
  const auto spellings = Spellings(E());
  for (size_t i = 0; i < spellings.size(); ++i) {
    if (std::ranges::equal(word, spellings[i], {}, absl::ascii_tolower, absl::ascii_tolower))
      return static_cast<E>(i);
  }
  return std::nullopt;
}

}  // namespace hlorun
