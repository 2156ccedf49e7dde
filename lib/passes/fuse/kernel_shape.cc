#include "passes/fuse/kernel_shape.h"

#include <absl/container/flat_hash_set.h>

#include "ir/on_devices.h"

namespace hlorun {
namespace {

bool IsLowerable(const Instruction& x) {
  const auto is_odd = [](const Shape& part) {
    return part.bounded_dims != 0 || Contains(part.dims, 0) ||
           Contains(part.dims, Shape::kUnbounded);
  };
  return !x.MixesPrecision() && !x.shape.AnyPart(is_odd) && !x.HasSideEffect() &&
         (x.operands.empty() || !is_odd(x.operand(0)->shape)) &&
         (x.operands.empty() || x.Is(Op::kGather) || !is_odd(x.operands.back()->shape));
}

int64_t ReadCount(const Computation& fused, const Instruction* value) {
  int64_t reads = 0;
  for (const Instruction* x : fused.instructions()) reads += std::ranges::count(x->operands, value);
  return reads;
}

}  // namespace

bool IsEvaluatedTooOften(const Computation& fused) {
  constexpr size_t kMostEvaluations = 8 * kLargestKernel;
  std::vector<absl::flat_hash_set<size_t>> indices(fused.size());
  indices[fused.root->id] = {0};
  size_t evaluations = 0;
  for (const Instruction* x : fused.instructions() | std::views::reverse) {
    // An op by itself is a kernel, however many operands it has.
    if (!x->Is(Op::kParameter) || indices[x->id].size() > 1) evaluations += indices[x->id].size();
    if (evaluations > kMostEvaluations) return true;
    for (int64_t i = 0; i < x->operand_count(); ++i) {
      const Instruction* operand = x->operand(i);
      for (const size_t index : indices[x->id]) {
        const bool same = x->Is(Op::kTuple) || ReadsSamePosition(*x, *operand);
        indices[operand->id].insert(operand->shape.size() == 1 ? 0
                                    : same                     ? index
                                                               : absl::HashOf(index, x->id, i));
      }
    }
  }
  return false;
}

bool IsElementalOp(const Instruction& x) {
  const bool regroups_bits =
      x.Is(Op::kBitcastConvert) && BitWidth(x.type()) != BitWidth(x.operand(0)->type());
  return x.Has(kElemental) && !regroups_bits && IsLowerable(x);
}

bool IsHeroOp(const Instruction& x) {
  const bool has_empty_window =
      x.Is(Op::kReduceWindow) && Product(WindowSizes(x.attrs<WindowAttrs>().window)) == 0;
  return LeadsKernel(x.op) && !has_empty_window && IsLowerable(x);
}

bool IsInnerOp(const Instruction& x) {
  return IsElementalOp(x) || (x.Is(Op::kParameter) && x.shape.is_array()) ||
         (x.IsLiteral() && x.shape.is_scalar()) || (x.Is(Op::kConcatenate) && IsHeroOp(x));
}

int64_t UpdatedOperandCount(const Instruction& x) {
  return x.Is(Op::kScatter) ? x.operand_count() / 2 : x.Has(kUpdatesInPlace) ? 1 : 0;
}

bool ReadsSamePosition(const Instruction& x, const Instruction& operand) {
  return (x.Has(kElementwise) || x.Is(Op::kReshape)) && x.shape.size() == operand.shape.size();
}

std::optional<KernelShape> ShapeOfKernel(const Computation& fused) {
  Instruction* root = fused.root;
  KernelShape kernel{.results = root->Is(Op::kTuple) ? root->operands : Operands{root}};
  std::vector<bool> follows_hero(fused.size());
  for (const Instruction* x : fused.instructions()) {
    if (x == root && x->Is(Op::kTuple)) continue;
    for (const Instruction* operand : x->operands) {
      if (!follows_hero[operand->id]) continue;
      if (!ReadsSamePosition(*x, *operand)) return std::nullopt;
      follows_hero[x->id] = true;
    }
    if (kernel.hero == nullptr && IsHeroOp(*x) && (x == root || TakesEpilogue(*x))) {
      kernel.hero = x;
      follows_hero[x->id] = true;
    } else if (!IsInnerOp(*x)) {
      return std::nullopt;
    }
  }
  if (kernel.results.empty() ||
      fused.size() - std::ssize(fused.parameters()) > 4 * kLargestKernel ||
      IsEvaluatedTooOften(fused)) {
    return std::nullopt;
  }
  const int64_t size = (kernel.hero != nullptr ? kernel.hero : kernel.results[0])->shape.size();
  for (const Instruction* result : kernel.results) {
    if (result->shape.size() != size || size == 0) return std::nullopt;
  }
  for (int64_t i = 0; i < UpdatedOperandCount(*root); ++i) {
    // A second reader of an updated array would race with the update.
    if (!root->operand(i)->Is(Op::kParameter) || ReadCount(fused, root->operand(i)) != 1)
      return std::nullopt;
  }
  return kernel;
}

std::optional<int64_t> LoneDimension(const Window& window) {
  const auto is_used = [](const WindowDim& dim) { return dim != WindowDim(); };
  if (std::ranges::count_if(window, is_used) != 1) return std::nullopt;
  return std::ranges::find_if(window, is_used) - window.begin();
}

Dims KernelRadices(int64_t length) {
  Dims radices;
  // A butterfly's code is quadratic in a prime radix, and 37 takes a fifth of a second to compile.
  for (const int64_t radix : {8, 4, 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31}) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : Dims();
}

bool IsKernelFft(const Instruction& x) {
  if (!x.Is(Op::kFft) || x.shape.size() == 0 || !IsLowerable(x)) return false;
  const Dims& lengths = x.attrs<FftAttrs>().lengths;
  return lengths.size() == 1 && !KernelRadices(lengths[0]).empty();
}

std::vector<Computation*> SequentialComputations(const Module& module) {
  std::vector<Computation*> found = {module.entry};
  absl::flat_hash_set<Computation*> seen;
  for (size_t next = 0; next < found.size(); ++next) {
    for (const Instruction* x : found[next]->instructions()) {
      if (!x->Is(Op::kWhile) && !x->Is(Op::kConditional) && !x->Is(Op::kCall) &&
          !x->Is(Op::kOnDevices))
        continue;
      std::ranges::copy_if(x->called, std::back_inserter(found),
                           [&](auto* c) { return seen.insert(c).second; });
    }
  }
  return found;
}

}  // namespace hlorun
