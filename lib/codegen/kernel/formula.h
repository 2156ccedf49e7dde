// What a kernel computes, with nothing said of how: axes, and the writes made at each point of
// them. A schedule turns it into a kernel by substituting its own loops and lanes for the axes.
#pragma once

#include <optional>

#include "codegen/kernel/storage.h"
#include "ir/module.h"

namespace hlorun::codegen {

enum class Role : uint8_t {
  kParallel,
  kReduced,      // its terms are combined, in order unless there is an identity
  kOrdered,      // picks a scatter's index; writes may collide, so it runs in order
  kOverlapping,  // runs along a scatter's slices where they may overlap: parallel for one index
};

struct Axis {
  Expr variable;
  int64_t extent;
  Role role = Role::kParallel;

  static Axis Make(Pool& pool, int64_t extent, Role role = Role::kParallel) {
    return {pool.Variable("axis", Rep::kIndex, 1, {0, extent - 1}), extent, role};
  }
};
using Axes = std::vector<Axis>;

std::vector<Write> WritesAt(const std::vector<Write>& writes, Substitution at);
Exprs VariablesOf(const Axes& axes);
Dims ExtentsOf(const Axes& axes);

struct Reduction {
  Exprs terms;
  Exprs factors;  // the two that a term is the product of, if this is a sum of such terms
  Exprs initial;
  Exprs left, right, combined;  // the combiner: its variables, and its results
  Exprs identity;               // if the terms may be regrouped
  bool is_commutative = true;   // if not, regrouped terms must stay in order
  Exprs totals;                 // the variables that stand for the result in the writes
  bool is_running = false;      // the writes are made after every term, as in a cumulative sum

  Exprs Combine(const Exprs& a, const Exprs& b) const;
  Exprs AcrossLanes(Exprs state) const;
};

struct Formula {
  Pool* pool;
  KernelKind kind;
  Axes axes;
  std::vector<Write> writes;
  std::optional<Reduction> reduction;
  // Where this is false, a reduction skips its term, and a scatter its writes.
  Expr condition = pool->Bool(true);
  // A scatter's writes load what they replace after this variable.
  Expr moment;
  // For each of a scatter's writes, the update as memory would hold it.
  Exprs updates;
  // On a CPU: loads that later points will make, which this one may start to bring near.
  Exprs upcoming;

  Axes AxesOf(Role role) const;
  int64_t PointCount(Role role) const { return Product(ExtentsOf(AxesOf(role))); }
  // The indices and values of the writes.
  Exprs Outputs() const;
  // What is computed for each term of the reduction.
  Exprs Inputs() const;
  void Substitute(Substitution substitution);

  // The state after one more term, the one at the point `at`.
  Exprs Accumulate(Substitution& at, const Exprs& state) const;
  std::vector<Write> WritesAt(Substitution at) const {
    return codegen::WritesAt(writes, std::move(at));
  }
};

// Where a kernel's arrays are, and which of some equal blocks of its result it computes.
struct Placement {
  std::vector<Storage> parameters;
  std::vector<std::vector<Storage>> results;  // each is written to all of its places
  Expr block;
  int64_t block_count = 1;
};

// A concatenation has one for each piece, and the other heroes one, but for sorts, which have none.
std::vector<Formula> FormulasOf(Pool& pool, const Instruction& fusion, const Placement& placement);
// For the whole result, with each array in its slot.
std::vector<Formula> FormulasOf(Pool& pool, const Instruction& fusion);

// Splits axes to get rid of divisions, then merges those that are always used together.
void SimplifyAxes(Formula& formula);

}  // namespace hlorun::codegen
