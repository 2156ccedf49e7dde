// A row kernel whose stages read each other only at their own position, as those of a softmax or a
// layer norm do. Each such load becomes the value that was stored, which leaves some sweeps along
// the row, with totals between them. Where the sweeps are written out, what they have in common is
// one expression, and so stays in a register. A row too long for that is read again by each sweep.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"
#include "codegen/kernel/row_stages.h"

namespace hlorun::codegen::gpu {
namespace {

// All in terms of `row`, `position` and the totals of earlier reductions.
struct Sweeps {
  Axis row, position;
  std::vector<Formula> reductions;
  Formula elements, scalars;  // the writes for each position, and those made once a row

  std::vector<Exprs> RootsOfEach() const {
    std::vector<Exprs> roots;
    for (const Formula& formula : reductions) roots.push_back(formula.Inputs());
    roots.push_back(elements.Outputs());
    return roots;
  }
};

class StageInliner {
 public:
  StageInliner(Pool& pool, const Axis& row, int64_t length)
      : sweeps_{row,
                Axis::Make(pool, length),
                {},
                {&pool, KernelKind::kMap},
                {&pool, KernelKind::kMap}} {}

  void Add(Formula stage) {
    const Role role = stage.reduction ? Role::kReduced : Role::kParallel;
    const bool is_scalar = stage.PointCount(Role::kParallel) == 1;
    if (stage.reduction || !is_scalar) {
      fits_ = fits_ && stage.PointCount(role) == sweeps_.position.extent &&
              (!stage.reduction || (is_scalar && !stage.reduction->identity.empty()));
      if (!fits_) return;
      stage.Substitute(Placed({}, stage.AxesOf(role), sweeps_.position.variable));
      stage.axes = {{sweeps_.position.variable, sweeps_.position.extent, role}};
    }
    if (stage.reduction) {
      for (Exprs* roots :
           {&stage.reduction->terms, &stage.reduction->factors, &stage.reduction->initial})
        *roots = Inlined(*roots);
      sweeps_.reductions.push_back(stage);
    }
    for (Write write : stage.writes) {
      write.value = Inlined({write.value})[0];
      stored_[{write.array, write.index}] = write.value;
      if (write.array->slot() != Pool::kScratchSlot)
        (is_scalar ? sweeps_.scalars : sweeps_.elements).writes.push_back(write);
    }
  }

  std::optional<Sweeps> Finish() && {
    return fits_ ? std::optional(std::move(sweeps_)) : std::nullopt;
  }

 private:
  Exprs Inlined(const Exprs& roots) {
    const Exprs inlined = Transformed(roots, [&](Expr x) {
      if (!x->Is(Code::kLoad) || !x->has_moment()) return x;
      const auto found = stored_.find({x->operands[0], x->operands[1]});
      fits_ = fits_ && found != stored_.end();
      return found != stored_.end() ? found->second : x;
    });
    return WithSharedDivisors(inlined, {sweeps_.position.variable});
  }

