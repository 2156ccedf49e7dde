#pragma once

#include "ir/module.h"
#include "ir/values/leaf_index.h"

namespace hlorun {

// Carries what each use demands of an array back to where the array comes from, through one
// computation. `Demand` has `Merge(const Demand& of_an_earlier_use)`.
template <typename Demand>
class UseSweep {
 public:
  using Demands = std::vector<Demand>;  // by leaf

  explicit UseSweep(const Computation& computation) : computation_(computation) {
    for (const Instruction* x : computation.instructions())
      demands_.emplace_back(x->shape.LeafCount());
  }

  const Demands& Of(const Instruction& x) const { return demands_[x.id]; }

 protected:
  void Add(const Instruction& x, std::span<const Demand> demands, int64_t first = 0) {
    Demands& own = demands_[x.id];
    for (size_t i = 0; i < demands.size() && first + i < own.size(); ++i)
      own[first + i].Merge(demands[i]);
  }
  void Add(const Instruction& x, const Demand& demand) { Add(x, std::span(&demand, 1)); }

  // From users to operands. It sees through tuples itself, and has `visit` do the other ops.
  void Run(const auto& visit) {
    for (const Instruction* x : computation_.instructions() | std::views::reverse) {
      if (x->Is(Op::kGetTupleElement)) {
        Add(*x->operand(0), Of(*x), index_.FirstLeafOf(x->operand(0)->shape, x->tuple_index()));
      } else if (x->Is(Op::kTuple)) {
        for (std::span<const Demand> rest = Of(*x); const Instruction* element : x->operands) {
          Add(*element, rest);
          rest = rest.subspan(Of(*element).size());
        }
      } else {
        visit(*x);
      }
    }
  }

  const Computation& computation_;

 private:
  LeafIndex index_;
  std::vector<Demands> demands_;  // by instruction
};

}  // namespace hlorun
