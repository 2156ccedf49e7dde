#include "harness/triage/shrinking.h"

#include <absl/container/flat_hash_map.h>

#include <bit>
#include <set>

#include "ir/rewrite.h"
#include "ir/verifier.h"

namespace hlorun {
namespace {

// Cuts each dimension of size `from` down to `to`, keeping its start or its end.
struct Cut {
  int64_t from, to;
  bool keeps_end;

  Dims operator()(Dims sizes) const {
    std::ranges::replace(sizes, from, to);
    return sizes;
  }

  Shape operator()(Shape shape) const {
    shape.dims = (*this)(shape.dims);
    for (Shape& element : shape.elements) element = (*this)(std::move(element));
    return shape;
  }

  Literal operator()(const Literal& value) const {
    std::vector<Literal> leaves = value.Leaves();
    for (Literal& leaf : leaves) {
      if (!leaf.shape().is_array()) continue;
      const Dims sizes = (*this)(leaf.dims()), strides = RowMajorStrides(leaf.dims());
      int64_t offset = 0;
      for (size_t d = 0; d < sizes.size() && keeps_end; ++d)
        offset += (leaf.dims()[d] - sizes[d]) * strides[d];
      leaf = CopyStrided(leaf, sizes, strides, offset);
    }
    return Literal::FromLeaves(value.shape(), leaves);
  }

  // Fails with status 2 if the op does not allow it.
  void Apply(Instruction& x) const {
    x.shape = (*this)(x.shape);
    if (x.IsLiteral()) x.attributes = ConstantAttrs{(*this)(x.literal())};
    if (auto* slice = std::get_if<DynamicSliceAttrs>(&x.attributes))
      slice->sizes = (*this)(slice->sizes);
    if (auto* gather = std::get_if<GatherAttrs>(&x.attributes))
      gather->slice_sizes = (*this)(gather->slice_sizes);
    if (auto* slice = std::get_if<SliceAttrs>(&x.attributes)) {
      for (size_t d = 0; SliceDim& range : slice->slice) {
        range.limit = std::min(range.limit, x.operand(0)->dims()[d++]);
        range.start = std::min(range.start, std::max<int64_t>(range.limit - 1, 0));
      }
    }
    // Its operands have been cut already. If it is a reshape, one dimension takes up the slack.
    if (x.Is(Op::kReshape) && x.shape.size() != x.operand(0)->shape.size() && x.shape.size() > 0 &&
        x.rank() > 0) {
      int64_t& longest = *std::ranges::max_element(x.shape.dims);
      longest = x.operand(0)->shape.size() / (x.shape.size() / longest);
    }
    if (const Shape inferred = InferShape(x); !Compatible(inferred, x.shape)) x.shape = inferred;
  }
};

std::optional<Candidate> WithCut(const Candidate& whole, const Cut& cut) try {
  Candidate smaller{whole.module->Clone()};
  for (const Computation* computation : smaller.module->CalledComputations()) {
    for (Instruction* x : computation->instructions()) cut.Apply(*x);
  }
  smaller.module->annotations.clear();
  smaller.module->config.DropDonations();
  smaller.module->RemoveUncalledComputations();
  Verify(*smaller.module);
  for (const Literal& argument : whole.arguments) smaller.arguments.push_back(cut(argument));
  return smaller;
} catch (const Error&) {
  return std::nullopt;
}

// In the order of the module's computations.
std::vector<Computation*> LoopBodiesOf(const Module& module) {
  std::vector<Computation*> bodies;
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->Is(Op::kWhile)) bodies.push_back(x->called[kLoopBody]);
    }
  }
  return bodies;
}

}  // namespace

bool TryOneCallee(const Candidate& whole, const Experiment& interpreter, Keep keep) {
  const std::unique_ptr<Module> module = whole.module->Clone();
  // The first call, the second, the fourth and so on, and the last.
  struct Calls {
    uint64_t count = 0;
    std::vector<Literal> arguments;
  };
  absl::flat_hash_map<const Instruction*, Calls> by_parameter;
  interpreter.Observe(*module, whole.arguments,
                      [&](const Instruction& x, auto, const Literal& value, const auto&) {
                        if (!x.Is(Op::kParameter)) return;
                        Calls& calls = by_parameter[&x];
                        if (calls.count > 0 && !std::has_single_bit(calls.count))
                          calls.arguments.pop_back();
                        calls.arguments.push_back(value);
                        ++calls.count;
                      });
  Computation* const entry = module->entry;
  for (const Instruction* x : entry->instructions()) {
    if (!x->Is(Op::kWhile) && !x->Is(Op::kConditional)) continue;
    for (Computation* callee : x->called) {
      for (const Literal& argument : by_parameter[callee->parameters()[0]].arguments) {
        module->entry = callee;
        Candidate alone{module->Clone(), {argument}};
        alone.module->RemoveUncalledComputations();
        alone.module->annotations.clear();
        alone.module->config.DropDonations();
        if (keep(std::move(alone))) return true;
      }
    }
  }
  return false;
}

bool TrySimplerBodies(const Candidate& whole, Keep keep) {
  const std::vector<Computation*> bodies = LoopBodiesOf(*whole.module);
  for (size_t number = 0; number < bodies.size(); ++number) {
    for (int64_t id = bodies[number]->size() - 1; id >= 0; --id) {
      const Instruction& skipped = *bodies[number]->at(id);
      // Integers are left alone, since one of them ends the loop.
      for (int64_t i = 0; IsInexact(skipped.type()) && i < skipped.operand_count(); ++i) {
        if (!Compatible(skipped.operand(i)->shape, skipped.shape)) continue;
        Candidate simpler{whole.module->Clone(), whole.arguments};
        Computation& body = *LoopBodiesOf(*simpler.module)[number];
        Rewrite(body, [&, target = body.at(id)](Builder&, Instruction& x) {
          return &x == target ? x.operand(i) : nullptr;
        });
        simpler.module->RemoveUncalledComputations();
        if (keep(std::move(simpler))) return true;
      }
    }
  }
  return false;
}

bool TrySmallerArrays(const Candidate& whole, Keep keep) {
  std::set<int64_t, std::greater<>> sizes;
  for (const Computation* computation : whole.module->CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->shape.HasBoundedDims()) return false;
      if (!x->operands.empty() && !x->Is(Op::kBroadcast)) continue;
      for (const Shape* leaf : x->shape.Leaves())
        sizes.insert(leaf->dims.begin(), leaf->dims.end());
    }
  }
  for (const int64_t size : sizes) {
    for (const int64_t smaller : std::set{int64_t{1}, CeilDiv(size, 2), size - size / 4}) {
      for (const bool keeps_end : {false, true}) {
        std::optional<Candidate> candidate = smaller > 0 && smaller < size
                                                 ? WithCut(whole, {size, smaller, keeps_end})
                                                 : std::nullopt;
        if (candidate && keep(std::move(*candidate))) return true;
      }
    }
  }
  return false;
}

}  // namespace hlorun
