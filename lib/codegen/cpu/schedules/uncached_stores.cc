#include "codegen/cpu/schedules/uncached_stores.h"

#include "codegen/kernel/index.h"

namespace hlorun::codegen::cpu {

bool OutgrowsCache(const Formula& map, const VectorAxis& vectors, const Target& target) {
  const auto bytes_of = [&](Expr array) {
    return std::min(array->element_count(), Product(ExtentsOf(map.axes))) * ByteWidth(array->rep);
  };
  // Only whole lines can go without being fetched.
  const auto fills_lines = [&](const Write& write) {
    const int64_t line = kLineBytes / ByteWidth(write.array->rep);
    return bytes_of(write.array) >= target.fewest_uncached_bytes &&
           StrideAlong(write.index, vectors.axis.variable) == 1 && 2 * vectors.lanes >= line &&
           vectors.axis.extent % line == 0 &&
           KnownAlignment(write.index - vectors.axis.variable, line) == line;
  };
  if (!std::ranges::all_of(map.writes, fills_lines)) return false;

  int64_t traffic = 0;
  for (const Write& write : map.writes) traffic += bytes_of(write.array);
  for (const Expr x : NodesOf(map.Outputs())) {
    if (!x->Is(Code::kLoad) || bytes_of(x->operands[0]) < target.fewest_uncached_bytes) continue;
    // A map that may write over its operand has fetched those lines already.
    if (x->operands[1] == map.writes[0].index) return false;
    traffic += bytes_of(x->operands[0]);
  }
  return traffic >= 2 * target.fewest_uncached_bytes;
}

}  // namespace hlorun::codegen::cpu
