// Elementwise functions that JAX has kernels of its own for.
#include "calls/backend_config.h"
#include "calls/layouts.h"
#include "ir/special_functions.h"
#include "passes/legalize/expanders/expanders.h"

namespace hlorun::calls {
namespace {

CustomCall Special(Value (*function)(Builder&, Value)) {
  return SeeingMemory(
      {.read_config = ReadingNothingBut(),
       .check =
           [](const Instruction& x) {
             RequireOperandCount(x, 1, 1);
             Require(IsFloat(x.operand(0)->type()), x, "needs floats, but has {}",
                     x.operand(0)->shape);
           },
       .expand = [=](Builder& b, const Instruction& x) { return function(b, x.operand(0)); }});
}

void CheckThreeFry(const Instruction& x) {
  RequireOperandCount(x, 4, 4);
  for (int64_t i = 0; i < 4; ++i)
    RequireOperandShape(x, i, Shape(Type::kU32, x.operand(0)->dims()));
}

Value ExpandThreeFry(Builder& b, const Instruction& x) {
  return b.Tuple(expanders::ThreeFry(b, Pick(x.operands, {0, 1}), Pick(x.operands, {2, 3})));
}

}  // namespace

void AddFunctions(CallRegistry& registry) {
  for (const std::string platform : {"cpu", "cu", "hip"}) {
    registry.Add(platform + "_lgamma_ffi", Special(special::LogGamma));
    registry.Add(platform + "_digamma_ffi", Special(special::Digamma));
  }
  for (const char* target : {"cu_threefry2x32_ffi", "hip_threefry2x32_ffi"})
    registry.Add(target, SeeingMemory({.read_config = ReadingNothingBut(),
                                       .check = CheckThreeFry,
                                       .expand = ExpandThreeFry}));
}

}  // namespace hlorun::calls
