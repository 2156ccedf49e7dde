// The factorizations and solves of LAPACK, cuSOLVER and cuBLAS. Each spelling is a rearrangement of
// one call to kSolverTarget, so that a dump from any machine runs on any other.
#include "calls/backend_config.h"
#include "calls/builtin.h"
#include "calls/layouts.h"
#include "interpreter/ops.h"
#include "ir/shape_rules/solver.h"
#include "passes/legalize/solver_calls.h"

namespace hlorun::calls {
namespace {

// JAX's names for AMD's libraries differ from those for NVIDIA's only in this.
constexpr std::array kGpuPrefixes = {"cu", "hip"};

// Our own call.

SolverCall ReadOwn(const CustomCallAttrs&, BackendConfig& config) {
  return config.ReadFields<SolverCall>();
}

void CheckOwn(const Instruction& x) {
  const auto transposed = [](Shape shape) {
    if (shape.rank() == 3) std::swap(shape.dims[1], shape.dims[2]);
    return shape;
  };
  Require(ArrayOperand(x, 0).rank() == 3, x, "to {} needs one batch dimension", kSolverTarget);
  std::vector<Shape> shapes;
  for (const Instruction* operand : x.operands) {
    Require(operand->shape.size() > 0, x, "to {} takes no empty array", kSolverTarget);
    shapes.push_back(transposed(operand->shape));
  }
  shapes = SolverResults(x, ConfigOf<SolverCall>(x), shapes);
  std::ranges::transform(shapes, shapes.begin(), transposed);
  Require(Compatible(Shape::Tuple(shapes), x.shape), x, "gives {}, but is declared as {}",
          Shape::Tuple(shapes), x.shape);
}

// The configurations of the others.

SolverCall ReadTriangularSolve(const CustomCallAttrs&, BackendConfig& config) {
  return {Solver::kTrsm, config.IsTrue("lower"), config.IsTrue("left_side"),
          config.IsTrue("unit_diagonal"),
          static_cast<MatrixTranspose>(config.Choice("transpose_a", Spellings(MatrixTranspose())))};
}

// With the options that all libraries' calls spell alike.
SolverCall ReadShared(Solver routine, BackendConfig& config) {
  SolverCall call{routine};
  if (call.Has(kAppliesQ)) {
    call.left_side = config.IsTrue("left");
    if (config.IsTrue("transpose")) call.transpose = MatrixTranspose::kAdjoint;
  }
  if (call.Has(kTakesRange)) {
    call.low = config.Integer("low");
    call.high = config.Integer("high");
  }
  return call;
}

SolverCall ReadForLapack(Solver routine, BackendConfig& config) {
  SolverCall call = ReadShared(routine, config);
  const auto is_asked = [&](const std::string& key) { return config.Letter(key, "NV") == 'V'; };
  if (call.Has(kReadsTriangle)) call.lower = config.Letter("uplo", "LU") == 'L';
  if (call.Has(kSolvesTriangle)) {
    constexpr std::string_view kTransposes = "NTC";
    call.left_side = config.Letter("side", "LR") == 'L';
    call.unit_diagonal = config.Letter("diag", "NU") == 'U';
    call.transpose =
        static_cast<MatrixTranspose>(kTransposes.find(config.Letter("trans_x", kTransposes)));
  }
  if (call.Gives(SolverArray::kU)) {
    const char mode = config.Letter("mode", "NSAO");
    if (mode == 'O') RefuseFeature("singular vectors in place of the matrix");
    call.vectors = mode != 'N';
    call.full_matrices = mode == 'A';
  } else if (call.Gives(SolverArray::kLeftVectors)) {
    call.left_vectors = is_asked("compute_left");
    call.vectors = is_asked("compute_right");
  } else if (call.Has(kGivesVectors) || call.Gives(SolverArray::kVectors)) {
    call.vectors = is_asked("mode");
  }
  if (call.Has(kSorts) && config.Letter("sort", "NS") == 'S') RefuseFeature("sorted eigenvalues");
  return call;
}

SolverCall ReadForGpu(Solver routine, BackendConfig& config) {
  SolverCall call = ReadShared(routine, config);
  if (call.Has(kReadsTriangle)) call.lower = config.IsTrue("lower");
  if (call.Gives(SolverArray::kU)) {
    call.vectors = config.IsTrue("compute_uv");
    call.full_matrices = config.IsTrue("full_matrices");
  } else if (call.Gives(SolverArray::kLeftVectors)) {
    call.left_vectors = config.IsTrue("left");
    call.vectors = config.IsTrue("right");
  } else if (call.Has(kGivesVectors)) {
    config.Ignore({"algorithm"});
    call.vectors = true;
  }
  return call;
}

SolverCall ReadTransposable(Solver routine, BackendConfig& config) {
  SolverCall call = ReadForGpu(routine, config);
  call.is_transposed = config.IsTrue("transposed");
  return call;
}

// These run in MAGMA or in LAPACK, as a key says.
SolverCall ReadHybrid(Solver routine, BackendConfig& config) {
  config.Ignore({"magma"});
  return ReadForGpu(routine, config);
}

// How the results of each differ from ours. A null one is never read.

using Arrangement = Operands (*)(Builder&, const Instruction&, Operands);

Operands AsTheyAre(Builder&, const Instruction&, Operands results) { return results; }

Operands WithV(Builder& b, const Instruction&, Operands results) {
  if (results[3] != nullptr) results[3] = b.Conjugate(MatricesTransposed(b, results[3]));
  return results;
}

Operands PartsOf(Builder& b, const Instruction& x, Value values) {
  if (IsComplex(x.operand(0)->type())) return {values};
  return {b.Unary(Op::kReal, values), b.Unary(Op::kImag, values)};
}

Value Unpacked(Builder& b, Value vectors, Value values) {
  if (vectors == nullptr || IsComplex(vectors->type())) return vectors;
  const int64_t last = vectors->rank() - 1;
  Value zero = b.Zeros(Shape(vectors->type()));
  Value side =
      b.Broadcast(b.Unary(Op::kImag, values), vectors->dims(), OtherDims(last + 1, {last - 1}));
  Value is_first = b.Compare(Direction::kGt, side, zero),
        is_second = b.Compare(Direction::kLt, side, zero);
  Value of_others = b.Select(b.Compare(Direction::kEq, side, side), zero, side);
  return b.Binary(Op::kComplex, b.Select(is_second, b.Pad(vectors, zero, last, {1, -1}), vectors),
                  b.Select(is_first, b.Pad(vectors, zero, last, {-1, 1}),
                           b.Select(is_second, b.Unary(Op::kNegate, vectors), of_others)));
}

Operands WithComplexVectors(Builder& b, const Instruction& x, Operands results) {
  return Join(PartsOf(b, x, results[1]), Operands{Unpacked(b, results[2], results[1]),
                                                  Unpacked(b, results[3], results[1]), results[4]});
}

Operands WithCountOfSorted(Builder& b, const Instruction& x, Operands results) {
  return Join(Operands{results[0], results[1]}, PartsOf(b, x, results[2]),
              Operands{nullptr, results[3]});
}

Value ExpandSolver(Builder& b, const Instruction& x, Arrangement arrange) {
  const SolverCall& call = ConfigOf<SolverCall>(x);
  Operands operands = x.operands;
  if (call.Has(kMatrixComesLast)) std::rotate(operands.begin(), operands.end() - 1, operands.end());
  Operands results = CallSolver(b, x, BuiltInCalls(), call, operands);
  for (size_t i = 0; i < results.size(); ++i) {
    if (call.Omits(Info(call.routine).results[i])) results[i] = nullptr;
  }
  if (call.is_transposed) std::swap(results[2], results[3]);
  return WithZeros(b, x, arrange(b, x, results));
}

MatrixOrder OrderOfMatrices(const Instruction& x) {
  return ConfigOf<SolverCall>(x).is_transposed ? MatrixOrder::kRowMajor : MatrixOrder::kColumnMajor;
}

void Add(CallRegistry& registry, const std::string& target, Solver routine,
         SolverCall (*read)(Solver, BackendConfig&), Arrangement arrange = AsTheyAre) {
  const CustomCall call{
      .read_config = Reading(
          [=](const CustomCallAttrs&, BackendConfig& config) { return read(routine, config); }),
      .check = [](const Instruction& x) { RequireOperandCount(x, 1, 3); },
      .expand = [=](Builder& b, const Instruction& x) { return ExpandSolver(b, x, arrange); }};
  registry.Add(target, SeeingMemory(call, OrderOfMatrices));
}

// What XLA makes of the op on a GPU.
Value ExpandTriangularSolve(Builder& b, const Instruction& x) {
  const SolverCall& call = ConfigOf<SolverCall>(x);
  return WithZeros(b, x,
                   {b.Make(Op::kTriangularSolve, x.operands,
                           TriangularSolveAttrs{call.left_side, call.lower, call.unit_diagonal,
                                                call.transpose})});
}

void CheckPivots(const Instruction& x) {
  RequireOperandCount(x, 1, 1);
  const Shape& pivots = ArrayOperand(x, 0);
  Require(pivots.type == Type::kS32 && pivots.rank() > 0 && x.shape.rank() == pivots.rank() &&
              x.dims().back() >= pivots.dims.back(),
          x, "cannot make {} of the pivots {}", x.shape, pivots);
}

// These pivots count from 0. One that is out of range swaps nothing.
Value PermutationOf(Builder& outer, Value pivots, int64_t size) {
  const int64_t last = pivots->rank() - 1;
  const Dims batch(pivots->dims().begin(), pivots->dims().end() - 1);
  const Shape shape(Type::kS32, Join(batch, Dims{size}));
  return outer.CountedLoop(
      pivots->dims().back(), {pivots, outer.Iota(shape, last)},
      [&](Builder& b, Value i, const Operands& state) {
        const auto spread = [&](Value each) {
          return b.Broadcast(b.Reshape(each, batch), shape.dims, Sequence(last));
        };
        Value order = state[1], place = b.Iota(shape, last);
        Value is_pivot =
            b.Compare(Direction::kEq, place, spread(b.DynamicSlice(state[0], last, i, 1)));
        Value own = spread(b.DynamicSlice(order, last, i, 1));
        Value gain =
            spread(b.Sum(b.Select(is_pivot, b.Subtract(order, own), b.Like(order, 0)), {last}));
        return Operands{state[0], b.Select(b.Compare(Direction::kEq, place, i), b.Add(own, gain),
                                           b.Select(is_pivot, own, order))};
      })[1];
}

Value PivotsToPermutation(Builder& b, const Instruction& x) {
  return PermutationOf(b, x.operand(0), x.dims().back());
}

Operands WithPermutation(Builder& b, const Instruction&, Operands results) {
  Value pivots = b.Subtract(results[1], b.Like(results[1], 1));
  return {results[0], pivots, PermutationOf(b, pivots, results[0]->dims().end()[-2])};
}

// What JAX exports for a TPU. These have no configuration, and see no layouts.
void AddTpuVariant(CallRegistry& registry, std::string_view target, Solver routine,
                   Arrangement arrange) {
  registry.Add(
      target,
      MeaningItsExpansion(
          {.check = [](const Instruction& x) { RequireOperandCount(x, 1, 2); },
           .expand =
               [=](Builder& b, const Instruction& x) {
                 return WithZeros(
                     b, x, arrange(b, x, CallSolver(b, x, BuiltInCalls(), {routine}, x.operands)));
               }}));
}

void AddRoutine(CallRegistry& registry, Solver routine) {
  const SolverCall call{routine};
  const Arrangement arrange = call.Has(kSorts)                        ? WithCountOfSorted
                              : call.Gives(SolverArray::kLeftVectors) ? WithComplexVectors
                                                                      : AsTheyAre;
  for (const char type : {'s', 'd', 'c', 'z'})
    Add(registry, fmt::format("lapack_{}_ffi", LapackName(routine, type)), routine, ReadForLapack,
        arrange);
  if (!call.Has(kOnGpus)) return;
  for (const char* prefix : kGpuPrefixes)
    Add(registry, fmt::format("{}solver_{}_ffi", prefix, SpellingOf(routine)), routine, ReadForGpu);
}

// Those whose names are not a routine's.
void AddGpuVariants(CallRegistry& registry, const std::string& prefix) {
  for (const char* name : {"solver_gesvd_ffi", "solver_gesdd_ffi"})
    Add(registry, prefix + name, Solver::kGesdd, ReadTransposable);
  for (const char* name : {"solver_gesvdj_ffi", "solver_gesvdp_ffi"})
    Add(registry, prefix + name, Solver::kGesdd, ReadForGpu, WithV);
  for (const char* name : {"hybrid_eig_real", "hybrid_eig_comp"})
    Add(registry, prefix + name, Solver::kGeev, ReadHybrid, WithComplexVectors);
  Add(registry, prefix + "hybrid_geqp3", Solver::kGeqp3, ReadHybrid);
  // The result's shape has the permutation's size too.
  registry.Add(prefix + "_lu_pivots_to_permutation",
               SeeingMemory({.read_config = ReadingNothingBut("permutation_size"),
                             .check = CheckPivots,
                             .expand = PivotsToPermutation}));
}

}  // namespace

void AddSolvers(CallRegistry& registry) {
  registry.Add(kSolverTarget, {.read_config = Reading(ReadOwn),
                               .check = CheckOwn,
                               .evaluate = interpreter::CallSolver,
                               .library = LibraryRoutine::kSolver});
  for (size_t i = 0; i < Spellings(Solver()).size(); ++i)
    AddRoutine(registry, static_cast<Solver>(i));
  for (const char* prefix : kGpuPrefixes) AddGpuVariants(registry, prefix);
  AddTpuVariant(registry, "LuDecomposition", Solver::kGetrf, WithPermutation);
  AddTpuVariant(registry, "Qr", Solver::kGeqrf, AsTheyAre);
  AddTpuVariant(registry, "ProductOfElementaryHouseholderReflectors", Solver::kOrgqr, AsTheyAre);
  registry.Add(
      "__cublas$triangularSolve",
      MeaningItsExpansion({.read_config = Reading(ReadTriangularSolve),
                           .check = [](const Instruction& x) { RequireOperandCount(x, 2, 2); },
                           .expand = ExpandTriangularSolve}));
}

}  // namespace hlorun::calls
