#pragma once

#include "codegen/kernel/elements/element.h"
#include "codegen/kernel/kernel.h"

namespace hlorun::codegen {

// Where a kernel finds the elements of an HLO array, by their row-major positions.
struct Storage {
  Type type;
  Expr array;
  Expr first;   // the position of the element that the array starts with
  Expr moment;  // loads come after this, if the kernel itself writes the array

  static Storage InSlot(Pool& pool, int64_t slot, const Shape& shape);
  static Storage InWorkspace(Routine& routine, const Shape& shape);

  // Any position is safe.
  Element Load(Expr position) const;
  // The contents at this point of the kernel.
  Element Read(KernelBuilder& kernel, Expr position) const;
  std::vector<Write> WritesOf(Expr position, const Element& value) const;
  void Store(KernelBuilder& kernel, Expr position, const Element& value) const {
    kernel.Store(WritesOf(position, value), position->lanes);
  }
  Expr IndexOf(Expr position, int64_t part) const {
    return (position - first) * PartCount(type) + part;
  }
};

}  // namespace hlorun::codegen
