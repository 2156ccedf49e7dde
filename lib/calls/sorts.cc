// Sorts, and their first few results.
#include "calls/backend_config.h"
#include "calls/epilogues.h"
#include "calls/layouts.h"
#include "interpreter/arrays.h"
#include "interpreter/ops.h"
#include "interpreter/scalar.h"
#include "passes/legalize/expanders/expanders.h"

namespace hlorun::calls {
namespace {

// A stable answer is also one of the unstable ones.
SortCall ReadTopK(const CustomCallAttrs&, BackendConfig& config) {
  config.Ignore({"is_stable"});
  static constexpr auto kOrders = Spelled("TOTAL", "PARTIAL");
  return {.is_partial_order = kOrders[config.Choice("order", kOrders)] == "PARTIAL"};
}

void CheckTopK(const Instruction& x) {
  RequireOperandCount(x, 1, 1);
  Require(MainResult(x).rank() > 0, x, "to TopK cannot give {}", x.shape);
  Instruction top(Op::kTopK, x.shape, x.operands, TopKAttrs{MainResult(x).dims.back()});
  top.location = x.location;
  Require(Compatible(InferTopK(top), x.shape), x, "gives {}, but is declared as {}", InferTopK(top),
          x.shape);
  if (x.called.empty() && ConfigOf<SortCall>(x).is_partial_order)
    Unsupported(x.location, "TopK in a partial order is supported only with a comparator");
  if (x.called.empty()) return;
  // The comparator takes two values, and perhaps their two indices.
  std::vector<Shape> parameters(2, Shape(x.operand(0)->type()));
  if (x.called[0]->parameters().size() == 4) parameters.resize(4, Shape(Type::kS32));
  RequireSignature(x, *x.called[0], parameters, Shape(Type::kPred));
}

Literal EvaluateTopK(const Instruction& x, Values operands) {
  return interpreter::TopK(x, operands[0]);
}

SortCall ReadRadixSort(const CustomCallAttrs&, BackendConfig& config) {
  return {config.IsTrue("descending"), config.Integer("batch_size", 1)};
}

void CheckRadixSort(const Instruction& x) {
  RequireOperandCount(x, 1, 2);
  const Shape keys = SameSizeOperands(x, 0, x.operand_count())[0];
  const int64_t lines = ConfigOf<SortCall>(x).lines;
  Require(keys.rank() > 0 && !IsComplex(keys.type) && lines > 0 && keys.size() % lines == 0, x,
          "cannot sort {} as {} lines", keys, lines);
}

// The unsigned number that CUB sorts by. Floats are in their total order, but -0 is 0.
uint64_t RadixKey(Type type, uint64_t bits) {
  if (!IsFloat(type)) return IsSigned(type) ? bits ^ uint64_t{1} << 63 : bits;
  const uint64_t sign = FormatOf(type).sign_bit();
  if (DecodeFloat(type, bits) == 0) return sign;
  return (bits & sign) != 0 ? ~bits & (sign - 1) : bits | sign;
}

Literal EvaluateRadixSort(const Instruction& x, Values operands) {
  const SortCall& call = ConfigOf<SortCall>(x);
  const Literal& keys = operands[0];
  const int64_t length = keys.dims().size() > 1 ? keys.dims().back() : keys.size() / call.lines;
  Dims order = Sequence(keys.size());
  std::ranges::stable_sort(order, {}, [&](int64_t at) {
    const uint64_t key = RadixKey(keys.type(), keys.Get(at).bits);
    return std::pair(at / length, call.is_descending ? ~key : key);
  });
  std::vector<Literal> sorted;
  for (const Literal& operand : operands) {
    Literal& array = sorted.emplace_back(operand.shape());
    for (int64_t i = 0; i < array.size(); ++i) array.Set(i, operand.Get(order[i]));
  }
  return WithScratch(x, std::move(sorted));
}

Value ExpandRadixSort(Builder& b, const Instruction& x) {
  const SortCall& call = ConfigOf<SortCall>(x);
  const Shape& keys = x.operand(0)->shape;
  const int64_t lines =
      keys.rank() > 1 ? Product({keys.dims.begin(), keys.dims.end() - 1}) : call.lines;
  Operands arrays;
  std::vector<Shape> compared;
  for (Value operand : x.operands) {
    arrays.push_back(b.Reshape(operand, {lines, keys.size() / std::max<int64_t>(lines, 1)}));
    compared.resize(compared.size() + 2, Shape(operand->type()));
  }
  Computation* order = b.Subcomputation("radix_order", compared, [&](Builder& inner, Operands p) {
    for (size_t i = 0; i < 2 && IsFloat(keys.type); ++i) {
      Value zero = inner.Like(p[i], 0);
      p[i] = inner.Select(inner.Compare(Direction::kEq, p[i], zero), zero, p[i]);
    }
    return inner.Compare(call.is_descending ? Direction::kGt : Direction::kLt, p[0], p[1],
                         IsFloat(keys.type) ? Ordering::kTotal : Ordering::kOfType);
  });
  arrays = b.Elements(b.Make(Op::kSort, arrays, SortAttrs{{1}, /*is_stable=*/true}, {}, {order}));
  for (Value& sorted : arrays) sorted = b.Reshape(sorted, keys.dims);
  return WithZeros(b, x, arrays);
}

// The result's shape says how many elements to keep, and the other keys how inexact they may be.
SortCall ReadApproximate(const CustomCallAttrs&, BackendConfig& config) {
  config.Ignore({"top_k", "aggregate_to_topk", "log2_reduction", "recall_target", "is_fallback",
                 "reduction_input_size_override", "to_apply_type"});
  return {.dimension = config.Integer("reduction_dim", 0)};
}

void CheckApproximate(const Instruction& x) {
  RequireOperandCount(x, 2, INT32_MAX);
  Require(x.called.size() == 1, x, "needs one comparator");
  for (const Shape* shape : {&ArrayOperand(x, 0), &MainResult(x)})
    RequireDimsOf(x, "reduction_dim", {ConfigOf<SortCall>(x).dimension}, *shape);
}

// Takes the first of the best that are left, as often as the result has room.
Literal EvaluateApproximate(const Instruction& x, Values operands) {
  const int64_t d = ConfigOf<SortCall>(x).dimension;
  const Values arrays = operands.first(operands.size() / 2);
  const Dims &dims = arrays[0].dims(), &kept = MainResult(x).dims;
  std::vector<Literal> results;
  for (const Literal& array : arrays) results.emplace_back(Shape(array.type(), kept));
  interpreter::ScalarFunction comparator(*x.called[0]);
  const auto is_before = [&](int64_t a, int64_t b) {
    std::vector<Scalar> pairs;
    for (const Literal& array : arrays) pairs.insert(pairs.end(), {array.Get(a), array.Get(b)});
    return comparator(pairs)[0].bits != 0;
  };
  Dims lines = dims;
  lines[d] = 1;
  interpreter::ForEachIndex(lines, [&](Dims index, int64_t) {
    Dims left;
    for (index[d] = 0; index[d] < dims[d]; ++index[d]) left.push_back(Flatten(index, dims));
    for (index[d] = 0; index[d] < kept[d]; ++index[d]) {
      const auto* best = std::min_element(left.begin(), left.end(), is_before);
      for (size_t i = 0; i < arrays.size(); ++i)
        results[i].Set(Flatten(index, kept), arrays[i].Get(*best));
      left.erase(best);
    }
  });
  return WithScratch(x, std::move(results));
}

// The exact answer meets any recall. The second half of the operands are initial values.
Value ExpandApproximate(Builder& b, const Instruction& x) {
  const int64_t d = ConfigOf<SortCall>(x).dimension;
  Operands arrays = b.Elements(b.Make(Op::kSort, Pick(x.operands, Sequence(x.operand_count() / 2)),
                                      SortAttrs{{d}, /*is_stable=*/true}, {}, {x.called[0]}));
  for (Value& sorted : arrays) sorted = b.Slice(sorted, d, 0, MainResult(x).dims[d]);
  return WithZeros(b, x, arrays);
}

}  // namespace

void AddSorts(CallRegistry& registry) {
  for (const char* target : {"TopK", "__gpu$TopK"})
    registry.Add(target, {.read_config = Reading(ReadTopK),
                          .check = CheckTopK,
                          .evaluate = EvaluateTopK,
                          .expand = expanders::TopKBySorting});
  for (const char* target :
       {"xla.gpu.ext.cub_sort_pairs", "xla.gpu.ext.cub_sort_keys", "__cub$DeviceRadixSort"})
    registry.Add(target, SeeingMemory({.read_config = Reading(ReadRadixSort),
                                       .check = CheckRadixSort,
                                       .evaluate = EvaluateRadixSort,
                                       .expand = ExpandRadixSort}));
  for (const char* target : {"ApproxTopK", "PartialReduce"})
    registry.Add(target, MeaningItsExpansion({.read_config = Reading(ReadApproximate),
                                              .check = CheckApproximate,
                                              .evaluate = EvaluateApproximate,
                                              .expand = ExpandApproximate}));
}

}  // namespace hlorun::calls
