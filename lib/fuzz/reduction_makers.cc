#include "fuzz/scope.h"
#include "ir/patterns.h"

namespace hlorun::fuzz {
namespace {

bool IsNumber(Type type) { return type != Type::kPred; }

// XLA may apply an initial value any number of times, so it gets an identity.
Operands TermsAndInitial(Scope& s, Value x, const Computation& combiner) {
  const std::optional<Op> op = CombinerOp(combiner);
  Value initial = s.dice.is_portable()
                      ? s.b.Splat(Shape(x->type()), IdentityOf(op.value(), x->type()).value())
                      : s.Shaped(x->type());
  return op == Op::kAdd ? Operands{s.Summable(x), s.Summable(initial)} : Operands{x, initial};
}

Window ChooseWindow(Dice& dice, const Dims& sizes, bool dilates) {
  Window window(sizes.size());
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (d >= 3 || dice.OneIn(4)) continue;
    const int64_t least = dilates ? -std::min<int64_t>(sizes[d] / 2, 1) : 0;
    window[d] = {dice.Between(1, 4),
                 dice.Of({1, 1, 2, 3}),
                 dice.Between(least, 3),
                 dice.Between(least, 3),
                 dilates ? dice.Of({1, 1, 1, 2, 3}) : 1,
                 dilates ? dice.Of({1, 1, 1, 2}) : 1};
  }
  return window;
}

Value Reduce(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  Computation* combiner = MakeCombiner(s, x->type(), true);
  const Operands operands = TermsAndInitial(s, x, *combiner);
  return s.b.Reduce(operands[0], operands[1], s.dice.Subset(x->rank()), combiner);
}

// As in a softmax, which makes a row kernel.
Value ReduceAndSpread(Scope& s) {
  Value x = s.Any(IsOrdered, 2);
  const Dims kept = Sequence(s.dice.Between(1, x->rank() - 1));
  Computation* combiner = MakeCombiner(s, x->type(), true);
  const Operands operands = TermsAndInitial(s, x, *combiner);
  Value totals = s.b.Reduce(operands[0], operands[1], OtherDims(x->rank(), kept), combiner);
  if (s.dice.OneIn(3)) s.Keep(totals);
  return s.b.Binary(Op::kMaximum, operands[0], s.b.Broadcast(totals, x->dims(), kept));
}

Value ArgMax(Scope& s) {
  Value x = s.WithoutNan(s.Any(IsOrdered, 1));
  const Shape value(x->type()), index(s.dice.Of({Type::kS32, Type::kS64}));
  const int64_t d = s.dice.Below(x->rank());
  Computation* larger =
      s.b.Subcomputation("larger", {value, index, value, index}, [](Builder& b, const Operands& p) {
        Value ties_first = b.Binary(Op::kAnd, b.Compare(Direction::kEq, p[0], p[2]),
                                    b.Compare(Direction::kLt, p[1], p[3]));
        Value keeps = b.Binary(Op::kOr, b.Compare(Direction::kGt, p[0], p[2]), ties_first);
        return b.Tuple({b.Select(keeps, p[0], p[2]), b.Select(keeps, p[1], p[3])});
      });
  return s.b.Make(
      Op::kReduce,
      {x, s.b.Iota(Shape(index.type, x->dims()), d), s.b.Zeros(value), s.b.Splat(index, -1.0)},
      DimsAttrs{{d}}, {}, {larger});
}

Value ReduceWindow(Scope& s) {
  Value x = s.Any(IsAnyType, 1);
  Window window = ChooseWindow(s.dice, x->dims(), true);
  if (const int64_t d = s.dice.Below(x->rank()), size = x->dims()[d];
      s.dice.OneIn(3) && size > 0 && size < 300) {
    window.assign(x->rank(), {});
    window[d].size = size;
    (s.dice.OneIn(2) ? window[d].pad_low : window[d].pad_high) = size - 1;
  }
  Computation* combiner = MakeCombiner(s, x->type(), true);
  return s.b.Make(Op::kReduceWindow, TermsAndInitial(s, x, *combiner), WindowAttrs{window}, {},
                  {combiner});
}

Value SelectAndScatter(Scope& s) {
  Value x = s.Any([](Type type) { return IsOrdered(type) && IsNumber(type); }, 1);
  const Window window = ChooseWindow(s.dice, x->dims(), false);
  Dims windows;
  for (const WindowDim& dim : window) windows.push_back(dim.OutputSize(x->dims()[windows.size()]));
  const Shape scalar(x->type());
  Computation* keeps = s.b.Subcomputation(
      "keeps", {scalar, scalar},
      [](Builder& b, const Operands& p) { return b.Compare(Direction::kGe, p[0], p[1]); });
  return s.b.Make(Op::kSelectAndScatter,
                  {x, s.Summable(s.Shaped(x->type(), windows)), s.b.Zeros(scalar)},
                  WindowAttrs{window}, {}, {keeps, s.b.Combiner(Op::kAdd, x->type())});
}

Value Sort(Scope& s) {
  Operands operands = {s.WithoutNan(s.Any(IsOrdered, 1))};
  if (s.dice.OneIn(2)) operands.push_back(s.Shaped(s.dice.AnyType(), operands[0]->dims()));
  std::vector<Shape> parameters;
  for (const Instruction* operand : operands)
    parameters.insert(parameters.end(), 2, Shape(operand->type()));
  Computation* order = s.b.Subcomputation("order", parameters, [&](Builder& b, const Operands& p) {
    const Ordering ordering =
        IsFloat(p[0]->type()) && !s.dice.OneIn(3) ? Ordering::kTotal : Ordering::kOfType;
    return b.Compare(s.dice.Of({Direction::kLt, Direction::kGt}), p[0], p[1], ordering);
  });
  return s.b.Make(Op::kSort, operands, SortAttrs{{s.dice.Below(operands[0]->rank())}, true}, {},
                  {order});
}

Value TopK(Scope& s) {
  Value x = s.WithoutNan(s.Any([](Type type) { return IsOrdered(type) && IsNumber(type); }, 1));
  if (x->dims().back() == 0) return nullptr;
  return s.b.Make(Op::kTopK, {x},
                  TopKAttrs{s.dice.Size(std::min<int64_t>(x->dims().back(), 100)),
                            s.dice.is_portable() || s.dice.OneIn(2)});
}

// The result of a sum of products may be wider than its operands.
Type ProductType(Dice& dice, Type type) {
  if (IsComplex(type) || !dice.OneIn(4)) return type;
  return IsFloat(type) ? (type == Type::kF64 ? type : Type::kF32)
                       : IntegerType(std::max(32, BitWidth(type)), IsSigned(type));
}

// An array with these sizes in a random order, and where each of them went.
std::pair<Value, Dims> Shuffled(Scope& s, Type type, const Dims& sizes) {
  const Dims places = s.dice.Permutation(std::ssize(sizes));
  return {s.Summable(s.Shaped(type, Pick(sizes, InversePermutation(places)))), places};
}

Value Dot(Scope& s) {
  Value lhs = s.Summable(s.Any(IsNumber, s.dice.Between(1, 2)));
  DotAttrs attrs;
  for (const int64_t d : s.dice.Permutation(lhs->rank())) {
    if (attrs.lhs_contracting.empty() != s.dice.OneIn(5)) {
      attrs.lhs_contracting.push_back(d);
    } else if (s.dice.OneIn(4)) {
      attrs.lhs_batch.push_back(d);
    }
  }
  const Dims shared = Pick(lhs->dims(), Join(attrs.lhs_batch, attrs.lhs_contracting));
  const int64_t larger = std::max(
      Product(shared),
      lhs->shape.size() / std::max<int64_t>(1, Product(Pick(lhs->dims(), attrs.lhs_contracting))));
  const Dims free = s.dice.Sizes(s.dice.Of({0, 1, 1, 1, 2}),
                                 std::max<int64_t>(1, 4 * s.most_elements / (larger + 1)));
  const auto [rhs, places] = Shuffled(s, lhs->type(), Join(shared, free));
  attrs.rhs_batch = Pick(places, Sequence(std::ssize(attrs.lhs_batch)));
  attrs.rhs_contracting =
      Pick(places, Sequence(std::ssize(attrs.lhs_contracting), std::ssize(attrs.lhs_batch)));
  return s.b.Dot(lhs, rhs, attrs, ProductType(s.dice, lhs->type()));
}

Value Convolution(Scope& s) {
  const Type type = s.Any(IsNumber)->type();
  ConvolutionAttrs attrs;
  if (s.dice.OneIn(3))
    (s.dice.OneIn(3) ? attrs.batch_groups : attrs.feature_groups) = s.dice.Of({2, 3, 8, 17});
  const int64_t groups = attrs.feature_groups * attrs.batch_groups,
                most = std::max<int64_t>(s.most_elements / 16 / groups, 2);
  const int64_t batch = s.dice.Between(1, 3),
                inputs = std::max<int64_t>(1, s.dice.Size(std::min<int64_t>(most, 100)));
  const int64_t outputs = std::max<int64_t>(1, s.dice.Size(std::min<int64_t>(most, 70)));
  const Dims pixels = s.dice.Sizes(
      s.dice.Of({0, 1, 1, 2, 2, 2, 3}),
      std::max<int64_t>(4, s.most_elements / (batch * groups * std::max(inputs, outputs))));
  attrs.window = ChooseWindow(s.dice, pixels, true);
  for (WindowDim& dim : attrs.window)
    dim.reversed = !s.dice.is_portable() && s.dice.OneIn(4) ? 1 : 0;
  const auto [input, input_places] = Shuffled(
      s, type, Join(Dims{batch * attrs.batch_groups, inputs * attrs.feature_groups}, pixels));
  const auto [filter, filter_places] =
      Shuffled(s, type, Join(Dims{outputs * groups, inputs}, WindowSizes(attrs.window)));
  attrs.labels = {input_places, filter_places, s.dice.Permutation(input->rank())};
  return s.b.Make(Op::kConvolution, {input, filter}, attrs, Shape(ProductType(s.dice, type)));
}

}  // namespace

std::span<const Maker> LineMakers() {
  static constexpr auto kMakers =
      std::to_array<Maker>({Reduce, ReduceAndSpread, ReduceAndSpread, ArgMax, Sort, TopK});
  return kMakers;
}

std::span<const Maker> ReductionMakers() {
  static constexpr auto kMakers =
      std::to_array<Maker>({Reduce, Reduce, ReduceAndSpread, ReduceAndSpread, ArgMax, ReduceWindow,
                            SelectAndScatter, Sort, TopK, Dot, Dot, Convolution, Convolution});
  return kMakers;
}

}  // namespace hlorun::fuzz
