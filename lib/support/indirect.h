#pragma once

#include <memory>
#include <utility>

namespace hlorun {

// A value that is large and seldom set, kept out of line and shared between copies.
template <typename T>
class Indirect {
 public:
  Indirect() = default;
  Indirect(T value) {
    if (value != Default()) value_ = std::make_shared<const T>(std::move(value));
  }

  bool is_default() const { return value_ == nullptr; }
  const T& operator*() const { return value_ ? *value_ : Default(); }
  const T* operator->() const { return &**this; }
  bool operator==(const Indirect& other) const {
    return value_ == other.value_ || **this == *other;
  }

 private:
  static const T& Default() {
    static const T value{};
    return value;
  }

  std::shared_ptr<const T> value_;
};

}  // namespace hlorun
