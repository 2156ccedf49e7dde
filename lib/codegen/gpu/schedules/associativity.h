// Which combiners, beyond single ops, let threads share a reduction.
#pragma once

#include "codegen/kernel/formula.h"

namespace hlorun::codegen::gpu {

// Whether regrouping terms, in their order, is known to keep the result. As everywhere, the
// rounding of an f32 or f64 sum or product is ours to choose.
bool IsAssociative(const Computation& combiner);

// `formula` with an identity, if it lacks one only because its combiner is more than one op. The
// state gains a flag that tells whether it has any term yet.
Formula MadeRegroupable(Formula formula, const Instruction& hero);

}  // namespace hlorun::codegen::gpu
