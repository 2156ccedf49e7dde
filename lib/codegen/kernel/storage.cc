#include "codegen/kernel/storage.h"

namespace hlorun::codegen {

Storage Storage::InSlot(Pool& pool, int64_t slot, const Shape& shape) {
  return {shape.type, pool.Array(StoredRep(shape.type), slot, shape.size() * PartCount(shape.type)),
          pool.Index(0)};
}

Storage Storage::InWorkspace(Routine& routine, const Shape& shape) {
  return {shape.type,
          routine.AddWorkspace(StoredRep(shape.type), shape.size() * PartCount(shape.type)),
          routine.pool->Index(0)};
}

Element Storage::Load(Expr position) const {
  Exprs parts;
  for (int64_t part = 0; part < PartCount(type); ++part)
    parts.push_back(codegen::Load(array, IndexOf(position, part), moment));
  return FromStored(type, parts);
}

Element Storage::Read(KernelBuilder& kernel, Expr position) const {
  Exprs parts;
  for (int64_t part = 0; part < PartCount(type); ++part)
    parts.push_back(kernel.Read(array, IndexOf(position, part)));
  return FromStored(type, parts);
}

std::vector<Write> Storage::WritesOf(Expr position, const Element& value) const {
  std::vector<Write> writes;
  for (const Expr part : StoredParts(value))
    writes.push_back({array, IndexOf(position, std::ssize(writes)), part});
  return writes;
}

}  // namespace hlorun::codegen
