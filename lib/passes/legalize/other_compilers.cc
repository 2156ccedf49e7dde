#include "passes/legalize/other_compilers.h"

#include <cmath>
#include <numbers>

#include "ir/on_devices.h"
#include "ir/rewrite.h"
#include "passes/legalize/expanders/expanders.h"

namespace hlorun {
namespace {

using Value = Builder::Value;

Value Log2(Builder& b, Value x) {
  Value log = b.Divide(b.Unary(Op::kLog, x), b.Like(x, std::numbers::ln2));
  if (IsComplex(x->type())) return log;
  Value whole = b.Unary(Op::kRoundNearestEven, log);
  Value is_power = b.Compare(Direction::kEq, b.Binary(Op::kPower, b.Like(x, 2), whole), x);
  return b.Select(b.Binary(Op::kAnd, is_power, b.Compare(Direction::kNe, x, b.Like(x, 1))), whole,
                  log);
}

// In 64 bits, from the products of the halves.
Value MultiplyHigh(Builder& b, Value x, Value y) {
  const Type type = x->type(), wide = IntegerType(64, IsSigned(type));
  const Op shift = IsSigned(type) ? Op::kShiftRightArithmetic : Op::kShiftRightLogical;
  const auto down = [&](Op op, Value z, int bits = 32) { return b.Binary(op, z, b.Like(z, bits)); };
  if (BitWidth(type) < 64)
    return b.Convert(
        down(shift, b.Multiply(b.Convert(x, wide), b.Convert(y, wide)), BitWidth(type)), type);
  const auto low = [&](Value z) { return b.Binary(Op::kAnd, z, b.Like(z, UINT32_MAX)); };
  Value first = b.Add(b.Multiply(down(shift, x), low(y)),
                      down(Op::kShiftRightLogical, b.Multiply(low(x), low(y))));
  Value second = b.Add(b.Multiply(low(x), down(shift, y)), low(first));
  return b.Add(b.Multiply(down(shift, x), down(shift, y)),
               b.Add(down(shift, first), down(shift, second)));
}

// The total order is the weak one once there is one zero and one NaN.
Value CompareWeakly(Builder& b, const Instruction& x) {
  const auto plain = [&](Value z) {
    Value number = b.Select(b.Compare(Direction::kEq, z, b.Like(z, 0)), b.Like(z, 0), z);
    return b.Select(b.Compare(Direction::kNe, z, z), b.Like(z, NAN), number);
  };
  return b.Compare(x.attrs<CompareAttrs>().direction, plain(x.operand(0)), plain(x.operand(1)),
                   Ordering::kTotal);
}

Value Expanded(Builder& b, const Instruction& x, bool keeps_tan) {
  Value first = x.operands.empty() ? nullptr : x.operand(0);
  const auto widened = [&](int64_t i = 0) {
    return b.Convert(x.operand(i), WorkingType(x.type()));
  };
  switch (x.op) {
    case Op::kExp2: return b.Binary(Op::kPower, b.Like(first, 2), first);
    case Op::kLog2: return b.Convert(Log2(b, widened()), x.type());
    case Op::kTan:
      if (keeps_tan) return nullptr;
      return b.Convert(b.Divide(b.Unary(Op::kSine, widened()), b.Unary(Op::kCosine, widened())),
                       x.type());
    case Op::kMulhi: return MultiplyHigh(b, first, x.operand(1));
    case Op::kCompare:
      return x.attrs<CompareAttrs>().ordering == Ordering::kWeak && IsFloat(first->type())
                 ? CompareWeakly(b, x)
                 : nullptr;
    case Op::kConvert:  // StableHLO's would look at the real part alone
      return IsComplex(first->type()) && x.type() == Type::kPred
                 ? b.Compare(Direction::kNe, first, b.Like(first, 0))
                 : nullptr;
    case Op::kTopK: return x.attrs<TopKAttrs>().largest ? nullptr : expanders::TopKBySorting(b, x);
    case Op::kBitcast: return expanders::Bitcast(b, x);
    case Op::kScan: return expanders::Scan(b, x);
    case Op::kScaledDot: return expanders::ScaledDot(b, x);
    case Op::kRaggedDot: return expanders::RaggedDot(b, x);
    default: return expanders::Synchronous(b, x);
  }
}

// Each replica takes its own part of the stacked arrays, and then gathers everyone's results.
Value CallOnOwnPart(Builder& b, const Instruction& call) {
  const Computation& program = *call.called[0];
  Value own = b.Make(Op::kReplicaId, {}, CollectiveAttrs(), Shape(Type::kU32));
  const std::vector<bool> is_stacked = WhichAreStacked(call);
  Operands arguments;
  for (size_t i = 0, leaf = 0; i < call.operands.size(); ++i) {
    Operands leaves = b.Leaves(call.operands[i]);
    for (Value& x : leaves) {
      if (is_stacked[leaf++])
        x = b.Reshape(b.DynamicSlice(x, 0, own, 1), {x->dims().begin() + 1, x->dims().end()});
    }
    arguments.push_back(b.FromLeaves(program.parameters()[i]->shape, leaves));
  }
  Operands results = b.Leaves(b.Inline(program, arguments));
  for (Value& x : results) {
    if (!x->shape.is_array()) continue;
    x = b.Make(Op::kAllGather, {b.Reshape(x, Join(Dims{1}, x->dims()))},
               CollectiveAttrs{.dimensions = {0}}, Stacked(x->shape, DeviceCountOf(call)));
  }
  return b.FromLeaves(call.shape, results);
}

// The flattened ids that a resolved collective lists are now those of replicas.
Value AmongReplicas(Builder& b, const Instruction& x, int64_t replicas) {
  if (x.Is(Op::kSend) || x.Is(Op::kRecv))
    Unsupported(x.location, "a plug-in cannot be given {}", Name(x.op));
  const CollectiveAttrs& attrs = x.attrs<CollectiveAttrs>();
  const ReplicaGroups groups =
      attrs.groups->IsEveryone() ? ReplicaGroups{{Sequence(replicas)}} : *attrs.groups;
  if (x.Is(Op::kPartitionId)) return b.Make(Op::kReplicaId, {}, CollectiveAttrs(), x.shape);
  return b.Make(x.op, x.operands,
                CollectiveAttrs{.groups = groups,
                                .source_target_pairs = attrs.pairs(),
                                .dimensions = attrs.dimensions,
                                .has_dynamic_root = attrs.has_dynamic_root},
                x.shape, x.called);
}

void FlattenSignature(Module& module) {
  const auto is_array = std::mem_fn(&Shape::is_array);
  const Shape& result = module.entry->root->shape;
  if (std::ranges::all_of(module.entry->ParameterShapes(), is_array) &&
      (result.is_array() || (result.is_tuple() && std::ranges::all_of(result.elements, is_array))))
    return;
  module.config.DropDonations();
  const Computation& given =
      *std::exchange(module.entry, module.AddComputation(module.entry->name));
  Operands arguments;
  for (const Instruction* parameter : given.parameters()) {
    Builder b(*module.entry, *parameter);
    Operands leaves;
    for (const Shape* leaf : parameter->shape.Leaves())
      leaves.push_back(leaf->is_array() ? b.Parameter(std::ssize(module.entry->parameters()), *leaf)
                                        : b.Zeros(*leaf));
    arguments.push_back(b.FromLeaves(parameter->shape, leaves));
  }
  Builder b(*module.entry, *given.root);
  Operands arrays;
  std::ranges::copy_if(b.Leaves(b.Inline(given, arguments)), std::back_inserter(arrays), is_array,
                       &Instruction::shape);
  module.entry->root = b.Tuple(arrays);
}

}  // namespace

bool ExpandForOtherCompilers(Module& module, const PassContext& context, bool keeps_tan) {
  bool changed = RemoveMixedPrecision(module, context);
  while (Rewrite(module, [&](Builder& b, Instruction& x) { return Expanded(b, x, keeps_tan); }))
    changed = true;
  return changed;
}

void FitToPjrt(Module& module) {
  const int64_t replicas = module.config.is_spread ? module.config.device_count() : 1;
  Rewrite(module, [&](Builder& b, Instruction& x) -> Value {
    if (x.Is(Op::kInfeed) || x.Is(Op::kOutfeed))
      Unsupported(x.location, "PJRT has no {}", Name(x.op));
    x.annotations.erase(std::ranges::remove(x.annotations, "sharding", &Annotation::name).begin(),
                        x.annotations.end());
    if (DefinitionOf(x) != nullptr && DefinitionOf(x)->passes_through) return x.operand(0);
    if (x.Is(Op::kBitcast)) return expanders::Bitcast(b, x);
    if (x.Is(Op::kOnDevices)) return CallOnOwnPart(b, x);
    return x.IsResolvedCollective() ? AmongReplicas(b, x, replicas) : nullptr;
  });
  if (replicas > 1) module.config.DropDonations();
  module.config = {module.config.aliases, module.config.donors, replicas};
  // Its arguments stay ours, so that a run can be repeated.
  for (Alias& alias : module.config.aliases) alias.kind = AliasKind::kMay;
  module.annotations.clear();
  FlattenSignature(module);
}

}  // namespace hlorun
