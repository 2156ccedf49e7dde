// Numbers that stand for things. An id is an `enum class`, so that two kinds cannot be mixed up.
#pragma once

#include <cstdint>
#include <ranges>
#include <vector>

namespace hlorun {

// A list of things, indexed by their ids.
template <typename Id, typename T>
class IdVector : private std::vector<T> {
  using Base = std::vector<T>;

 public:
  using Base::Base;
  using Base::begin, Base::end, Base::size;

  T& operator[](Id id) { return Base::operator[](static_cast<size_t>(id)); }
  const T& operator[](Id id) const { return Base::operator[](static_cast<size_t>(id)); }

  Id Add(T item) {
    Base::push_back(std::move(item));
    return static_cast<Id>(size() - 1);
  }

  auto ids() const {
    return std::views::iota(size_t{0}, size()) |
           std::views::transform([](size_t number) { return static_cast<Id>(number); });
  }
};

}  // namespace hlorun
