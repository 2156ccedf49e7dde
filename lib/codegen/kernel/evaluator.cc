#include "codegen/kernel/evaluator.h"

#include "codegen/kernel/index.h"
#include "ir/patterns.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun::codegen {
namespace {

// A 64-bit integer is first brought into a range where index arithmetic cannot overflow.
Expr ToIndex(const Element& integer) {
  constexpr int64_t kBeyondAnyArray = int64_t{1} << 48;
  Expr x = integer.value;
  if (BitWidth(x->rep) == 64) x = Clamp(x, IsSigned(x->rep) ? -1 : 0, kBeyondAnyArray);
  return Convert(x, Rep::kIndex);
}

}  // namespace

Evaluator::Evaluator(Pool& pool)
    : Evaluator(pool, [&pool](const Instruction& parameter, const Exprs& index) {
        return Storage::InSlot(pool, parameter.parameter_number(), parameter.shape)
            .Load(Flatten(pool, index, parameter.dims()));
      }) {}

Element Evaluator::At(const Instruction& x, const Exprs& index) {
  if (const auto found = defined_.find(&x); found != defined_.end()) return found->second;
  std::pair key(&x, index);
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (x.dims()[d] == 1) key.second[d] = pool_.Index(0);
  }
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  // Kernels are smaller than this, and Apply goes through scalars in order.
  if (++depth_ > 4 * kLargestKernel + 1) {
    Unsupported(x.location,
                "so long a chain of array ops inside a combiner or comparator is supported only by "
                "--backend=interpreter");
  }
  const Element value = Compute(x, key.second);
  --depth_;
  return known_[key] = value;
}

Element Evaluator::Compute(const Instruction& x, const Exprs& index) {
  if (x.Is(Op::kParameter)) return read_(x, index);
  if (x.IsLiteral() && x.shape.is_array() && x.literal().IsSplat())
    return ConstantElement(pool_, x.type(), x.literal().Get(0));
  if (x.Is(Op::kConcatenate) && IsHeroOp(x)) return Concatenated(x, index);
  if (!IsElementalOp(x) && !(x.Is(Op::kFusion) && x.shape.is_scalar())) {
    Unsupported(x.location,
                "{} inside a combiner or comparator is supported only by --backend=interpreter",
                Name(x.op));
  }
  if (x.Has(kElementwise) || !x.called.empty()) {
    Elements operands;
    for (const Instruction* operand : x.operands)
      operands.push_back(At(*operand, operand->rank() == 0 ? Exprs() : index));
    return x.called.empty() ? ApplyElementwise(x, operands)
                            : Apply(pool_, *x.called[0], operands)[0];
  }
  Exprs source = index;
  switch (x.op) {
    case Op::kIota: {
      const Expr position = index[x.attrs<IotaAttrs>().dimension];
      const Type counter = position->range.Within(INT32_MIN, INT32_MAX) ? Type::kS32 : Type::kS64;
      return Convert(Element{counter, Convert(position, ValueRep(counter))}, x.type());
    }
    case Op::kPad: return Padded(x, index);
    case Op::kGather: return Gathered(x, index);
    case Op::kBroadcast: source = Pick(index, x.dimensions()); break;
    case Op::kTranspose: Place(source, x.dimensions(), index); break;
    case Op::kReshape: source = ReshapeIndex(pool_, index, x.dims(), x.operand(0)->dims()); break;
    case Op::kReverse:
      for (const int64_t d : x.dimensions()) source[d] = -index[d] + (x.dims()[d] - 1);
      break;
    case Op::kSlice:
      for (int64_t d = 0; d < x.rank(); ++d) {
        const SliceDim& range = x.attrs<SliceAttrs>().slice[d];
        source[d] = index[d] * range.stride + range.start;
      }
      break;
    case Op::kDynamicSlice:
      std::ranges::transform(ClampedStarts(x, 1, x.dims()), index, source.begin(), std::plus());
      break;
    default: Bug("an elemental op has no lowering");
  }
  return At(*x.operand(0), source);
}

Element Evaluator::Padded(const Instruction& x, const Exprs& index) {
  Exprs source;
  Expr is_inside = pool_.Bool(true);
  for (int64_t d = 0; d < x.rank(); ++d) {
    const PadDim& padding = x.attrs<PadAttrs>().padding[d];
    const int64_t step = padding.interior + 1;
    const Expr spaced = index[d] - padding.low;
    is_inside =
        is_inside & InRange(spaced, x.operand(0)->dims()[d] * step) & Equal(Mod(spaced, step), 0);
    source.push_back(FloorDiv(spaced, step));
  }
  return Select(is_inside, At(*x.operand(0), source), At(*x.operand(1), {}));
}

