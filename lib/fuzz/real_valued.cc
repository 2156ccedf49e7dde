#include "fuzz/real_valued.h"

#include "fuzz/dice.h"
#include "ir/rewrite.h"

namespace hlorun::fuzz {
namespace {

using Value = Instruction*;

// Each step takes a matrix to another of the same shape, as the layers of a model do.
class Layers {
 public:
  Layers(Dice& dice, Builder& b, std::vector<Literal>* arguments)
      : dice_(dice), b_(b), arguments_(arguments) {}

  // Around an offset, some of the time, so that sums cancel.
  Value Fresh(const Shape& shape, double radius) {
    Literal array(shape);
    const double offset = dice_.OneIn(6) ? radius * dice_.Of({1, 10, 100}) : 0;
    constexpr int64_t kGrain = int64_t{1} << 52;
    for (int64_t i = 0; i < array.size(); ++i)
      array.Set(
          i, MakeScalar(
                 shape.type,
                 offset + radius * static_cast<double>(dice_.Between(-kGrain, kGrain)) / kGrain));
    if (arguments_ == nullptr) return b_.Constant(array);
    arguments_->push_back(array);
    return b_.Parameter(std::ssize(*arguments_) - 1, shape);
  }

  Value Step(Value x, Value earlier) {
    switch (dice_.Below(arguments_ != nullptr ? 11 : 10)) {
      case 0:
      case 1: return Dense(x);
      case 2:
        return b_.Binary(dice_.Of({Op::kAdd, Op::kSubtract, Op::kMultiply, Op::kMaximum}), x,
                         earlier);
      case 3: return b_.Unary(dice_.Of({Op::kTanh, Op::kLogistic, Op::kSine, Op::kErf}), x);
      case 4: return Centered(x);
      case 5: return Normalized(x);
      case 6: return Softmax(x);
      case 7: return Windowed(x);
      case 8: return b_.Convert(b_.Convert(x, dice_.Of({Type::kBF16, Type::kF32})), x->type());
      case 9: return Stepped(x);
      default: return Loop(x);
    }
  }

  // A result of another shape or type.
  Value Summary(Value x) {
    if (dice_.OneIn(2)) return b_.Sum(x, dice_.Of({Dims{0}, Dims{1}, Dims{0, 1}}));
    return b_.Element(b_.Make(Op::kTopK, {x}, TopKAttrs{1, true}), 1);
  }

 private:
  Value Spread(Value totals, Value like, int64_t along) {
    return b_.Broadcast(totals, like->dims(), {1 - along});
  }
  Value Mean(Value x, int64_t along) {
    Value sums = b_.Sum(x, {along});
    return Spread(b_.Divide(sums, b_.Like(sums, static_cast<double>(x->dims()[along]))), x, along);
  }

  Value Dense(Value x) {
    const int64_t width = x->dims()[1];
    return b_.Dot(
        x, Fresh(Shape(x->type(), {width, width}), std::sqrt(3 / static_cast<double>(width))),
        {{}, {1}, {}, {0}}, x->type());
  }

  Value Centered(Value x) { return b_.Subtract(x, Mean(x, dice_.Below(2))); }

  Value Normalized(Value x) {
    const int64_t along = dice_.Below(2);
    Value centered = b_.Subtract(x, Mean(x, along));
    Value variance = b_.Add(Mean(b_.Multiply(centered, centered), along), b_.Like(x, 1e-3));
    return b_.Multiply(centered, b_.Unary(Op::kRsqrt, variance));
  }

  Value Softmax(Value x) {
    Value most = b_.Reduce(x, b_.Splat(Shape(x->type()), -INFINITY), {1},
                           b_.Combiner(Op::kMaximum, x->type()));
    Value weights = b_.Unary(Op::kExponential, b_.Subtract(x, Spread(most, x, 1)));
    return b_.Divide(weights, Mean(weights, 1));
  }

  // A running total, or a moving one.
  Value Windowed(Value x) {
    const int64_t size = dice_.OneIn(2) ? x->dims()[1] : 3;
    return b_.Make(Op::kReduceWindow, {x, b_.Zeros(Shape(x->type()))},
                   WindowAttrs{{WindowDim(), {.size = size, .pad_low = size - 1}}}, {},
                   {b_.Combiner(Op::kAdd, x->type())});
  }

  // These turn the least error into a jump.
  Value Stepped(Value x) {
    if (dice_.OneIn(2))
      return b_.Unary(dice_.Of({Op::kFloor, Op::kRoundNearestEven}), b_.Multiply(x, b_.Like(x, 8)));
    return b_.Select(b_.Compare(Direction::kGt, x, b_.Like(x, 0.25)), x, b_.Like(x, -1));
  }

  Value Loop(Value x) {
    return b_.CountedLoop(
        dice_.Between(2, 12), {x}, [&](Builder& inner, Value, const Operands& state) {
          return Operands{
              inner.Unary(Op::kTanh, Layers(dice_, inner, nullptr).Step(state[0], state[0]))};
        })[0];
  }

  Dice& dice_;
  Builder& b_;
  std::vector<Literal>* arguments_;  // null inside a loop
};

}  // namespace

Sample GenerateRealValued(uint64_t seed) {
  Dice dice(seed, true);
  Sample sample{std::make_unique<Module>()};
  sample.module->name = fmt::format("real_seed_{}", seed);
  Computation& entry = *(sample.module->entry = sample.module->AddComputation("main"));
  Instruction origin(Op::kTuple, {}, {}, NoAttrs());
  origin.name = "v";
  Builder b(entry, origin);
  Layers layers(dice, b, &sample.arguments);
  const Shape shape(dice.Of({Type::kF32, Type::kF32, Type::kF32, Type::kBF16, Type::kBF16,
                             Type::kF16, Type::kF64}),
                    {dice.Between(1, dice.Of({4, 70})), dice.Between(2, dice.Of({12, 160}))});
  Operands values = {layers.Fresh(shape, dice.Of({0.01, 1.0, 1.0, 8.0}))};
  for (int64_t steps = dice.Between(1, 8); steps > 0; --steps)
    values.push_back(layers.Step(values.back(), dice.Of(values)));
  entry.root =
      b.Tuple({values.back(), layers.Summary(values.back()), layers.Summary(dice.Of(values))});
  for (Computation* computation : sample.module->Computations())
    RemoveDeadInstructions(*computation);
  return sample;
}

}  // namespace hlorun::fuzz
