#include "passes/legalize/dynamic_sizes.h"

#include "ir/patterns.h"

namespace hlorun {
namespace {

using Value = Instruction*;

Value Int(Builder& b, int64_t value) {
  return b.Splat(Shape(Type::kS32), static_cast<double>(value));
}
Value Positions(Builder& b, const Dims& dims, int64_t d) {
  return b.Iota(Shape(Type::kS32, dims), d);
}

// How many steps of `stride` start within `length`, at most `bound`.
Value StepCount(Builder& b, Value length, int64_t stride, int64_t bound) {
  return b.Make(Op::kClamp, {Int(b, 0), b.Divide(b.Add(length, Int(b, stride - 1)), Int(b, stride)),
                             Int(b, bound)});
}

// The size after `padding`, for a size of at least 1.
Value PaddedSize(Builder& b, Value size, PadDim padding) {
  return b.Add(b.Multiply(size, Int(b, padding.interior + 1)),
               Int(b, padding.low + padding.high - padding.interior));
}

// The elements of `array` at these row-major positions.
Value Take(Builder& b, Value array, Value positions) {
  const GatherAttrs attrs{
      {.collapsed_dims = {0}, .start_index_map = {0}, .index_vector_dim = positions->rank()}, {1}};
  return b.Make(Op::kGather, {b.Reshape(array, {array->shape.size()}), positions}, attrs);
}

class Rule {
 public:
  Rule(Builder& b, const Instruction& x, std::span<const PaddedValue> operands)
      : b_(b), x_(x), operands_(operands), sizes_(x.shape.Leaves()[0]->rank()) {
    for (const PaddedValue& operand : operands) values_.push_back(operand.value);
  }

  PaddedValue Apply() && {
    Value value = Dispatch();
    if (value == nullptr) value = b_.Clone(x_, values_, WithoutBounds(x_.shape));
    return {value, std::vector(x_.shape.LeafCount(), sizes_)};
  }

 private:
  // Returns the result, or null for the op itself on `values_`.
  Value Dispatch() {
    if (x_.Has(kElementwise) || x_.Is(Op::kMap) || x_.Is(Op::kSort)) InheritSizes();
    switch (x_.op) {
      case Op::kGetDimensionSize: return operands_[0].SizeOf(b_, x_.dimensions()[0]);
      case Op::kSetDimensionSize:
        sizes_ = In(0);
        sizes_[x_.dimensions()[0]] = StepCount(b_, values_[1], 1, x_.dims()[x_.dimensions()[0]]);
        return values_[0];
      case Op::kBroadcast: Place(sizes_, x_.dimensions(), In(0)); break;
      case Op::kTranspose: sizes_ = Pick(In(0), x_.dimensions()); break;
      case Op::kReshape:
      case Op::kDynamicReshape: return Reshape();
      case Op::kReverse: return Reverse();
      case Op::kConcatenate: return Concatenate();
      case Op::kSort: return Sort();
      case Op::kSlice: Slice(); break;
      case Op::kPad: Pad(); break;
      case Op::kDynamicSlice: KeepWhole(Sequence(x_.rank()), Sequence(x_.rank())); break;
      case Op::kDynamicUpdateSlice:
        for (int64_t d = 0; d < x_.rank(); ++d)
          Require(In(1)[d] == nullptr || values_[1]->dims()[d] == x_.dims()[d]);
        sizes_ = In(0);
        break;
      case Op::kTopK:
        Require(In(0).back() == nullptr);
        sizes_ = In(0);
        break;
      case Op::kGather: Gather(); break;
      case Op::kScatter: Scatter(); break;
      case Op::kReduce:
        MaskTerms(x_.dimensions());
        sizes_ = Pick(In(0), OtherDims(values_[0]->rank(), x_.dimensions()));
        break;
      case Op::kReduceWindow:
        MaskTerms(Sequence(values_[0]->rank()));
        WindowCounts(x_.attrs<WindowAttrs>().window, Sequence(values_[0]->rank()),
                     Sequence(values_[0]->rank()));
        break;
      case Op::kDot: Dot(); break;
      case Op::kConvolution: Convolution(); break;
      default: Require(x_.Has(kElementwise) || x_.Is(Op::kMap));
    }
    return nullptr;
  }