  Sweeps sweeps_;
  absl::flat_hash_map<std::pair<Expr, Expr>, Expr> stored_;  // by array and index
  bool fits_ = true;
};

// Of a reduction of one term, which JAX makes of a dimension that it kept.
Formula AsMap(Formula stage) {
  Substitution nowhere;
  const Reduction& reduction = stage.reduction.value();
  stage.writes =
      stage.WritesAt(nowhere.With(reduction.totals, stage.Accumulate(nowhere, reduction.initial)));
  stage.reduction.reset();
  return stage;
}

std::optional<Sweeps> SweepsOf(Pool& pool, const Computation& fused, int64_t rows, double& work) {
  const Axis row = Axis::Make(pool, rows);
  KernelBuilder discarded(pool);
  std::vector<Formula> stages;
  int64_t length = 1;
  ForEachStage(discarded, fused, row.variable, rows, [&](const Formula& stage) {
    stages.push_back(stage.reduction && stage.PointCount(Role::kReduced) == 1 ? AsMap(stage)
                                                                              : stage);
    length = std::max(length, Product(ExtentsOf(stage.axes)));
    work += WorkOf(stage) * static_cast<double>(rows);
  });
  StageInliner inliner(pool, row, length);
  for (const Formula& stage : stages) inliner.Add(stage);
  return std::move(inliner).Finish();
}

// How many registers each element needs at most, to keep its values from one sweep for later ones.
int64_t RegistersKept(const Sweeps& sweeps) {
  const std::vector<Exprs> roots = sweeps.RootsOfEach();
  absl::flat_hash_set<Expr> computed;
  int64_t most = 0;
  for (size_t done = 0; done + 1 < roots.size(); ++done) {
    for (const Expr x : NodesOf(roots[done])) computed.insert(x);
    absl::flat_hash_set<Expr> needed;
    for (size_t later = done + 1; later < roots.size(); ++later) {
      needed.insert(roots[later].begin(), roots[later].end());
      for (const Expr x : NodesOf(roots[later])) {
        if (!computed.contains(x)) needed.insert(x->operands.begin(), x->operands.end());
      }
    }
    int64_t registers = 0;
    for (const Expr x : needed) {
      if (computed.contains(x) && x->rep != Rep::kIndex && DependsOn(x, sweeps.position.variable))
        registers += CeilDiv(BitWidth(x->rep), 32);
    }
    most = std::max(most, registers);
  }
  return most;
}

// Short rows get 8 elements a thread, and long ones 16 or more.
int64_t TeamSize(int64_t length) {
  return std::clamp(CeilPowerOfTwo(CeilDiv(length, 16)),
                    std::min(CeilPowerOfTwo(CeilDiv(length, 8)), kUsualBlockSize), kLargestBlock);
}

}  // namespace

bool AddRowsInRegisters(Routine& routine, const Computation& fused, int64_t rows) {
  constexpr int64_t kRegistersOfBlock = 1 << 16, kMostNodesWrittenOut = 6000;
  double work = 0;
  const std::optional<Sweeps> sweeps = SweepsOf(*routine.pool, fused, rows, work);
  if (!sweeps) return false;
  Exprs roots;
  for (const Exprs& own : sweeps->RootsOfEach()) roots = Join(std::move(roots), own);
  const VectorAxes vectors({sweeps->position}, roots);
  const int64_t size = TeamSize(sweeps->position.extent), each = CeilDiv(vectors.count(), size);
  // Half of a thread's registers are left for the arithmetic.
  const int64_t registers = kRegistersOfBlock / std::max(size, 2 * kUsualBlockSize) / 2;
  const bool is_kept =
      each == 1 || (each * vectors.lanes * RegistersKept(*sweeps) <= registers &&
                    each * vectors.lanes * std::ssize(NodesOf(roots)) <= kMostNodesWrittenOut);
  // A loop that had one trip would keep its values after all.
  const int64_t copies = is_kept ? each
                                 : std::min({std::max<int64_t>(1, kLoadsAhead / vectors.lanes),
                                             CopiesAllowed(roots), each - 1});

  AddKernel(
      routine, is_kept ? "rows-in-registers" : "rows-read-again", work, [&](KernelBuilder& kernel) {
        const auto [group, row] = ThreadGroup::Launch(kernel, rows, size);
        Substitution at = Substitution().With(sweeps->row.variable, Min(row, rows - 1));
        for (Formula formula : sweeps->reductions) {
          Reduction& reduction = formula.reduction.value();
          reduction.initial = at(reduction.initial);
          at = at.With(reduction.totals,
                       group.Totals(reduction, PartialTotals(kernel, formula, at, vectors, size,
                                                             group.member(), 1, copies)));
        }
        kernel.If((row < rows) & Equal(group.member(), 0),
                  [&] { kernel.Store(sweeps->scalars.WritesAt(at), 1); });
        if (sweeps->elements.writes.empty()) return;
        Share::Interleaved(vectors.count(), size, group.member())
            .Fold(kernel, copies, {}, [&](Expr vector, Expr is_own, const Exprs& none) {
              kernel.If(is_own & (row < rows), [&] {
                kernel.Store(sweeps->elements.WritesAt(vectors.At(at, vector)), vectors.lanes);
              });
              return none;
            });
      });
  return true;
}

}  // namespace hlorun::codegen::gpu
