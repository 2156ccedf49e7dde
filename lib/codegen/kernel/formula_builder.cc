// From a fused computation to formulas: one function for each kind of hero.
#include "codegen/kernel/evaluator.h"
#include "codegen/kernel/formula.h"
#include "codegen/kernel/index.h"
#include "ir/patterns.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun::codegen {
namespace {

Exprs Flattened(const Elements& elements) {
  Exprs parts;
  for (const Element& element : elements) parts = Join(std::move(parts), ValueParts(element));
  return parts;
}

// The one dimension along which a window makes running totals, from the front or from the back.
std::optional<int64_t> CumulativeDimension(const Window& window, const Dims& sizes) {
  const std::optional<int64_t> lone = LoneDimension(window);
  if (!lone) return std::nullopt;
  const int64_t d = *lone, size = sizes[d];
  const bool runs = window[d] == WindowDim{.size = size, .pad_low = size - 1} ||
                    window[d] == WindowDim{.size = size, .pad_high = size - 1};
  return runs ? std::optional(d) : std::nullopt;
}

class FormulaBuilder {
 public:
  FormulaBuilder(Pool& pool, KernelKind kind, const Placement& placement)
      : pool_(pool),
        placement_(placement),
        evaluator_(pool,
                   [&](const Instruction& parameter, const Exprs& index) {
                     return placement.parameters[parameter.parameter_number()].Load(
                         Flatten(pool, index, parameter.dims()));
                   }),
        formula_{.pool = &pool, .kind = kind} {}

  Formula Piece(const Instruction& concatenation, int64_t piece, int64_t offset) && {
    Exprs index = AddAxes(concatenation.operand(piece)->dims());
    const Element value = evaluator_.At(*concatenation.operand(piece), index);
    const int64_t d = concatenation.dimensions()[0];
    index[d] = index[d] + offset;
    AddWrite(0, concatenation.dims(), index, value);
    return std::move(formula_);
  }

  Formula Whole(const KernelShape& shape) && {
    const Instruction& leader = shape.hero != nullptr ? *shape.hero : *shape.results[0];
    if (formula_.kind == KernelKind::kScatter || formula_.kind == KernelKind::kSliceUpdate) {
      if (formula_.kind == KernelKind::kScatter) {
        Scatter(leader);
      } else {
        DynamicUpdateSlice(leader);
      }
      return std::move(formula_);
    }
    const Dims& dims = leader.shape.Leaves()[0]->dims;
    Exprs index = placement_.block_count == 1 ? AddAxes(dims) : AddAxisOfBlock(dims);
    const Elements totals = shape.hero != nullptr ? Reduce(leader, index) : Elements();
    if (leader.shape.is_tuple()) {
      for (int64_t i = 0; i < std::ssize(totals); ++i) AddWrite(i, dims, index, totals[i]);
      return std::move(formula_);
    }
    if (shape.hero != nullptr) evaluator_.Define(leader, totals[0]);
    for (int64_t i = 0; const Instruction* result : shape.results) {
      AddWrite(i++, dims, index,
               evaluator_.At(*result, ReshapeIndex(pool_, index, dims, result->dims())));
    }
    return std::move(formula_);
  }

 private:
  Exprs AddAxes(const Dims& extents, Role role = Role::kParallel) {
    Exprs variables;
    for (const int64_t extent : extents)
      variables.push_back(formula_.axes.emplace_back(Axis::Make(pool_, extent, role)).variable);
    return variables;
  }

  // SimplifyAxes will split it back into the dimensions.
  Exprs AddAxisOfBlock(const Dims& dims) {
    const int64_t size = Product(dims) / placement_.block_count;
    return Unflatten(placement_.block * size + AddAxes({size})[0], dims);
  }

  void AddWrite(int64_t result, const Dims& dims, const Exprs& index, const Element& value) {
    for (const Storage& place : placement_.results[result]) {
      formula_.writes =
          Join(std::move(formula_.writes), place.WritesOf(Flatten(pool_, index, dims), value));
    }
  }

  // Variables for values that are known to be of the types of `like`.
  Elements Placeholders(const Elements& like) {
    Elements placeholders;
    for (const Element& element : like) {
      const auto variable = [&] { return pool_.Variable("value", element.value->rep); };
      const Expr value = variable();
      placeholders.push_back({element.type, value, element.imag ? variable() : Expr(),
                              element.bits ? FromValues(element.type, {value}).bits : Expr()});
    }
    return placeholders;
  }

