// Updates that collide must give the same bits on every run. So atomics serve only for integer ops,
// where order cannot matter. Other updates are sorted by their place, and applied run by run.
#include "codegen/gpu/schedules/sorted_scatter.h"
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/elements/element.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"
#include "ir/patterns.h"

namespace hlorun::codegen::gpu {
namespace {

// Up to this many updates of a place, a loop over all of them is quicker than sorting.
constexpr int64_t kMostSerialUpdates = 64;

std::optional<Code> AtomicOperationOf(const Instruction& scatter) {
  const std::optional<Op> op = CombinerOp(*scatter.called[0]);
  if (!op || !IsInteger(scatter.type()) || BitWidth(scatter.type()) < 32) return std::nullopt;
  switch (*op) {
    case Op::kAdd: return Code::kAdd;
    case Op::kMinimum: return Code::kMin;
    case Op::kMaximum: return Code::kMax;
    case Op::kAnd: return Code::kAnd;
    case Op::kOr: return Code::kOr;
    case Op::kXor: return Code::kXor;
    default: return std::nullopt;
  }
}

// With a slice's elements as neighbours.
Substitution UpdateAt(const Formula& formula, Expr update) {
  return Placed({},
                Join(formula.AxesOf(Role::kOrdered), formula.AxesOf(Role::kOverlapping),
                     formula.AxesOf(Role::kParallel)),
                update);
}

void EmitAtomics(KernelBuilder& kernel, const Formula& formula, Code operation) {
  Substitution at = UpdateAt(formula, kernel.Tasks(Product(ExtentsOf(formula.axes))));
  const Write& write = formula.writes[0];
  kernel.If(at(formula.condition), [&] {
    kernel.AtomicUpdate(operation, {write.array, at(write.index), at(formula.updates[0])});
  });
}

// Each block collects its updates in a copy of the result in shared memory.
void EmitHistogram(KernelBuilder& kernel, const Formula& formula, Code operation, Expr identity,
                   int64_t blocks) {
  const Write& write = formula.writes[0];
  const int64_t updates = Product(ExtentsOf(formula.axes)), places = write.array->element_count();
  const auto [block, thread] = kernel.Blocks(blocks, kLargestBlock);
  const Expr own = kernel.Scratch(write.array->rep, places);
  const auto for_places = [&](const auto& body) {
    kernel.For(CeilDiv(places, kLargestBlock), [&](Expr i) {
      const Expr place = i * kLargestBlock + thread;
      kernel.If(place < places, [&] { body(place); });
    });
  };
  for_places([&](Expr place) { kernel.Store(own, place, identity); });
  kernel.Barrier();
  const int64_t copies =
      std::min(kLoadsAhead, CopiesAllowed(Join(formula.Outputs(), formula.Inputs())));
  kernel.For(CeilDiv(updates, copies * blocks * kLargestBlock), [&](Expr trip) {
    std::vector<std::pair<Expr, Write>> loaded;
    for (int64_t copy = 0; copy < copies; ++copy) {
      const Expr update = ((trip * copies + copy) * blocks + block) * kLargestBlock + thread;
      Substitution at = UpdateAt(formula, Min(update, updates - 1));
      loaded.push_back(
          {kernel.Compute((update < updates) & at(formula.condition)),
           {own, kernel.Compute(at(write.index)), kernel.Compute(at(formula.updates[0]))}});
    }
    for (const auto& [applies, update] : loaded)
      kernel.If(applies, [&] { kernel.AtomicUpdate(operation, update); });
  });
  kernel.Barrier();
  for_places([&](Expr place) {
    const Expr total = kernel.Read(own, place);
    kernel.If(~Equal(total, identity),
              [&] { kernel.AtomicUpdate(operation, {write.array, place, total}); });
  });
}

void AddAtomicScatter(Routine& routine, const Formula& formula, const Instruction& scatter,
                      Code operation) {
  // A block's updates must far outnumber the places, or adding up the copies is most of the work.
  constexpr int64_t kUpdatesPerPlace = 4, kMostBlocks = 2 * kThreadsWanted / kLargestBlock;
  const int64_t blocks =
      std::min(kMostBlocks, Product(ExtentsOf(formula.axes)) /
                                (kUpdatesPerPlace * std::max(scatter.shape.size(), kLargestBlock)));
  const bool is_histogram = blocks > 0 && scatter.shape.bytes() <= kMostSharedBytes;
  AddKernel(routine, is_histogram ? "histogram" : "atomic-scatter", WorkOf(formula),
            [&](KernelBuilder& kernel) {
              if (!is_histogram) return EmitAtomics(kernel, formula, operation);
              const Scalar identity =
                  IdentityOf(CombinerOp(*scatter.called[0]).value(), scatter.type()).value();
              EmitHistogram(kernel, formula, operation,
                            ConstantElement(kernel.pool(), scatter.type(), identity).value, blocks);
            });
}

// With one index for all, as in x.at[a:b].add(y), a scatter is a map over its slice.
bool AddSliceScatter(Routine& routine, const Formula& formula) {
  const VectorAxes vectors(formula.AxesOf(Role::kParallel), formula.Outputs());
  if (vectors.lanes == 1 || DependsOn(formula.condition, vectors.axes.back().variable))
    return false;
  AddKernel(routine, "slice-scatter", WorkOf(formula), [&](KernelBuilder& kernel) {
    Substitution at =
        vectors.At({}, kernel.Tasks(vectors.count())).With(formula.moment, kernel.Now());
    kernel.If(at(formula.condition), [&] { kernel.Store(formula.WritesAt(at), vectors.lanes); });
  });
  return true;
}

}  // namespace

void AddScatter(Routine& routine, const Formula& formula, const Instruction& scatter,
                Sorter sorter) {
  const int64_t width = formula.PointCount(Role::kParallel),
                updates = Product(ExtentsOf(formula.axes)) / width;
  if (updates > kMostSerialUpdates) {
    if (const std::optional<Code> operation = AtomicOperationOf(scatter))
      return AddAtomicScatter(routine, formula, scatter, *operation);
    if (width < kThreadsWanted && AddSortedScatter(routine, formula, scatter, sorter)) return;
  }
  if (updates == 1 && AddSliceScatter(routine, formula)) return;
  AddKernel(routine, "serial-scatter", WorkOf(formula), [&](KernelBuilder& kernel) {
    RunPoint(kernel, formula, Placed({}, formula.AxesOf(Role::kParallel), kernel.Tasks(width)));
  });
}

}  // namespace hlorun::codegen::gpu
