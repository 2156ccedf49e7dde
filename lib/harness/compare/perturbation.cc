#include "harness/compare/perturbation.h"

#include <absl/container/flat_hash_set.h>

#include <cmath>

#include "harness/compare/lineage.h"
#include "harness/compare/rounding_errors.h"
#include "ir/on_devices.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/pipeline.h"
#include "passes/simplify/trip_count.h"

namespace hlorun {
namespace {

using Value = Instruction*;

Shape Widened(Shape shape) {
  if (IsHalf(shape.type)) return Shape(Type::kF32, shape.dims);
  for (Shape& element : shape.elements) element = Widened(std::move(element));
  return shape;
}

Value ConvertedTo(Builder& b, Value x, const Shape& shape) {
  if (Compatible(x->shape, shape)) return x;
  if (!shape.is_tuple()) return b.Convert(x, shape.type);
  Operands elements = b.Elements(x);
  for (size_t i = 0; i < elements.size(); ++i)
    elements[i] = ConvertedTo(b, elements[i], shape.elements[i]);
  return b.Tuple(elements);
}

bool KeepsItsTypes(const Instruction& x) {
  return x.operands.empty() || x.Is(Op::kBitcastConvert) || x.Is(Op::kStochasticConvert) ||
         x.Is(Op::kCustomCall) || x.Has(kSideEffect) || x.Has(kCollective);
}

bool IsConstant(const Instruction& x) {
  return x.Is(Op::kConstant) || ((x.Has(kView) || x.Is(Op::kConvert)) && IsConstant(*x.operand(0)));
}

// A compiler may round the reciprocal of a constant, or the product of two, once for all elements.
bool MayFoldItsConstant(const Instruction& x) {
  const auto scales = [](const Instruction* y) {
    return (y->Is(Op::kMultiply) && IsConstant(*y->operand(0))) ||
           ((y->Is(Op::kMultiply) || y->Is(Op::kDivide)) && IsConstant(*y->operand(1)));
  };
  return scales(&x) && (x.Is(Op::kDivide) || std::ranges::any_of(x.operands, scales));
}

// XLA makes each of these out of other ops, and in f16 each of those rounds.
bool MayRoundOnTheWay(const Instruction& x) {
  return x.Is(Op::kRsqrt) || x.Is(Op::kCbrt) || x.Is(Op::kLogistic);
}

// XLA spells a bf16 sum as one of f32 whose combiner rounds.
Type CoarsestIn(const Computation& combiner, Type type) {
  for (const Instruction* x : combiner.instructions()) {
    if (IsHalf(x->type()) && Rounds(*x) && !IsHalf(type)) type = x->type();
  }
  return type;
}

// XLA's CPU backend adds in the half type, in runs of up to 32 along each of the dimensions, and
// then adds the runs' totals likewise. In a long run the terms fall below the total's step, and
// their errors no longer cancel.
double RoundingsOfHalfSum(const Dims& lengths) {
  constexpr double kLongestRun = 32, kLongestUnbiasedRun = 128;
  double run = 1, levels = 1;
  for (const int64_t length : lengths) {
    run *= std::clamp<double>(static_cast<double>(length), 1, kLongestRun);
    levels = std::max(levels, std::log(static_cast<double>(length)) / std::log(kLongestRun));
  }
  return (run - 1) * std::max(levels, run / kLongestUnbiasedRun);
}

// Equal layers of a model get equal ones, so that their kernels are still compiled once.
uint32_t SaltOf(const Instruction& x, int depth = 2) {
  auto salt = static_cast<uint32_t>(static_cast<int64_t>(x.op) + 256 * x.shape.TotalBytes());
  for (const Instruction* operand : depth > 0 ? x.operands : Operands())
    salt = salt * 0x01000193 + SaltOf(*operand, depth - 1);
  return salt;
}

// Copies one computation. Combiners and comparators get no seed, and are only widened.
class Copier {
 public:
  Copier(Computation& into, Value seed, Value noise_scale, bool allows_tf32)
      : into_(into), seed_(seed), noise_scale_(noise_scale), allows_tf32_(allows_tf32) {}

  Value Copy(const Computation& source, const Operands& arguments) {
    Operands copies;
    for (const Instruction* x : source.instructions()) {
      Builder b(into_, *x);
      Operands operands;
      for (const Instruction* operand : x->operands) operands.push_back(copies[operand->id]);
      copies.push_back(x->Is(Op::kParameter) ? arguments[x->parameter_number()]
                                             : Copy(b, *x, operands));
      const auto is_coarse = [&](Value y) { return coarse_.contains(y); };
      if ((IsHalf(x->type()) && Rounds(*x)) || std::ranges::any_of(operands, is_coarse))
        coarse_.insert(copies.back());
    }
    return copies[source.root->id];
  }

