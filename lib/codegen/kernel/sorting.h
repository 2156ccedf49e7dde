// What the kernels for sort and topk share.
#pragma once

#include "codegen/kernel/evaluator.h"

namespace hlorun::codegen {

// A sort's operands and results, as lines along the sorted dimension.
class SortedLines {
 public:
  SortedLines(Pool& pool, const Computation& fused);

  int64_t length() const { return sort_.operand(0)->dims()[dimension_]; }
  int64_t count() const { return sort_.operand(0)->shape.size() / length(); }
  // The element of each operand at `position` in a line.
  Elements Input(Expr line, Expr position);
  void StoreOutput(KernelBuilder& kernel, Expr line, Expr position, const Elements& values) const;
  Element ReadOutput(KernelBuilder& kernel, int64_t result, Expr line, Expr position) const;

  // A comparator of the form key(a) < key(b) on integers, which every total-order comparison is,
  // gives the same result under any stable sort. This is that key, unsigned, or else null.
  Expr Key(Expr line, Expr position);

 private:
  Exprs IndexAt(Expr line, Expr position) const;
  std::pair<Storage, Expr> Output(int64_t result, Expr line, Expr position) const;

  Pool& pool_;
  Evaluator evaluator_;
  const Instruction& sort_;
  int64_t first_result_;
  int64_t dimension_;
};

// A stable merge sort of one line a task, which makes the interpreter's very comparisons.
void AddMergeSort(Routine& routine, const Computation& fused);

}  // namespace hlorun::codegen
