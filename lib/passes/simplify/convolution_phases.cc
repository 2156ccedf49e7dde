// A convolution of an input that is dilated by n, as in a transposed convolution or the gradient of
// a strided one, mostly multiplies holes. Each output meets elements under only every n-th tap,
// from one that is its *phase*. So the phases become more output features of a plain convolution,
// and are then interleaved.
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

using Value = Builder::Value;

Dims Inserted(Dims dims, int64_t position, int64_t size) {
  dims.insert(dims.begin() + position, size);
  return dims;
}

// `from` is moved to come just before what is now at `to`.
Value MoveDimension(Builder& b, Value x, int64_t from, int64_t to) {
  return b.Transpose(x, Inserted(OtherDims(x->rank(), {from}), to > from ? to - 1 : to, from));
}

// By phase and output feature: whether a hole meets a weight that makes NaN of it.
Value PoisonedPhases(Builder& b, Value filter, int64_t d, int64_t phases) {
  const int64_t last = filter->rank() - 1;
  const Shape places(Type::kS32, Inserted(filter->dims(), last, phases));
  Value tap = b.Iota(places, d);
  Value meets_hole = b.Compare(
      Direction::kNe, b.Binary(Op::kRemainder, tap, b.Like(tap, static_cast<double>(phases))),
      b.Iota(places, last));
  Value is_wild = b.Unary(Op::kNot, b.Unary(Op::kIsFinite, filter));
  return b.Reduce(b.Binary(Op::kAnd, meets_hole,
                           b.Broadcast(is_wild, places.dims, OtherDims(last + 2, {last}))),
                  b.Zeros(Shape(Type::kPred)), Sequence(last), b.Combiner(Op::kOr, Type::kPred));
}

// In between, the filter is [spatial..., input, output] and the result [batch, spatial..., output].
Value SplitAlong(Builder& b, const Instruction& x, int64_t d) {
  ConvolutionAttrs attrs = x.attrs<ConvolutionAttrs>();
  const ConvolutionLabels labels = attrs.labels;
  const WindowDim dim = attrs.window[d];
  const int64_t rank = x.rank(), phases = dim.base_dilation, taps = CeilDiv(dim.size, phases);
  const int64_t size = x.dims()[labels.output[d + 2]], features = x.dims()[labels.output[1]];
  const Dims spatial = Sequence(rank - 2, 2);
  attrs.labels.filter = Join(Dims{rank - 1, rank - 2}, Sequence(rank - 2));
  attrs.labels.output = Join(Dims{0, rank - 1}, Sequence(rank - 2, 1));

  Value filter = b.Transpose(x.operand(1), Pick(labels.filter, Join(spatial, Dims{1, 0})));
  if (dim.reversed != 0) filter = b.Reverse(filter, {d});
  Dims by_phase = Inserted(filter->dims(), d, taps);
  by_phase[d + 1] = phases;
  Value whole =
      b.Pad(filter, b.Zeros(Shape(filter->type())), d, {.high = taps * phases - dim.size});
  whole = MoveDimension(b, b.Reshape(whole, by_phase), d + 1, rank);

  // Output o has the phase p and starts at input m, where o - pad_low = m * phases - p.
  const int64_t spare = ((-dim.pad_low - 1) % phases + phases) % phases;
  const int64_t first = (phases - 1 - dim.pad_low - spare) / phases;
  const int64_t count = CeilDiv(spare + size, phases);
  const int64_t input_size = x.operand(0)->dims()[labels.input[d + 2]];
  const auto convolve = [&](int64_t first_phase, int64_t end_phase, int64_t length) {
    Value part = b.Slice(b.Slice(whole, rank - 1, first_phase, end_phase), d, 0, length);
    Dims merged = Pick(part->dims(), Sequence(rank));
    merged.back() *= features;
    attrs.window[d] = {
        .size = length, .pad_low = -first, .pad_high = first + count + length - 1 - input_size};
    Value y =
        b.Make(Op::kConvolution, {x.operand(0), b.Reshape(part, merged)}, attrs, Shape(x.type()));
    return b.Reshape(
        y, Join(Pick(y->dims(), Sequence(rank - 1)), Dims{end_phase - first_phase, features}));
  };
  // The later phases may be a tap short. A weight of zero for it would make NaN of an infinity.
  const int64_t longer = dim.size - (taps - 1) * phases;
  Operands parts = {convolve(0, longer, taps)};
  if (longer < phases) parts.push_back(convolve(longer, phases, taps - 1));
  Value y = b.Concatenate(parts, rank - 1);
  y = b.Select(b.Broadcast(PoisonedPhases(b, filter, d, phases), y->dims(), {rank - 1, rank}),
               b.Like(y, NAN), y);

  y = MoveDimension(b, b.Reverse(y, {rank - 1}), rank - 1, d + 2);
  const Dims order = Pick(labels.output, Join(Dims{0}, spatial, Dims{1}));
  Dims interleaved = Pick(x.dims(), order);
  interleaved[d + 1] = count * phases;
  return b.Transpose(b.Slice(b.Reshape(y, interleaved), d + 1, spare, spare + size),
                     InversePermutation(order));
}

Value Split(Builder& b, Instruction& x, int64_t fewest_products) {
  if (!x.Is(Op::kConvolution) || !IsFloat(x.type())) return nullptr;
  const auto& [window, labels, feature_groups, batch_groups, precision] =
      x.attrs<ConvolutionAttrs>();
  const Instruction& filter = *x.operand(1);
  if (feature_groups * batch_groups > 1 || x.shape.size() <= 0 || x.operand(0)->shape.size() <= 0 ||
      !IsFloat(filter.type())) {
    return nullptr;
  }
  const int64_t terms = filter.shape.size() / x.dims()[labels.output[1]];
  const auto has_phases = [](const WindowDim& dim) {
    return dim.base_dilation > 1 && dim.base_dilation <= dim.size && dim.stride == 1 &&
           dim.window_dilation == 1;
  };
  const auto dim = std::ranges::find_if(window, has_phases);
  if (dim == window.end() || static_cast<double>(x.shape.size()) * static_cast<double>(terms) <
                                 static_cast<double>(fewest_products)) {
    return nullptr;
  }
  return SplitAlong(b, x, dim - window.begin());
}

}  // namespace

bool SplitConvolutionPhases(Module& module, const PassContext& context) {
  const auto split = [&](Builder& b, Instruction& x) {
    return Split(b, x, context.target.fewest_phased_products);
  };
  bool changed = false;
  while (Rewrite(module, split)) changed = true;
  return changed;
}

}  // namespace hlorun
