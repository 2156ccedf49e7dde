// How threads share work out, and combine what they find.
#pragma once

#include "codegen/gpu/schedules/schedules.h"

namespace hlorun::codegen::gpu {

// With fewer terms, a reduction is a loop in one thread.
inline constexpr int64_t kLeastSharedTerms = 32;
// How many steps of a loop are written out, so that their loads are in flight together.
inline constexpr int64_t kLoadsAhead = 4;

// Of the arrays that `roots` read in order along the last of `axes`.
int64_t BytesContiguousAlong(const Exprs& roots, const Axes& axes);
// Divisions by what does not depend on the `changing` variables go through its reciprocal.
Exprs WithSharedDivisors(const Exprs& roots, const Exprs& changing);

// Whether the terms of a reduction may be regrouped, and are enough to gain by it.
bool IsWorthSharing(const Formula& formula);
// Whether neighbouring threads should take neighbouring terms, and not neighbouring results.
bool IsByRow(const Formula& formula);

Exprs Selected(Expr condition, Exprs if_true, const Exprs& if_false);
Exprs Exchanged(KernelBuilder& kernel, Exprs values, Expr source_lane);
int64_t BytesOf(const Exprs& state);

// `axes` with the last one counted in vectors of up to 16 bytes, as far as its extent allows.
struct VectorAxes {
  // With no `roots`, a vector is one element.
  VectorAxes(const Axes& axes, const Exprs& roots);
  int64_t count() const { return Product(ExtentsOf(axes)) / lanes; }
  Substitution At(const Substitution& at, Expr vector) const;

  Axes axes;
  int64_t lanes = 1;
};

// One thread's part of `items`.
struct Share {
  // Neighbours take neighbouring items, so that their accesses coalesce.
  static Share Interleaved(int64_t items, int64_t threads, Expr thread);
  // Each takes a run of them, so that the shares are in order.
  static Share Consecutive(int64_t items, int64_t threads, Expr thread);

  // The last threads may run out. They then get an item again, and `is_own` is false.
  using Step = absl::FunctionRef<Exprs(Expr item, Expr is_own, const Exprs& state)>;
  Exprs Fold(KernelBuilder& kernel, int64_t copies, const Exprs& initial, Step step) const;

  int64_t items, count, stride;
  Expr first;
};

// The combination of one thread's terms, where `threads` share those of the result at `at`. The
// state has as many lanes as `terms`, or else `lanes`.
Exprs PartialTotals(KernelBuilder& kernel, const Formula& formula, const Substitution& at,
                    const VectorAxes& terms, int64_t threads, Expr thread, int64_t lanes,
                    int64_t copies);

// Room for `count` states of a reduction, with an array for each part.
class StateArrays {
 public:
  // In shared memory.
  StateArrays(KernelBuilder& kernel, const Exprs& like, int64_t count);
  StateArrays(Routine& routine, const Exprs& like, int64_t count);

  std::vector<Write> WritesOf(Expr place, const Exprs& state) const;
  // What an earlier kernel wrote.
  Exprs Load(Expr place) const;
  Exprs Read(KernelBuilder& kernel, Expr place) const;

 private:
  Exprs like_, arrays_;
};

// Neighbouring threads that work on one thing: a power of two of them, and a whole block if more
// than a warp. All threads of the block must call its methods together.
struct ThreadGroup {
  using Combiner = absl::FunctionRef<Exprs(const Exprs&, const Exprs&)>;

  // Declares the kernel's blocks. Also returns the group's number, which in the last block may be
  // `count` or more.
  static std::pair<ThreadGroup, Expr> Launch(KernelBuilder& kernel, int64_t count, int64_t size);

  KernelBuilder& kernel;
  Expr thread;  // in the block
  int64_t size;

  Expr member() const;
  // Gives every member the combination of all their states.
  Exprs Combine(Exprs state, Combiner combine, bool is_commutative = true) const;
  // The same for a reduction, from its initial value on.
  Exprs Totals(const Reduction& reduction, const Exprs& state) const;
};

}  // namespace hlorun::codegen::gpu
