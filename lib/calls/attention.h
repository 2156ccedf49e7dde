// What cuDNN's fused attention computes.
#pragma once

#include "calls/calls.h"

namespace hlorun::calls {

// Forward: (q, k, v, bias?, lengths?) -> (output, log-sum-exp?, scratch).
// Backward: (q, k, v, log-sum-exp, the output's gradient, bias?, output, lengths?) -> the gradients
// of q, k, v and perhaps the bias, and scratch. Results always have their heads first.
struct AttentionForm {
  bool has_bias, is_backward;

  int64_t bias() const { return is_backward ? 5 : 3; }
  int64_t output() const { return has_bias ? 6 : 5; }
  int64_t lengths() const { return (is_backward ? 6 : 3) + (has_bias ? 1 : 0); }
};

inline Dims HeadsFirst(const AttentionCall& call) {
  return call.has_heads_first ? Sequence(4) : Dims{0, 2, 1, 3};
}

// A query at a time, and in f64.
Literal EvaluateAttention(const Instruction& x, Values operands, AttentionForm form);
Value ExpandAttention(Builder& b, const Instruction& x, AttentionForm form);

}  // namespace hlorun::calls
