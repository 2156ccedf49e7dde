// Calls back into the Python process that made the module, which is gone.
#include "calls/calls.h"

namespace hlorun::calls {
namespace {

bool HasResults(const Instruction& x) {
  return x.shape.AnyPart([](const Shape& part) { return part.is_array(); });
}

// Only when it is reached, so that an error check which does not fire costs nothing.
void RequireNoResults(const Instruction& x) {
  if (!HasResults(x)) return;
  Unsupported(
      x.location,
      "the run reached a Python callback whose results it needs. If that is an error check, "
      "as in Equinox and Diffrax, the check has failed. --stub={}[=FILE.hlo] stands in for it",
      x.attrs<CustomCallAttrs>().target);
}

}  // namespace

void AddCallbacks(CallRegistry& registry) {
  const CustomCall callback{
      .check = [](const Instruction&) {},
      .evaluate =
          [](const Instruction& x, Values) {
            RequireNoResults(x);
            return Literal(x.shape);
          },
      .expand = [](Builder& b,
                   const Instruction& x) { return HasResults(x) ? nullptr : b.Zeros(x.shape); },
      .call_on_host = [](const Instruction& x, Values, std::span<Literal>,
                         const LogicalDevice&) { RequireNoResults(x); },
      .caveat =
          [](const Instruction& x) {
            return HasResults(x)
                       ? ""
                       : "Python callbacks with no results, such as jax.debug.print, are skipped";
          }};
  for (const char* kind : {"", "ffi_", "ffi_partitioned_", "buffer_"}) {
    for (const char* device : {"cpu", "gpu"})
      registry.Add(fmt::format("xla_{}python_{}_callback", kind, device), callback);
  }
}

}  // namespace hlorun::calls
