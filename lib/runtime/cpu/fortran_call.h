// Calls a LAPACK routine through the type that lapack.h gives it, so that the compiler checks the
// number of arguments, and which are letters, counts and arrays.
#pragma once

#include <cstddef>
#include <tuple>

namespace hlorun::fortran {

// An array, as whichever pointer the routine takes. Letters are never arrays.
struct Array {
  template <typename T>
    requires(!std::is_same_v<T, const char>)
  operator T*() const {  // NOLINT(*-explicit-constructor)
    return reinterpret_cast<T*>(bytes);
  }
  std::byte* bytes = nullptr;
};

// Stands for two arguments. A count of -1 asks for the best count, in the first element.
struct Workspace {
  Array elements;
  int count;
};

// Fortran takes everything by address. A tuple stands for its elements.
inline auto Passed(const char& letter) { return std::tuple(&letter); }
inline auto Passed(const int& count) { return std::tuple(&count); }
inline auto Passed(int* result) { return std::tuple(result); }
inline auto Passed(Array array) { return std::tuple(array); }
inline auto Passed(const Workspace& work) { return std::tuple(work.elements, &work.count); }
template <typename... Arguments>
auto Passed(const std::tuple<Arguments...>& some) {
  return std::apply([](const auto&... each) { return std::tuple_cat(Passed(each)...); }, some);
}

// The length of each letter's string follows the arguments.
template <typename... Parameters>
void Call(void (*routine)(Parameters...), const auto&... arguments) {
  constexpr size_t kLetters = (std::is_same_v<Parameters, size_t> + ...);
  [&]<size_t... kEach>(std::index_sequence<kEach...>) {
    std::apply(routine, std::tuple_cat(Passed(arguments)..., std::tuple(0 * kEach + 1 ...)));
  }(std::make_index_sequence<kLetters>());
}

}  // namespace hlorun::fortran
