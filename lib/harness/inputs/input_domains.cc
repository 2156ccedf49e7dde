// One sweep over each computation, from users to operands, callees first.
#include "harness/inputs/input_domains.h"

#include <absl/container/node_hash_map.h>

#include "harness/inputs/use_sweep.h"
#include "ir/patterns.h"

namespace hlorun {
namespace {

using Domains = std::vector<Domain>;  // by leaf
using ParameterDomains = absl::node_hash_map<const Computation*, std::vector<Domains>>;

std::optional<Scalar> NeutralValue(const Instruction& reduction, Type type) {
  const std::optional<Op> op = CombinerOp(*reduction.called.back());
  if (op == Op::kMultiply) return MakeScalar(type, 1);
  return op && op != Op::kAdd ? IdentityOf(*op, type) : Scalar();
}

int64_t LargestStart(const Instruction& array, const Dims& slice, const Dims& dimensions) {
  int64_t largest = INT32_MAX;
  for (const int64_t d : dimensions)
    largest = std::min(largest, std::max<int64_t>(array.dims()[d] - slice[d], 0));
  return largest;
}

class Sweep : public UseSweep<Domain> {
 public:
  Sweep(const Computation& computation, const ParameterDomains& callees)
      : UseSweep(computation), callees_(callees) {
    Run([&](const Instruction& x) {
      PassThrough(x);
      Demand(x);
    });
  }

 private:
  void PassThrough(const Instruction& x) {
    const Domains& own = Of(x);
    if (x.Has(kView) || (x.Has(kAliases) && !x.Is(Op::kAfterAll)) || x.Is(Op::kBitcast) ||
        x.Is(Op::kDynamicSlice) || x.Is(Op::kWhile)) {
      Add(*x.operand(0), own);
    } else if (x.Is(Op::kConvert) || x.Is(Op::kConcatenate) || x.Is(Op::kSelect)) {
      for (const Instruction* operand : x.operands) {
        if (operand->type() != Type::kPred)
          Add(*operand, {{}, own[0].largest_index, own[0].is_positive, own[0].fan_in});
      }
    } else if (x.Is(Op::kAdd) || (x.Is(Op::kMultiply) && x.operand(0) != x.operand(1))) {
      for (const Instruction* operand : x.operands)
        Add(*operand, {.is_positive = own[0].is_positive});
    }
  }

  void DemandOfStarts(const Instruction& x, int64_t first, const Dims& slice) {
    for (int64_t i = first; i < x.operand_count(); ++i) {
      const Dims dimensions =
          x.operand(i)->rank() == 0 ? Dims{i - first} : Sequence(std::ssize(slice));
      Add(*x.operand(i), {.largest_index = LargestStart(*x.operand(0), slice, dimensions)});
    }
  }

  void DemandOfCallees(const Instruction& x) {
    for (int64_t i = 0; i < std::ssize(x.called); ++i) {
      for (int64_t operand = x.Is(Op::kConditional) ? i + 1 : 0;
           const Domains& parameter : callees_.at(x.called[i])) {
        Add(*x.operand(operand++), parameter);
      }
    }
  }

  void Demand(const Instruction& x) {
    switch (x.op) {
      case Op::kLog:
      case Op::kSqrt:
      case Op::kRsqrt:
      case Op::kPower: return Add(*x.operand(0), {.is_positive = true});
      case Op::kDivide:
      case Op::kRemainder: return Add(*x.operand(1), {.is_positive = true});
      case Op::kBatchNormInference: return Add(*x.operand(4), {.is_positive = true});
      case Op::kBatchNormGrad: return Add(*x.operand(3), {.is_positive = true});
      case Op::kDot:
        return Add(
            *x.operand(1),
            {.fan_in = Product(Pick(x.operand(1)->dims(), x.attrs<DotAttrs>().rhs_contracting))});
      case Op::kConvolution: {
        const Dims filter = Pick(x.operand(1)->dims(), x.attrs<ConvolutionAttrs>().labels.filter);
        return Add(*x.operand(1), {.fan_in = Product({filter.begin() + 1, filter.end()})});
      }
      case Op::kReduce:
      case Op::kReduceWindow:
      case Op::kSelectAndScatter:
        for (int64_t i = x.Is(Op::kSelectAndScatter) ? 2 : x.operand_count() / 2;
             i < x.operand_count(); ++i) {
          Add(*x.operand(i), {.only_value = NeutralValue(x, x.operand(i)->type())});
        }
        return;
      case Op::kDynamicSlice: return DemandOfStarts(x, 1, x.dims());
      case Op::kDynamicUpdateSlice: return DemandOfStarts(x, 2, x.operand(1)->dims());
      case Op::kGather: {
        const GatherAttrs& attrs = x.attrs<GatherAttrs>();
        return Add(*x.operand(1), {.largest_index = LargestStart(*x.operand(0), attrs.slice_sizes,
                                                                 attrs.dims.start_index_map)});
      }
      case Op::kScatter: {
        const IndexedDims& dims = x.attrs<ScatterAttrs>().dims;
        Dims slice(x.operand(0)->rank(), 1);
        Place(slice, dims.OperandWindowDims(std::ssize(slice)),
              Pick(x.operands.back()->dims(), dims.window_dims));
        return Add(*x.operand(x.operand_count() / 2),
                   {.largest_index = LargestStart(*x.operand(0), slice, dims.start_index_map)});
      }
      case Op::kSetDimensionSize:
        return Add(*x.operand(1), {.largest_index = x.dims()[x.dimensions()[0]]});
      case Op::kConditional:
        Add(*x.operand(0), {.largest_index = std::ssize(x.called) - 1});
        [[fallthrough]];
      case Op::kCall:
      case Op::kFusion:
      case Op::kWhile: return DemandOfCallees(x);
      default: return;
    }
  }

  const ParameterDomains& callees_;
};

}  // namespace

void Domain::Merge(const Domain& other) {
  if (!only_value) only_value = other.only_value;
  if (other.largest_index)
    largest_index = std::min(*other.largest_index, largest_index.value_or(INT64_MAX));
  is_positive = is_positive || other.is_positive;
  fan_in = std::max(fan_in, other.fan_in);
}

std::vector<Domains> InputDomains(const Module& module) {
  ParameterDomains known;
  for (const Computation* computation : module.CalledComputations()) {
    const Sweep sweep(*computation, known);
    std::vector<Domains>& parameters = known[computation];
    for (const Instruction* parameter : computation->parameters())
      parameters.push_back(sweep.Of(*parameter));
  }
  return known.at(module.entry);
}

}  // namespace hlorun