  // A cumulative reduction changes `index`, to say where each running total goes.
  Elements Reduce(const Instruction& hero, Exprs& index) {
    if (hero.Is(Op::kDot)) return {Dot(hero, index)};
    if (hero.Is(Op::kConvolution)) return {Convolution(hero, index)};
    const Instruction& array = *hero.operand(0);
    Exprs source(array.rank());
    const bool is_running = hero.Is(Op::kReduceWindow) && MakeCumulative(hero, index);
    if (hero.Is(Op::kReduce)) {
      const Dims kept = OtherDims(array.rank(), hero.dimensions()),
                 reduced = OtherDims(array.rank(), kept);
      Place(source, kept, index);
      Place(source, reduced, AddAxes(Pick(array.dims(), reduced), Role::kReduced));
    } else if (is_running) {
      source = index;
    } else {
      source =
          WindowSource(hero.attrs<WindowAttrs>().window, array.dims(), index, formula_.condition);
    }
    const Elements totals = Fold(hero, source);
    formula_.reduction->is_running = is_running;
    return totals;
  }

  bool MakeCumulative(const Instruction& hero, Exprs& index) {
    const Window& window = hero.attrs<WindowAttrs>().window;
    const std::optional<int64_t> d = CumulativeDimension(window, hero.operand(0)->dims());
    if (!d) return false;
    if (window[*d].pad_high > 0) {
      const std::optional<Op> op = CombinerOp(*hero.called[0]);
      if (!op || !IdentityOf(*op, hero.type())) return false;
      index[*d] = -index[*d] + window[*d].pad_high;
    }
    formula_.axes[*d].role = Role::kReduced;
    return true;
  }

  // Adds an axis for each of the window's dimensions. Returns the element under that tap, and
  // clears `is_element` where the tap is on padding or a hole.
  Exprs WindowSource(const Window& window, const Dims& sizes, const Exprs& output,
                     Expr& is_element) {
    const Exprs taps = AddAxes(WindowSizes(window), Role::kReduced);
    Exprs source;
    for (size_t d = 0; d < window.size(); ++d) {
      const WindowDim& dim = window[d];
      const Expr dilated = output[d] * dim.stride + taps[d] * dim.window_dilation - dim.pad_low;
      is_element = is_element & InRange(dilated, sizes[d] * dim.base_dilation) &
                   Equal(Mod(dilated, dim.base_dilation), 0);
      source.push_back(FloorDiv(dilated, dim.base_dilation));
    }
    return source;
  }

  Elements Fold(const Instruction& hero, const Exprs& source) {
    const Computation& combiner = *hero.called[0];
    const int64_t count = hero.operand_count() / 2;
    const std::optional<Op> op = CombinerOp(combiner);
    Elements terms, initial;
    for (int64_t i = 0; i < count; ++i) {
      const Type type = op == Op::kAdd ? WorkingType(hero.type()) : hero.operand(i)->type();
      terms.push_back(Convert(evaluator_.At(*hero.operand(i), source), type));
      initial.push_back(Convert(evaluator_.At(*hero.operand(count + i), {}), type));
    }
    const Elements totals = SetReduction(terms, initial, op, &combiner);
    return op ? Elements{Convert(totals[0], hero.type())} : totals;
  }

  // Combines by `op` if there is one, or else by `combiner`.
  Elements SetReduction(const Elements& terms, const Elements& initial, std::optional<Op> op,
                        const Computation* combiner) {
    const Elements left = Placeholders(terms), right = Placeholders(terms),
                   totals = Placeholders(terms);
    const std::optional<Scalar> identity = op ? IdentityOf(*op, terms[0].type) : std::nullopt;
    Elements combined = identity ? Elements{Arithmetic(*op, left[0], right[0])}
                                 : Apply(pool_, *combiner, Join(left, right));
    // The larger of two narrow floats needs no rounding.
    if (identity && IsNarrowFloat(terms[0].type))
      combined = {Arithmetic(*op, Convert(left[0], Type::kF32), Convert(right[0], Type::kF32))};
    formula_.reduction = {
        .terms = Flattened(terms),
        .initial = Flattened(initial),
        .left = Flattened(left),
        .right = Flattened(right),
        .combined = Flattened(combined),
        .identity =
            identity ? ValueParts(ConstantElement(pool_, terms[0].type, *identity)) : Exprs(),
        .totals = Flattened(totals)};
    return totals;
  }