 private:
  Value Copy(Builder& b, const Instruction& x, Operands operands) {
    if (seed_ != nullptr && x.Is(Op::kWhile)) return b.Element(CopyLoop(b, x, operands[0]), 0);
    if (seed_ != nullptr && x.Is(Op::kConditional)) return CopyConditional(b, x, operands);
    if (x.Is(Op::kOnDevices)) return CopyOnDevices(b, x, operands);
    if (KeepsItsTypes(x)) {
      for (int64_t i = 0; i < x.operand_count(); ++i)
        operands[i] = ConvertedTo(b, operands[i], x.operand(i)->shape);
      if (seed_ != nullptr && LibraryRoutineOf(x) == LibraryRoutine::kSolver)
        return CopySolver(b, x, operands);
      return ConvertedTo(b, b.Clone(x, operands), Widened(x.shape));
    }
    // Floats of a byte or less round for real, after the error of their sum or function.
    const bool is_small =
        IsNarrowFloat(x.type()) && !IsHalf(x.type()) && Rounds(x) && x.called.empty();
    for (Value& operand : operands) {
      if (is_small || (x.Has(kReduces) && x.called.empty() && IsNarrowFloat(operand->type())))
        operand = b.Convert(operand, Type::kF32);
    }
    if (const std::optional<int> bits = FactorBitsOf(x, allows_tf32_); bits && seed_ != nullptr) {
      for (Value& factor : operands) {
        if (PartType(factor->type()) == Type::kF32) factor = ErrorsOf(b, x).OfFactor(factor, *bits);
      }
    }
    Instruction pattern(x);
    for (Computation*& callee : pattern.called) callee = Quietly(*callee);
    Value result =
        b.Clone(pattern, operands, is_small ? Shape(Type::kF32, x.dims()) : Widened(x.shape));
    if (seed_ != nullptr && Rounds(x) && !x.Is(Op::kSort)) result = WithErrors(b, x, result);
    return is_small ? b.Convert(result, x.type()) : result;
  }

  Computation* Quietly(const Computation& source) {
    Computation& copy = *into_.module().AddComputation(source.name);
    Operands parameters;
    for (const Instruction* x : source.parameters())
      parameters.push_back(Builder(copy, *x).Parameter(std::ssize(parameters), Widened(x->shape)));
    copy.root = Copier(copy, nullptr, nullptr, false).Copy(source, parameters);
    return &copy;
  }

  // It takes a tuple that starts with its argument, the seed and the noise's scale.
  using Finish = absl::FunctionRef<Value(Builder&, Value result, const Operands& given)>;
  Computation* WithSeed(const Computation& source, const Shape& parameter, Finish finish) {
    Computation& copy = *into_.module().AddComputation(source.name);
    Builder b(copy, *source.root);
    const Operands given = b.Elements(b.Parameter(0, parameter));
    copy.root =
        finish(b, Copier(copy, given[1], given[2], allows_tf32_).Copy(source, {given[0]}), given);
    return &copy;
  }

  // A loop that runs until its error is small might never end. So one with no known count falls
  // quiet after many trips, and is cut off after very many.
  Value CopyLoop(Builder& b, const Instruction& x, Value state) {
    constexpr double kMostNoisyTrips = 1 << 12, kMostTrips = 1 << 22;
    const bool is_counted = TripCount(x).has_value();
    const auto is_within = [&](Builder& inner, Value trips, double most) {
      return inner.Compare(Direction::kLt, trips,
                           inner.Like(trips, is_counted ? UINT32_MAX : most));
    };
    state = b.Tuple({state, seed_, noise_scale_, b.Like(seed_, 0)});
    Instruction pattern(x);
    pattern.called[kLoopCondition] =
        WithSeed(*x.called[kLoopCondition], state->shape,
                 [&](Builder& inner, Value goes_on, const Operands& given) {
                   return inner.Binary(Op::kAnd, goes_on, is_within(inner, given[3], kMostTrips));
                 });
    pattern.called[kLoopBody] = WithSeed(
        *x.called[kLoopBody], state->shape, [&](Builder& inner, Value next, const Operands& given) {
          Value noise_scale = inner.Select(is_within(inner, given[3], kMostNoisyTrips), given[2],
                                           inner.Like(given[2], 0));
          return inner.Tuple(
              {next, given[1], noise_scale, inner.Add(given[3], inner.Like(given[3], 1))});
        });
    return b.Clone(pattern, {state}, state->shape);
  }

  Value CopyConditional(Builder& b, const Instruction& x, Operands operands) {
    Instruction pattern(x);
    for (size_t i = 0; i < x.called.size(); ++i) {
      operands[i + 1] = b.Tuple({operands[i + 1], seed_, noise_scale_});
      pattern.called[i] = WithSeed(*x.called[i], operands[i + 1]->shape,
                                   [](Builder&, Value result, const Operands&) { return result; });
    }
    return b.Clone(pattern, operands, Widened(x.shape));
  }

