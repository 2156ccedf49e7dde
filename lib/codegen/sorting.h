// Kernels for sort and topk. A task is one line along the sorted dimension.
#pragma once

#include "codegen/evaluator.h"
#include "codegen/kernel.h"

namespace hlorun::codegen {

// One line of a sort's operands and results.
class SortedLine {
 public:
  SortedLine(KernelBuilder& kernel, const Computation& fused);

  Expr number() const { return number_; }
  int64_t length() const { return sort_.operand(0)->dims()[dimension_]; }
  int64_t line_count() const { return sort_.operand(0)->shape.size() / length(); }
  // The element of each operand at `position` in the line.
  Elements Input(Expr position);
  void StoreOutput(Expr position, const Elements& values);
  // Of a result with only one part.
  std::pair<Expr, Expr> PlaceOfOutput(int64_t result, Expr position) const;

 private:
  Exprs IndexAt(Expr position) const;

  KernelBuilder& kernel_;
  Evaluator evaluator_;
  const Instruction& sort_;
  int64_t first_result_;
  int64_t dimension_;
  Expr number_;
};

// A stable merge sort, which makes the interpreter's comparisons whatever the comparator.
void AddMergeSort(Routine& routine, const Computation& fused);

// Keeps the best so far in order, and passes over `lanes` elements at once if none belongs there.
void AddTopK(Routine& routine, const Computation& fused, int64_t lanes);

}  // namespace hlorun::codegen