  void Require(bool holds) const {
    if (!holds)
      Unsupported(x_.location, "this {} along a dynamic dimension is not supported", Name(x_.op));
  }

  const Operands& In(int64_t operand) const { return operands_[operand].sizes[0]; }

  void InheritSizes() {
    for (int64_t i = 0; i < x_.operand_count(); ++i) {
      for (size_t d = 0; d < std::min(sizes_.size(), In(i).size()); ++d)
        sizes_[d] = sizes_[d] != nullptr ? sizes_[d] : In(i)[d];
    }
  }

  // A slice that takes all of a dimension has its size.
  void KeepWhole(const Dims& of_operand, const Dims& of_result) {
    for (size_t i = 0; i < of_operand.size(); ++i) {
      if (values_[0]->dims()[of_operand[i]] == x_.dims()[of_result[i]])
        sizes_[of_result[i]] = In(0)[of_operand[i]];
    }
  }

  void MaskBeyond(int64_t operand, int64_t d, Value size, Value fill) {
    if (size == nullptr) return;
    Value& array = values_[operand];
    array = b_.Select(b_.Compare(Direction::kLt, Positions(b_, array->dims(), d), size), array,
                      b_.Broadcast(fill, array->dims()));
  }

  // Puts `fill` in an operand's padding along `dimensions`.
  void Mask(int64_t operand, const Dims& dimensions, Value fill) {
    for (const int64_t d : dimensions) MaskBeyond(operand, d, In(operand)[d], fill);
  }

  Value Zero(int64_t operand) { return b_.Zeros(Shape(values_[operand]->type())); }

  void MaskTerms(const Dims& dimensions) {
    const int64_t count = x_.operand_count() / 2;
    const std::optional<Op> op = CombinerOp(*x_.called[0]);
    const Type type = values_[0]->type();
    const std::optional<Scalar> identity = op == Op::kMultiply ? MakeScalar(type, 1)
                                           : op                ? IdentityOf(*op, type)
                                                               : std::nullopt;
    for (int64_t i = 0; i < count; ++i)
      Mask(i, dimensions, identity ? b_.Splat(Shape(type), *identity) : values_[count + i]);
  }

  void WindowCounts(const Window& window, const Dims& of_operand, const Dims& of_result) {
    for (size_t i = 0; i < window.size(); ++i) {
      if (In(0)[of_operand[i]] == nullptr) continue;
      const WindowDim& dim = window[i];
      Value starts =
          PaddedSize(b_, In(0)[of_operand[i]],
                     {dim.pad_low, dim.pad_high - dim.dilated_size() + 1, dim.base_dilation - 1});
      sizes_[of_result[i]] =
          StepCount(b_, starts, dim.stride, x_.shape.Leaves()[0]->dims[of_result[i]]);
    }
  }

  void Slice() {
    for (int64_t d = 0; d < x_.rank(); ++d) {
      const SliceDim& range = x_.attrs<SliceAttrs>().slice[d];
      if (In(0)[d] == nullptr || (!x_.shape.IsBounded(d) && x_.dims()[d] == 1)) continue;
      sizes_[d] =
          StepCount(b_, b_.Subtract(In(0)[d], Int(b_, range.start)), range.stride, x_.dims()[d]);
    }
  }

  void Pad() {
    Mask(0, Sequence(x_.rank()), values_[1]);
    for (int64_t d = 0; d < x_.rank(); ++d) {
      if (In(0)[d] != nullptr)
        sizes_[d] = StepCount(b_, PaddedSize(b_, In(0)[d], x_.attrs<PadAttrs>().padding[d]), 1,
                              x_.dims()[d]);
    }
  }