  Value CopyOnDevices(Builder& b, const Instruction& x, const Operands& operands) {
    const Computation& source = *x.called[0];
    std::vector<Shape> parameters;
    for (const Instruction* parameter : source.parameters())
      parameters.push_back(Widened(parameter->shape));
    Computation& copy = *into_.module().AddComputation(source.name);
    Operands given;
    for (const Shape& shape : Join(parameters, std::vector{seed_->shape, noise_scale_->shape}))
      given.push_back(Builder(copy, x).Parameter(std::ssize(given), shape));
    copy.root =
        Copier(copy, given[given.size() - 2], given.back(), allows_tf32_).Copy(source, given);
    Instruction pattern(x);
    pattern.called = {&copy};
    return b.Clone(pattern, Join(operands, Operands{seed_, noise_scale_}), Widened(x.shape));
  }

  RoundingErrors ErrorsOf(Builder& b, const Instruction& x) const {
    return {b, b.Multiply(seed_, b.Like(seed_, SaltOf(x) * 0x9e3779b1U | 1U)), noise_scale_};
  }

  // A stable factorization is the exact one of a matrix nearby, so the errors go in as well as out.
  // Those of an elimination are relative to each element, and others to its whole matrix.
  Value CopySolver(Builder& b, const Instruction& x, Operands arrays) const {
    const RoundingErrors errors = ErrorsOf(b, x);
    const SolverCall& call = ConfigOf<SolverCall>(x);
    double steps = 2 + std::log2(std::max(x.operand(0)->dims()[1], x.operand(0)->dims()[2]));
    // LAPACK's SVD stops iterating at a tolerance of twice this.
    if (call.Gives(SolverArray::kU))
      steps += PartType(x.operand(0)->type()) == Type::kF64 ? 24 : 2.5;
    const auto perturb = [&](Value& array) {
      if (!IsInexact(array->type()) || array->shape.size() == 0) return;
      Value size = errors.SizeOf(array);
      if (!call.Has(kEliminates)) {
        const int64_t each = array->shape.size() / array->dims()[0];
        Value squares = b.Sum(errors.SquareOf(array), Sequence(array->rank() - 1, 1));
        Value typical =
            b.Unary(Op::kSqrt, b.Divide(squares, b.Like(squares, static_cast<double>(each))));
        size = b.Add(size, b.Broadcast(typical, array->dims(), {0}));
      }
      array = errors.InSteps(array, steps, array->type(), size);
    };
    std::ranges::for_each(arrays, perturb);
    arrays = b.Elements(b.Clone(x, arrays));
    // The packing of a real matrix's eigenvectors rests on which of its values are exactly real.
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (!call.Gives(SolverArray::kLeftVectors) ||
          Info(call.routine).results[i] != SolverArray::kComplexValues)
        perturb(arrays[i]);
    }
    return b.Tuple(arrays);
  }

  Value WithErrors(Builder& b, const Instruction& x, Value result) {
    const RoundingErrors errors = ErrorsOf(b, x);
    Operands parts = b.Elements(result);
    for (int64_t i = 0; i < std::ssize(parts); ++i) {
      const Type type = x.shape.Leaves()[i]->type;
      if (!IsInexact(parts[i]->type()) || IsNarrowFloat(parts[i]->type())) continue;
      if (x.Is(Op::kDot) || x.Is(Op::kConvolution)) {
        parts[i] = OfProduct(b, errors, *result, IsHalf(type));
      } else if (x.Is(Op::kReduce) || x.Is(Op::kReduceWindow) || x.Is(Op::kScatter)) {
        parts[i] = OfReduction(b, errors, *result, i, parts[i], CoarsestIn(*x.called[0], type));
      } else if (x.Is(Op::kFft)) {
        parts[i] = OfTransform(b, errors, result);
      } else if (!IsHalf(type)) {
        parts[i] = errors.OfElementwise(parts[i]);
      } else if (type == Type::kF16 && MayRoundOnTheWay(x)) {
        parts[i] = errors.InSteps(parts[i], 1, type);
      } else if (MayFoldItsConstant(x)) {
        parts[i] = errors.OfRoundedConstant(parts[i], type);
      }
      if (IsHalf(type)) parts[i] = errors.OnShiftedGrid(parts[i], type);
    }
    return x.shape.is_tuple() ? b.Tuple(parts) : parts[0];
  }

