#include "calls/builtin.h"

#include "calls/calls.h"

namespace hlorun {

const CallRegistry& BuiltInCalls() {
  static const CallRegistry builtin = [] {
    CallRegistry registry;
    calls::AddAttention(registry);
    calls::AddCallbacks(registry);
    calls::AddChecks(registry);
    calls::AddConvolutions(registry);
    calls::AddFunctions(registry);
    calls::AddMarkers(registry);
    calls::AddMatmuls(registry);
    calls::AddSolvers(registry);
    calls::AddSorts(registry);
    calls::AddTransforms(registry);
    calls::AddTridiagonalSolves(registry);
    return registry;
  }();
  return builtin;
}

}  // namespace hlorun
