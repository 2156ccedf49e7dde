#include "ir/patterns.h"

namespace hlorun {

std::optional<Op> CombinerOp(const Computation& computation) {
  const Instruction& root = *computation.root;
  const std::vector<Instruction*>& parameters = computation.parameters();
  if (parameters.size() != 2 || !root.Has(kElementwise) || computation.has_side_effect() ||
      root.type() != parameters[0]->type()) {
    return std::nullopt;
  }
  const bool matches =
      root.operands == Operands{parameters[0], parameters[1]} ||
      (root.Has(kCommutative) && root.operands == Operands{parameters[1], parameters[0]});
  return matches ? std::optional(root.op) : std::nullopt;
}

std::optional<Scalar> IdentityOf(Op op, Type type) {
  if (IsInexact(type)) {
    const bool has_infinity =
        IsFloat(type) && FormatOf(type).specials == FloatFormat::Specials::kIeee;
    if (op == Op::kAdd && type != Type::kF8E8M0FNU) return MakeScalar(type, {-0.0, -0.0});
    if (op == Op::kMaximum && has_infinity) return MakeScalar(type, -INFINITY);
    if (op == Op::kMinimum && has_infinity) return MakeScalar(type, INFINITY);
    return std::nullopt;
  }
  switch (op) {
    case Op::kAdd:
    case Op::kOr:
    case Op::kXor: return Scalar{};
    case Op::kMultiply: return MakeScalar(type, 1);
    case Op::kAnd: return MakeScalar(type, -1);
    case Op::kMaximum: return Scalar{static_cast<uint64_t>(MinInteger(type))};
    case Op::kMinimum: return Scalar{MaxInteger(type)};
    default: return std::nullopt;
  }
}

std::optional<Scalar> SplatValue(const Instruction& x) {
  const Instruction& source = x.Is(Op::kBroadcast) ? *x.operand(0) : x;
  if (!source.IsLiteral() || source.type() != x.type() || !source.literal().IsSplat()) {
    return std::nullopt;
  }
  return source.literal().Get(0);
}

std::optional<std::pair<const Instruction*, int64_t>> AsRoll(const Instruction& x) {
  if (!x.Is(Op::kConcatenate) || x.operand_count() != 2) return std::nullopt;
  const Instruction &end = *x.operand(0), &start = *x.operand(1);
  if (!end.Is(Op::kSlice) || !start.Is(Op::kSlice) || end.operand(0) != start.operand(0) ||
      end.operand(0)->dims() != x.dims())
    return std::nullopt;
  const int64_t d = x.dimensions()[0], cut = start.dims()[d];
  const SliceDim &first = end.attrs<SliceAttrs>().slice[d],
                 &second = start.attrs<SliceAttrs>().slice[d];
  if (first.start != cut || second.start != 0 || second.limit != cut) return std::nullopt;
  return {{end.operand(0), cut}};
}

bool IsScalarComputation(const Computation& computation) {
  return std::ranges::all_of(computation.instructions(), [&](const Instruction* x) {
    if (x->Is(Op::kTuple)) {
      return x == computation.root && std::ranges::all_of(x->shape.elements, &Shape::is_scalar);
    }
    return x->shape.is_scalar() && (x->Is(Op::kParameter) || x->IsLiteral() ||
                                    (x->Has(kElementwise) && !x->MixesPrecision()));
  });
}

bool AnyInstruction(const Module& module, absl::FunctionRef<bool(const Instruction&)> holds) {
  return std::ranges::any_of(module.CalledComputations(), [&](const Computation* computation) {
    return std::ranges::any_of(computation->instructions(),
                               [&](const Instruction* x) { return holds(*x); });
  });
}

bool InvolvesOneDevice(const ModuleConfig& config, const Instruction& x) {
  if (x.Is(Op::kPartitionId)) return config.partition_count == 1;
  const CollectiveAttrs& attrs = x.attrs<CollectiveAttrs>();
  if (std::ranges::any_of(attrs.source_target_pairs,
                          [](const Dims& pair) { return pair != Dims{0, 0}; }))
    return false;
  if (!attrs.groups->IsEveryone() && !attrs.groups->IsOnlyDeviceZero()) return false;
  // The ids alone cannot tell: replica 0 may stand for all of its partitions.
  return config.replica_count == 1 && (config.partition_count == 1 || !attrs.CrossesPartitions());
}

const Literal& ValueOfConstant(const Instruction& constant) {
  if (!constant.IsLiteral()) {
    BadInput(constant.location,
             "this constant's values were left out of the dump; dump again with "
             "--xla_dump_large_constants, or pass --fill-elided-constants to make some up");
  }
  return constant.literal();
}

}  // namespace hlorun
