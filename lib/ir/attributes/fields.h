// What the structs of attributes describe their fields with.
#pragma once

#include <array>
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

}  // namespace hlorun
