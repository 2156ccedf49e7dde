#include "harness/triage/planted_fault.h"

namespace hlorun {

PassObserver PlantedFault(std::string fault) {
  return [fault = std::move(fault)](std::string_view stage, Module& module, bool) {
    for (const Computation* computation : module.Computations()) {
      for (Instruction* x : computation->instructions()) {
        if (x->Has(kMath) && fault == fmt::format("{}:{}", stage, Name(x->op)))
          x->op = x->operand_count() == 1 ? Op::kAbs : Op::kAdd;
      }
    }
  };
}

}  // namespace hlorun