// Every piece is read, at its nearest place. Counting in units that no boundary cuts keeps vectors
// whole, and gives pieces of one size the same index.
Element Evaluator::Concatenated(const Instruction& x, const Exprs& index) {
  const int64_t d = x.dimensions()[0];
  Exprs source = index;
  if (const auto roll = AsRoll(x)) {
    source[d] = Mod(index[d] + roll->second, x.dims()[d]);
    return At(*roll->first, source);
  }
  int64_t unit = 0, offset = 0;
  for (const Instruction* piece : x.operands) unit = std::gcd(unit, piece->dims()[d]);
  Element value;
  for (const Instruction* piece : x.operands) {
    const int64_t size = piece->dims()[d];
    if (size == 0) continue;
    source[d] = Clamp(FloorDiv(index[d], unit) - offset / unit, 0, size / unit - 1) * unit +
                Mod(index[d], unit);
    value = offset == 0 ? At(*piece, source) : Select(index[d] < offset, value, At(*piece, source));
    offset += size;
  }
  return value;
}

Element Evaluator::Gathered(const Instruction& x, const Exprs& index) {
  const GatherAttrs& attrs = x.attrs<GatherAttrs>();
  const Instruction& array = *x.operand(0);
  Exprs source = SliceStarts(attrs.dims, *x.operand(1), array.rank(), index);
  for (const int64_t d : attrs.dims.start_index_map) {
    source[d] = Clamp(source[d], 0, array.dims()[d] - std::max<int64_t>(attrs.slice_sizes[d], 1));
  }
  const Dims window = attrs.dims.OperandWindowDims(array.rank());
  for (size_t i = 0; i < window.size(); ++i)
    source[window[i]] = source[window[i]] + index[attrs.dims.window_dims[i]];
  return At(array, source);
}

Exprs Evaluator::ClampedStarts(const Instruction& x, int64_t first, const Dims& sizes) {
  Exprs starts;
  for (int64_t d = 0; d < std::ssize(sizes); ++d) {
    const bool is_vector = x.operand(first)->rank() == 1;
    const Element start =
        is_vector ? At(*x.operand(first), {pool_.Index(d)}) : At(*x.operand(first + d), {});
    starts.push_back(Clamp(ToIndex(start), 0, x.operand(0)->dims()[d] - sizes[d]));
  }
  return starts;
}

Exprs Evaluator::SliceStarts(const IndexedDims& dims, const Instruction& indices,
                             int64_t operand_rank, const Exprs& dense_index) {
  Exprs at(indices.rank()), starts(operand_rank, pool_.Index(0));
  Place(at, dims.IndicesBatchDims(indices.rank()),
        Pick(dense_index, OtherDims(std::ssize(dense_index), dims.window_dims)));
  Place(starts, dims.operand_batching_dims, Pick(at, dims.indices_batching_dims));
  for (int64_t i = 0; i < std::ssize(dims.start_index_map); ++i) {
    if (dims.index_vector_dim < indices.rank()) at[dims.index_vector_dim] = pool_.Index(i);
    starts[dims.start_index_map[i]] = ToIndex(At(indices, at));
  }
  return starts;
}

Elements Apply(Pool& pool, const Computation& computation, const Elements& arguments) {
  Evaluator evaluator(pool, [&](const Instruction& parameter, const Exprs&) {
    return arguments[parameter.parameter_number()];
  });
  for (const Instruction* x : computation.instructions()) {
    if (x->shape.is_scalar() && IsElementalOp(*x)) evaluator.At(*x, {});
  }
  Instruction* root = computation.root;
  if (root->Is(Op::kFusion) && root->shape.is_tuple()) {
    Elements operands;
    for (const Instruction* operand : root->operands)
      operands.push_back(evaluator.At(*operand, {}));
    return Apply(pool, *root->called[0], operands);
  }
  Elements results;
  for (const Instruction* result : root->Is(Op::kTuple) ? root->operands : Operands{root}) {
    results.push_back(evaluator.At(*result, {}));
  }
  return results;
}

Exprs ReshapeIndex(Pool& pool, const Exprs& index, const Dims& from, const Dims& to) {
  Exprs reshaped(to.size(), pool.Index(0));
  for (const ReshapeGroup& group : ReshapeGroups(from, to)) {
    const Expr position = Flatten(pool, Pick(index, group.from), Pick(from, group.from));
    Place(reshaped, group.to, Unflatten(position, Pick(to, group.to)));
  }
  return reshaped;
}

}  // namespace hlorun::codegen
