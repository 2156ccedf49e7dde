#pragma once

#include "ir/values/literal.h"

namespace hlorun {

// A pred, or an element of fewer than eight bits, has a byte in a file, whose other bits may be
// anything.
inline bool HasSpareBits(Type type) { return BitWidth(type) < 8 || type == Type::kPred; }

inline void NormalizeSpareBits(Literal& array) {
  const Type type = array.type();
  for (int64_t i = 0, size = HasSpareBits(type) ? array.size() : 0; i < size; ++i)
    array.Set(i, {static_cast<uint64_t>(WrapInteger(type, array.Get(i).bits))});
}

}  // namespace hlorun