  Value Concatenate() {
    const int64_t d = x_.dimensions()[0];
    InheritSizes();
    if (sizes_[d] == nullptr) return nullptr;
    Value joined = b_.Zeros(WithoutBounds(x_.shape));
    sizes_[d] = Int(b_, 0);
    for (const PaddedValue& piece : operands_) {
      joined = b_.DynamicUpdateSlice(joined, piece.value, d, sizes_[d]);
      sizes_[d] = b_.Add(sizes_[d], piece.SizeOf(b_, d));
    }
    return joined;
  }

  Value Reverse() {
    sizes_ = In(0);
    Value reversed = b_.Reverse(values_[0], x_.dimensions());
    for (const int64_t d : x_.dimensions()) {
      if (sizes_[d] == nullptr) continue;
      const int64_t bound = x_.dims()[d];
      reversed = b_.DynamicSlice(b_.Pad(reversed, Zero(0), d, {.high = bound}), d,
                                 b_.Subtract(Int(b_, bound), sizes_[d]), bound);
    }
    return reversed;
  }

  void InferReshapedSizes() {
    int64_t explained = 0;
    for (const ReshapeGroup& group : ReshapeGroups(values_[0]->dims(), x_.dims())) {
      const int64_t dynamic =
          std::ranges::count_if(group.from, [&](int64_t d) { return In(0)[d] != nullptr; });
      if (dynamic == 0) continue;
      explained += dynamic;
      const auto* declared =
          std::ranges::find_if(group.to, [&](int64_t d) { return x_.shape.IsBounded(d); });
      const int64_t d = declared != group.to.end() ? *declared : group.to[0];
      Value count = Int(b_, 1);
      for (const int64_t from : group.from)
        count = b_.Multiply(count, operands_[0].SizeOf(b_, from));
      sizes_[d] = b_.Divide(count, Int(b_, Product(Pick(x_.dims(), group.to)) / x_.dims()[d]));
    }
    Require(explained == std::ssize(In(0)) - std::ranges::count(In(0), nullptr));
  }

  // An element keeps its row-major position among those that are not padding.
  Value Reshape() {
    const Dims &from = values_[0]->dims(), &to = x_.dims();
    if (Product(from) == 0 || Product(to) == 0) return b_.Zeros(WithoutBounds(x_.shape));
    if (x_.Is(Op::kReshape)) InferReshapedSizes();
    for (int64_t d = 0; d + 1 < x_.operand_count(); ++d)
      sizes_[d] = StepCount(b_, values_[d + 1], 1, to[d]);
    Value rank = b_.Zeros(Shape(Type::kS32, to)), position = rank;
    for (int64_t d = 0; d < x_.rank(); ++d) {
      rank = b_.Add(b_.Multiply(rank, sizes_[d] != nullptr ? sizes_[d] : Int(b_, to[d])),
                    Positions(b_, to, d));
    }
    for (int64_t d = std::ssize(from) - 1; d >= 0; --d) {
      Value size = operands_[0].SizeOf(b_, d);
      position = b_.Add(position, b_.Multiply(b_.Binary(Op::kRemainder, rank, size),
                                              Int(b_, RowMajorStrides(from)[d])));
      rank = b_.Divide(rank, size);
    }
    return Take(b_, values_[0], position);
  }

  // One more operand says what is padding, and that goes last.
  Value Sort() {
    const SortAttrs& attrs = x_.attrs<SortAttrs>();
    const int64_t d = attrs.dimensions[0], count = x_.operand_count();
    if (sizes_[d] == nullptr) return nullptr;
    values_.push_back(b_.Compare(Direction::kLt, Positions(b_, values_[0]->dims(), d), sizes_[d]));
    std::vector<Shape> parameters;
    for (const Instruction* operand : values_)
      parameters.insert(parameters.end(), 2, Shape(operand->type()));
    Computation* comparator =
        b_.Subcomputation("padding_last", parameters, [&](Builder& b, const Operands& p) {
          return b.Binary(
              Op::kAnd, p[2 * count],
              b.Binary(Op::kOr, b.Unary(Op::kNot, p.back()), b.Inline(*x_.called[0], p)));
        });
    return b_.TupleUnlessSingle(
        Pick(b_.Elements(b_.Make(Op::kSort, values_, attrs, {}, {comparator})), Sequence(count)));
  }