  // Beside the errors of half-precision factors, those of an f32 sum are not worth a second
  // product. That takes all the terms: with a sample, the runs that drew large ones pass for jumps.
  Value OfProduct(Builder& b, const RoundingErrors& errors, Instruction& product, bool is_half) {
    Value lhs = product.operand(0), rhs = product.operand(1);
    if (is_half && (coarse_.contains(lhs) || coarse_.contains(rhs))) return &product;
    const Dims filter = product.Is(Op::kDot)
                            ? Dims()
                            : Pick(rhs->dims(), product.attrs<ConvolutionAttrs>().labels.filter);
    const int64_t count =
        product.Is(Op::kDot) ? Product(Pick(lhs->dims(), product.attrs<DotAttrs>().lhs_contracting))
                             : Product({filter.begin() + 1, filter.end()});
    const auto square = [&](Value factor) {
      return errors.SquareOf(b.Convert(factor, product.type()));
    };
    Value squares = b.Clone(product, {square(lhs), square(rhs)},
                            Shape(PartType(product.type()), product.dims()));
    return errors.OfSum(&product, squares, b.Like(squares, static_cast<double>(count)),
                        product.type());
  }

  // Other backends may keep the partial sums of f16 or bf16 in that type, in short runs at least.
  static Value OfReduction(Builder& b, const RoundingErrors& errors, const Instruction& x,
                           int64_t i, Value total, Type type) {
    const Type real = PartType(total->type());
    const int64_t arrays = x.operand_count() / 2;
    Instruction pattern(x);
    pattern.called = {b.Combiner(Op::kAdd, real)};
    const auto summed = [&](const auto& of) {
      Operands operands = {of(x.operand(i)), of(x.operand(x.operand_count() - arrays + i))};
      if (x.Is(Op::kScatter)) operands.insert(operands.begin() + 1, x.operand(arrays));
      return b.Clone(pattern, operands, Shape(real, total->dims()));
    };
    const bool is_product = CombinerOp(*x.called[0]) == Op::kMultiply;
    Value squares =
        is_product ? nullptr : summed([&](Value terms) { return errors.SquareOf(terms); });
    Value count = nullptr;
    if (x.Is(Op::kScatter)) {
      count = summed([&](Value terms) {
        return b.Splat(Shape(real, terms->dims()), terms == x.operand(i) ? 0.0 : 1.0);
      });
    } else {
      const Dims lengths = x.Is(Op::kReduce) ? Pick(x.operand(0)->dims(), x.dimensions())
                                             : WindowSizes(x.attrs<WindowAttrs>().window);
      const double roundings =
          IsHalf(type) ? RoundingsOfHalfSum(lengths) : static_cast<double>(Product(lengths) - 1);
      count = b.Splat(Shape(real, total->dims()), is_product ? 3 * roundings : roundings);
    }
    return errors.OfSum(total, squares, count, type);
  }

  // Each result is a sum over its whole line, in as many stages as that has bits.
  static Value OfTransform(Builder& b, const RoundingErrors& errors, Value result) {
    const Dims& lengths = result->attrs<FftAttrs>().lengths;
    const Dims lines = Sequence(result->rank() - std::ssize(lengths));
    const auto length = static_cast<double>(Product(lengths));
    Value squares = b.Sum(errors.SquareOf(result), OtherDims(result->rank(), lines));
    Value size = b.Unary(Op::kSqrt, b.Divide(squares, b.Like(squares, length)));
    size = b.Add(b.Broadcast(size, result->dims(), lines), errors.SizeOf(result));
    return errors.InSteps(result, std::sqrt(1 + std::log2(length)), result->type(), size);
  }

  Computation& into_;
  Value seed_, noise_scale_;
  bool allows_tf32_;
  absl::flat_hash_set<Value> coarse_;  // those that have been through a half-precision rounding
};

}  // namespace

std::unique_ptr<Module> InCommonOps(const Module& module, const PassContext& context) {
  std::unique_ptr<Module> copy = module.Clone();
  context.calls.Define(*copy);
  RunPasses(PassesNamed({"defuser", "collective-remover", "bf16-mixed-precision-removal",
                         "dynamic-padder", "call-inliner", "collective-expander", "op-expander",
                         "zero-size-elimination", "dce"}),
            *copy, context);
  return copy;
}

std::unique_ptr<Module> Perturbed(const Module& plain, bool allows_tf32) {
  std::unique_ptr<Module> copy = plain.Clone();
  const Computation& source = *copy->entry;
  Computation& entry = *(copy->entry = copy->AddComputation(source.name));
  Builder b(entry, *source.root);
  Operands arguments;
  for (const Instruction* x : source.parameters())
    arguments.push_back(
        ConvertedTo(b, b.Parameter(std::ssize(arguments), x->shape), Widened(x->shape)));
  Value seed = b.Parameter(std::ssize(arguments), Shape(Type::kU32));
  Value noise_scale = b.Parameter(std::ssize(arguments) + 1, Shape(Type::kU32));
  entry.root = Copier(entry, seed, noise_scale, allows_tf32).Copy(source, arguments);
  copy->config.DropDonations();
  copy->RemoveUncalledComputations();
  return copy;
}

}  // namespace hlorun
