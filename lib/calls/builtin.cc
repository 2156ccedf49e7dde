#include "calls/builtin.h"

#include "calls/calls.h"

namespace hlorun {

const CallRegistry& BuiltInCalls() {
  static const CallRegistry builtin = [] {
    CallRegistry registry;
    calls::AddConvolutions(registry);
    calls::AddMarkers(registry);
    calls::AddMatmuls(registry);
    calls::AddTopK(registry);
    return registry;
  }();
  return builtin;
}

}  // namespace hlorun
