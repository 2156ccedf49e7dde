#include "harness/triage/free_factors.h"

#include <bit>
#include <set>

#include "interpreter/ops.h"
#include "ir/patterns.h"

namespace hlorun {
namespace {

using Complex = std::complex<double>;

bool HasFreeFactors(const Instruction& x) {
  if (LibraryRoutineOf(x) != LibraryRoutine::kSolver) return false;
  const SolverCall& call = ConfigOf<SolverCall>(x);
  return call.Has(kSpectral) && (call.vectors || call.Gives(SolverArray::kComplexValues));
}

// `of` gives a factor for each element, and may change the index that the element is taken from.
void Change(Literal& array, absl::FunctionRef<Complex(Dims& index)> of) {
  const Literal before = array.Clone();
  for (int64_t at = 0; at < array.size(); ++at) {
    Dims index = Unflatten(at, array.dims());
    const Complex factor = of(index);
    array.Set(
        at, MakeScalar(array.type(),
                       factor * ToComplex(array.type(), before.Get(Flatten(index, array.dims())))));
  }
}

// Another right answer: every vector is turned, or else only some, in another order.
Literal OtherFactors(const Instruction& x, std::span<const Literal> operands, bool turns_all) {
  const Literal result = interpreter::CallSolver(x, operands);
  if (!HasFreeFactors(x)) return result;
  std::vector<Literal> arrays = result.Leaves();
  const SolverCall& call = ConfigOf<SolverCall>(x);
  const bool is_unordered = call.Gives(SolverArray::kLeftVectors);
  const bool is_real = !IsComplex(operands[0].type());
  const auto phase = [&](int64_t j) {
    const bool turns =
        turns_all || (!is_unordered && std::popcount(static_cast<uint64_t>(j)) % 2 == 1);
    return !turns ? Complex(1) : is_real ? Complex(-1) : Complex(0, 1);
  };
  const auto by_column = [&](Dims& index) { return phase(index[1]); };
  if (call.Has(kGivesVectors)) {
    Change(arrays[0], by_column);
  } else if (call.Has(kSorts)) {
    Change(arrays[0], [&](Dims& index) { return phase(index[1]) * std::conj(phase(index[2])); });
    Change(arrays[1], by_column);
  } else if (is_unordered) {
    const Literal values = arrays[1].Clone();
    const int64_t n = values.dims()[1];
    for (const int64_t i : {1, 2, 3}) {
      Change(arrays[i], [&](Dims& index) {
        const bool starts_with_pair =
            is_real && ToComplex(values.type(), values.Get(index[0] * n)).imag() != 0;
        if (!turns_all) index[1] = (index[1] + (starts_with_pair ? 2 : 1)) % n;
        return i == 1 ? 1 : phase(0);
      });
    }
  } else if (call.Gives(SolverArray::kU)) {
    Change(arrays[2], by_column);
    Change(arrays[3], [&](Dims& index) { return std::conj(phase(index[2])); });
  }
  return result;
}

Literal SortedSizes(const Literal& array) {
  if (!IsInexact(array.type())) return array;
  std::vector<double> sizes;
  for (int64_t i = 0; i < array.size(); ++i)
    sizes.push_back(std::abs(ToComplex(array.type(), array.Get(i))));
  std::ranges::sort(sizes, [](double a, double b) { return std::is_lt(std::strong_order(a, b)); });
  Literal sorted(array.shape());
  for (int64_t i = 0; const double size : sizes) sorted.Set(i++, MakeScalar(array.type(), size));
  return sorted;
}

}  // namespace

// A Cholesky factorization that fails stops wherever its library's blocks have got to.
bool HasOtherAnswers(const Instruction& x, const Literal& value) {
  if (LibraryRoutineOf(x) != LibraryRoutine::kSolver) return false;
  const SolverCall& call = ConfigOf<SolverCall>(x);
  const Literal& info = value.elements().back();
  return call.Has(kSpectral) ||
         (call.routine == Solver::kPotrf && info != Literal::Filled(info.shape(), {}));
}

std::optional<FreeFactors> FreeFactorsBehind(const Experiment& experiment, const Module& module,
                                             const Arguments& arguments, Judge& judge,
                                             const Literal& actual, const Literal& reference) {
  if (!AnyInstruction(module, [](const Instruction& x) { return x.Is(Op::kCustomCall); }) ||
      module.entry->root->shape.HasBoundedDims())
    return std::nullopt;
  const Experiment interpreter = experiment.AsReference(Backend::kInterpreter);
  const std::unique_ptr<Module> expanded = module.Clone();
  LowerForInterpreter(*expanded, interpreter.pass_context());
  RunPasses(PassesNamed({"op-expander"}), *expanded, interpreter.pass_context());
  CustomCall other = *BuiltInCalls().Find(kSolverTarget);
  std::set<std::string> calls;
  for (const Computation* computation : expanded->Computations()) {
    for (Instruction* x : computation->instructions()) {
      if (!HasFreeFactors(*x)) continue;
      std::get<CustomCallAttrs>(x->attributes).definition = &other;
      calls.insert(fmt::format(
          "the semantics leave a result open: {} ({}) at {} has factors that are unique only up to "
          "signs and order\n",
          x->name, SpellingOf(ConfigOf<SolverCall>(*x).routine), ToString(x->location)));
    }
  }
  if (calls.empty()) return std::nullopt;

  const Literal plain = interpreter.Run(*expanded, arguments);
  std::vector<Literal> others;
  for (const bool turns_all : {true, false}) {
    other.evaluate = [=](const Instruction& x, auto operands) {
      return OtherFactors(x, operands, turns_all);
    };
    others.push_back(interpreter.Run(*expanded, arguments));
  }
  const auto agree_in = [&](size_t leaf, const Literal& one, const Literal& another) {
    std::vector<Literal> leaves = plain.Leaves(), expected = leaves;
    std::tie(leaves[leaf], expected[leaf]) = std::pair(one, another);
    return judge.Agree(Literal::FromLeaves(plain.shape(), leaves),
                       Literal::FromLeaves(plain.shape(), expected));
  };
  FreeFactors found{fmt::to_string(fmt::join(calls, "")), true};
  const std::vector<Literal> actuals = actual.Leaves(), references = reference.Leaves();
  if (!Compatible(actual.shape(), reference.shape()) || judge.Agree(actual, reference))
    return std::nullopt;
  for (size_t i = 0; i < actuals.size(); ++i) {
    if (agree_in(i, actuals[i], references[i])) continue;
    if (std::ranges::all_of(others, [&](const Literal& turned) {
          return agree_in(i, turned.Leaves()[i], plain.Leaves()[i]);
        }))
      return std::nullopt;
    found.are_all_that_differs = found.are_all_that_differs &&
                                 agree_in(i, SortedSizes(actuals[i]), SortedSizes(references[i]));
  }
  return found;
}

}  // namespace hlorun