  void Gather() {
    const IndexedDims& dims = x_.attrs<GatherAttrs>().dims;
    KeepWhole(dims.OperandWindowDims(values_[0]->rank()), dims.window_dims);
    Place(sizes_, OtherDims(x_.rank(), dims.window_dims),
          Pick(In(1), dims.IndicesBatchDims(values_[1]->rank())));
  }

  // An index of -1 is out of range, so its update is skipped.
  void Scatter() {
    const int64_t indices = x_.operand_count() / 2;
    values_[indices] = b_.Convert(values_[indices], Type::kS64);
    Mask(indices, Sequence(values_[indices]->rank()), b_.Splat(Shape(Type::kS64), -1.0));
    sizes_ = In(0);
  }

  void Dot() {
    const DotAttrs& attrs = x_.attrs<DotAttrs>();
    // Both sides are masked even if only one is dynamic, lest a zero meet an infinity.
    for (size_t i = 0; i < attrs.lhs_contracting.size(); ++i) {
      const Dims dims = {attrs.lhs_contracting[i], attrs.rhs_contracting[i]};
      Value size = In(0)[dims[0]] != nullptr ? In(0)[dims[0]] : In(1)[dims[1]];
      for (int64_t side = 0; side < 2; ++side) MaskBeyond(side, dims[side], size, Zero(side));
    }
    sizes_ = Join(Pick(In(0), Join(attrs.lhs_batch, attrs.LhsFree(values_[0]->rank()))),
                  Pick(In(1), attrs.RhsFree(values_[1]->rank())));
    for (size_t i = 0; i < attrs.rhs_batch.size(); ++i)
      sizes_[i] = sizes_[i] != nullptr ? sizes_[i] : In(1)[attrs.rhs_batch[i]];
  }

  void Convolution() {
    const auto& [window, labels, feature_groups, batch_groups, precision] =
        x_.attrs<ConvolutionAttrs>();
    const Dims spatial = Sequence(std::ssize(window), 2);
    Require(batch_groups == 1 && (feature_groups == 1 || In(0)[labels.input[1]] == nullptr));
    for (const int64_t d : spatial) Require(In(1)[labels.filter[d]] == nullptr);
    Mask(0, Pick(labels.input, Join(Dims{1}, spatial)), Zero(0));
    Mask(1, {labels.filter[1]}, Zero(1));
    sizes_[labels.output[0]] = In(0)[labels.input[0]];
    sizes_[labels.output[1]] = In(1)[labels.filter[0]];
    WindowCounts(window, Pick(labels.input, spatial), Pick(labels.output, spatial));
  }

  Builder& b_;
  const Instruction& x_;
  std::span<const PaddedValue> operands_;
  Operands values_;
  Operands sizes_;  // of each leaf of the result
};

}  // namespace

PaddedValue PaddedValue::Static(Instruction* value) {
  PaddedValue padded{value};
  for (const Shape* leaf : value->shape.Leaves()) padded.sizes.emplace_back(leaf->rank());
  return padded;
}

bool PaddedValue::is_dynamic() const {
  return std::ranges::any_of(sizes | std::views::join,
                             [](const Instruction* size) { return size != nullptr; });
}

Instruction* PaddedValue::SizeOf(Builder& b, int64_t d) const {
  return sizes[0][d] != nullptr ? sizes[0][d] : Int(b, value->dims()[d]);
}

Shape WithoutBounds(Shape shape) {
  shape.bounded_dims = 0;
  for (Shape& element : shape.elements) element = WithoutBounds(std::move(element));
  return shape;
}

PaddedValue ApplyToPadded(Builder& b, const Instruction& x, std::span<const PaddedValue> operands) {
  return Rule(b, x, operands).Apply();
}

}  // namespace hlorun
