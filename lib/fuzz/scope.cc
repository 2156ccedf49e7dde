#include "fuzz/scope.h"

#include <fmt/ranges.h>

#include "formats/hlo_text/parser.h"

namespace hlorun::fuzz {

void Scope::Grow(int64_t steps) {
  for (int64_t step = 0; step < steps; ++step) {
    const bool nests = depth < 2 && dice.OneIn(9);
    const auto makers = communicates && dice.OneIn(3) ? CollectiveMakers()
                        : nests ? ControlMakers()
                                : dice.Of({ElementwiseMakers(), ElementwiseMakers(),
                                           MovementMakers(), MovementMakers(), ReductionMakers()});
    if (Value x = dice.Of(makers)(*this)) Keep(x);
  }
}

void Scope::Keep(Value x) {
  if (x->shape.is_tuple()) {
    for (Value element : b.Elements(x)) Keep(element);
  } else if (x->shape.size() <= 4 * most_elements) {
    arrays_.push_back(x);
  }
}

Value Scope::Any() {
  if (arrays_.empty() || dice.OneIn(12)) {
    const Type type = dice.AnyType();
    Keep(Fresh(Shape(type, dice.Sizes(dice.Of({0, 1, 1, 2, 2, 2, 3, 3, 4}), most_elements))));
  }
  return dice.OneIn(3) ? dice.Of(arrays_) : arrays_.back();
}

Value Scope::Any(bool (*takes)(Type), int64_t least_rank) {
  Value x = Any();
  Type type = x->type();
  while (!takes(type)) type = dice.AnyType();
  return x->rank() >= least_rank
             ? Convert(x, type)
             : Shaped(type, dice.Sizes(least_rank + dice.Below(2), most_elements));
}

Value Scope::Shaped(const Shape& shape) {
  Operands fitting;
  std::ranges::copy_if(arrays_, std::back_inserter(fitting),
                       [&](Value x) { return x->dims() == shape.dims; });
  if (!fitting.empty() && !dice.OneIn(4)) return Convert(dice.Of(fitting), shape.type);
  if (arrays_.empty() || dice.OneIn(2)) return Fresh(shape);
  Value source = dice.Of(arrays_);
  if (source->shape.size() == 0 || shape.size() == 0) return Fresh(shape);
  return Convert(Resized(source, shape.dims), shape.type);
}

Value Scope::Fresh(const Shape& shape) {
  const Shape plain(shape.type, shape.dims);
  if (dice.OneIn(10)) return b.Broadcast(b.Constant(dice.Values(Shape(shape.type))), shape.dims);
  if (arguments_ == nullptr || dice.OneIn(6)) return b.Constant(dice.Values(plain));
  arguments_->push_back(dice.Values(plain));
  return b.Parameter(std::ssize(*arguments_) - 1, plain);
}

Value Scope::Resized(Value x, const Dims& dims) {
  const int64_t have = x->shape.size(), want = Product(dims), copies = CeilDiv(want, have);
  Value flat = b.Reshape(b.Broadcast(b.Reshape(x, {have}), {copies, have}, {1}), {copies * have});
  const int64_t start = dice.Between(0, copies * have - want);
  return b.Reshape(b.Slice(flat, 0, start, start + want), dims);
}

Value Scope::WithoutNan(Value x) {
  const bool is_given = x->operands.empty() && depth == 0 && !dice.is_portable();
  return !IsInexact(x->type()) || is_given
             ? x
             : b.Select(b.Compare(Direction::kEq, x, x), x, b.Like(x, 1));
}

Value Scope::Summable(Value x) {
  if (IsComplex(x->type()))
    return b.Binary(Op::kComplex, Summable(b.Unary(Op::kReal, x)), Summable(b.Unary(Op::kImag, x)));
  if (!IsFloat(x->type())) return x;
  Value whole = b.Convert(x, Type::kS32);
  const double lowest = FormatOf(x->type()).has_sign() ? -4 : 1;
  return b.Convert(b.Make(Op::kClamp, {b.Like(whole, lowest), whole, b.Like(whole, 4)}), x->type());
}

Value Scope::Parsed(std::string_view instruction, const Operands& operands) {
  std::string text = "ENTRY parsed {\n";
  for (size_t i = 0; i < operands.size(); ++i)
    text += fmt::format("p{0} = {1}[{2}] parameter({0})\n", i, Name(operands[i]->type()),
                        fmt::join(operands[i]->dims(), ","));
  const std::unique_ptr<Module> parsed = ParseModule({"maker", text.append(instruction) + "\n}"});
  Value x = b.Clone(*parsed->entry->root, operands);
  for (auto& [name, value] : x->annotations) {
    name = b.module().Keep(std::string(name));
    value = b.module().Keep(std::string(value));
  }
  return x;
}

// A format with no NaN keeps a NaN's sign.
Value Scope::Convert(Value x, Type type) {
  if (x->type() == type) return x;
  if (IsComplex(x->type()) && !IsComplex(type) && dice.is_portable()) x = b.Unary(Op::kReal, x);
  const bool shows_nan =
      IsFloat(type) && FormatOf(type).specials == FloatFormat::Specials::kFiniteOnly;
  return b.Convert(shows_nan ? WithoutNan(x) : x, type);
}

}  // namespace hlorun::fuzz