  Element SumOfProducts(const Instruction& hero, Element lhs, Element rhs) {
    const Type result = hero.type();
    Type type = IsInteger(result) && BitWidth(result) < 8 ? IntegerType(8, IsSigned(result))
                                                          : WorkingType(result);
    if (IsInexact(result) &&
        (PartType(lhs.type) == Type::kF64 || PartType(rhs.type) == Type::kF64)) {
      type = IsComplex(result) ? Type::kC128 : Type::kF64;
    }
    for (Element* factor : {&lhs, &rhs})
      *factor = Convert(Convert(*factor, FactorType(factor->type, result)), type);
    const Element total = SetReduction({Arithmetic(Op::kMultiply, lhs, rhs)},
                                       {ConstantElement(pool_, type, {})}, Op::kAdd, nullptr)[0];
    if (!IsComplex(type) && type != Type::kPred)
      formula_.reduction->factors = {lhs.value, rhs.value};
    return Convert(total, result);
  }

  Element Dot(const Instruction& dot, const Exprs& index) {
    const DotAttrs& attrs = dot.attrs<DotAttrs>();
    const Instruction &lhs = *dot.operand(0), &rhs = *dot.operand(1);
    const Exprs contracted = AddAxes(Pick(lhs.dims(), attrs.lhs_contracting), Role::kReduced);
    const Dims lhs_free = attrs.LhsFree(lhs.rank()), rhs_free = attrs.RhsFree(rhs.rank());
    const Exprs batch = Pick(index, Sequence(std::ssize(attrs.lhs_batch)));
    Exprs lhs_index(lhs.rank()), rhs_index(rhs.rank());
    Place(lhs_index, Join(attrs.lhs_contracting, attrs.lhs_batch, lhs_free),
          Join(contracted, index));
    Place(rhs_index, Join(attrs.rhs_contracting, attrs.rhs_batch, rhs_free),
          Join(contracted, batch, Exprs(index.end() - rhs_free.size(), index.end())));
    return SumOfProducts(dot, evaluator_.At(lhs, lhs_index), evaluator_.At(rhs, rhs_index));
  }

  Element Convolution(const Instruction& convolution, const Exprs& index) {
    const auto& [window, labels, feature_groups, batch_groups, precision] =
        convolution.attrs<ConvolutionAttrs>();
    const Instruction &input = *convolution.operand(0), &filter = *convolution.operand(1);
    const Dims input_sizes = Pick(input.dims(), labels.input),
               filter_sizes = Pick(filter.dims(), labels.filter);
    const Exprs output = Pick(index, labels.output);
    const Dims spatial = Sequence(std::ssize(window), 2);

    Expr is_element = pool_.Bool(true);
    const Exprs pixel =
        WindowSource(window, Pick(input_sizes, spatial), Pick(output, spatial), is_element);
    Exprs taps = VariablesOf(formula_.AxesOf(Role::kReduced));
    for (size_t d = 0; d < window.size(); ++d) {
      if (window[d].reversed != 0) taps[d] = -taps[d] + (window[d].size - 1);
    }
    const Expr channel = AddAxes({filter_sizes[1]}, Role::kReduced)[0];
    const Expr group = FloorDiv(output[1], filter_sizes[0] / (feature_groups * batch_groups));
    const Expr image =
        batch_groups > 1 ? output[0] + group * (input_sizes[0] / batch_groups) : output[0];
    const Expr feature = feature_groups > 1 ? channel + group * filter_sizes[1] : channel;

    Exprs input_index(input.rank()), filter_index(filter.rank());
    Place(input_index, labels.input, Join(Exprs{image, feature}, pixel));
    Place(filter_index, labels.filter, Join(Exprs{output[1], channel}, taps));
    const Type type = WorkingType(input.type());
    const Element x = Select(is_element, Convert(evaluator_.At(input, input_index), type),
                             ConstantElement(pool_, type, {}));
    return SumOfProducts(convolution, x, evaluator_.At(filter, filter_index));
  }

  void DynamicUpdateSlice(const Instruction& x) {
    const Instruction& update = *x.operand(1);
    const Exprs index = AddAxes(update.dims());
    Exprs target = evaluator_.ClampedStarts(x, 2, update.dims());
    std::ranges::transform(target, index, target.begin(), std::plus());
    AddWrite(0, x.dims(), target, evaluator_.At(update, index));
  }

  void Scatter(const Instruction& x) {
    const IndexedDims& dims = x.attrs<ScatterAttrs>().dims;
    const int64_t count = x.operand_count() / 2;
    const Instruction &indices = *x.operand(count), &update = *x.operands.back();
    const Dims& sizes = x.operand(0)->dims();
    const Exprs index = AddAxes(update.dims());
    const Dims window = dims.OperandWindowDims(std::ssize(sizes));
    AssignScatterRoles(dims, window, indices.rank());

    Dims slice(sizes.size(), 1);
    Place(slice, window, Pick(update.dims(), dims.window_dims));
    Exprs target = evaluator_.SliceStarts(dims, indices, std::ssize(sizes), index);
    for (const int64_t d : dims.start_index_map) {
      formula_.condition = formula_.condition & InRange(target[d], sizes[d] - slice[d] + 1);
      target[d] = Clamp(target[d], 0, sizes[d] - slice[d]);
    }
    for (size_t i = 0; i < window.size(); ++i)
      target[window[i]] = target[window[i]] + index[dims.window_dims[i]];

    formula_.moment = pool_.Variable("moment", Rep::kBool);
    Elements current, updates;
    for (int64_t i = 0; i < count; ++i) {
      Storage destination = placement_.results[i][0];
      destination.moment = formula_.moment;
      current.push_back(destination.Load(Flatten(pool_, target, sizes)));
      updates.push_back(evaluator_.At(*x.operand(count + 1 + i), index));
      formula_.updates = Join(std::move(formula_.updates), StoredParts(updates.back()));
    }
    const Elements combined = Apply(pool_, *x.called[0], Join(current, updates));
    for (int64_t i = 0; i < count; ++i) AddWrite(i, sizes, target, combined[i]);
  }

  void AssignScatterRoles(const IndexedDims& dims, const Dims& window, int64_t indices_rank) {
    const Dims of_indices = dims.IndicesBatchDims(indices_rank),
               of_update = OtherDims(std::ssize(formula_.axes), dims.window_dims);
    for (size_t i = 0; i < of_indices.size(); ++i) {
      if (!Contains(dims.indices_batching_dims, of_indices[i]))
        formula_.axes[of_update[i]].role = Role::kOrdered;
    }
    if (Product(ExtentsOf(formula_.AxesOf(Role::kOrdered))) == 1) return;
    for (size_t i = 0; i < window.size(); ++i) {
      if (Contains(dims.start_index_map, window[i]))
        formula_.axes[dims.window_dims[i]].role = Role::kOverlapping;
    }
  }

  Pool& pool_;
  const Placement& placement_;
  Evaluator evaluator_;
  Formula formula_;
};

}  // namespace

std::vector<Formula> FormulasOf(Pool& pool, const Instruction& fusion) {
  const Computation& fused = *fusion.called[0];
  Placement placement;
  int64_t slot = 0;
  for (const Instruction* x : fused.parameters())
    placement.parameters.push_back(Storage::InSlot(pool, slot++, x->shape));
  for (const Shape* leaf : fused.root->shape.Leaves())
    placement.results.push_back({Storage::InSlot(pool, slot++, *leaf)});
  return FormulasOf(pool, fusion, placement);
}

std::vector<Formula> FormulasOf(Pool& pool, const Instruction& fusion, const Placement& placement) {
  const KernelKind kind = fusion.kernel().kind;
  const KernelShape shape = ShapeOfKernel(*fusion.called[0]).value();
  std::vector<Formula> formulas;
  if (kind == KernelKind::kConcatenation) {
    int64_t offset = 0;
    for (int64_t piece = 0; piece < shape.hero->operand_count(); ++piece) {
      formulas.push_back(FormulaBuilder(pool, kind, placement).Piece(*shape.hero, piece, offset));
      offset += shape.hero->operand(piece)->dims()[shape.hero->dimensions()[0]];
    }
  } else {
    formulas.push_back(FormulaBuilder(pool, kind, placement).Whole(shape));
  }
  for (Formula& formula : formulas) SimplifyAxes(formula);
  return formulas;
}

}  // namespace hlorun::codegen
