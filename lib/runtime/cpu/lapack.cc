#include "runtime/cpu/lapack.h"

#include <cblas.h>
#include <lapack.h>

#include <cmath>
#include <cstring>

#include "runtime/cpu/fortran_call.h"
#include "runtime/cpu/openblas.h"
#include "support/error.h"
#include "support/memory.h"

namespace hlorun {
namespace {

using fortran::Array;
using fortran::Call;
using fortran::Workspace;

constexpr std::array kTypes = {Type::kF32, Type::kF64, Type::kC64, Type::kC128};

// The routine of this name for the type at hand, as its header declares it. Some are named
// otherwise for complex types.
#define DECLARED(s, d, c, z) \
  Declared<decltype(&(s)), decltype(&(d)), decltype(&(c)), decltype(&(z))>({#s, #d, #c, #z})
#define LAPACK_OR(real, complex) DECLARED(s##real##_, d##real##_, c##complex##_, z##complex##_)
#define LAPACK(name) LAPACK_OR(name, name)

// One routine, for one matrix of the batch after another.
template <size_t kTypeNumber>
class Solving {
 public:
  Solving(const SolverCall& call, std::span<const Literal> operands,
          std::span<const Literal> results)
      : call_(call),
        operands_(operands),
        results_(results),
        m_(static_cast<int>(operands[0].dims()[2])),
        n_(static_cast<int>(operands[0].dims()[1])),
        order_(call.left_side ? m_ : n_) {}

  void Run(int64_t number) {
    number_ = number;
    for (size_t i = 0; i < staged_.size(); ++i) Scratch(staged_[i], BytesOfOne(results_[i]));
    Take(0);
    Solve(Out(0));
    for (size_t i = 0; i < staged_.size(); ++i)
      std::memcpy(PartOf(results_[i]).bytes, staged_[i].get(), BytesOfOne(results_[i]));
  }

 private:
  static constexpr Type kType = kTypes[kTypeNumber];
  static constexpr bool kIsComplex = kTypeNumber >= 2;

  void Solve(Array a) {
    const char uplo = call_.lower ? 'L' : 'U', job = call_.vectors ? 'V' : 'N';
    const int reflectors = static_cast<int>(operands_.back().dims().back());
    const int64_t n = n_, k = std::min(m_, n_);
    const char svd_job = !call_.vectors ? 'N' : call_.full_matrices ? 'A' : 'S';
    const int vt_rows = call_.full_matrices ? n_ : std::min(m_, n_);
    switch (call_.routine) {
      case Solver::kPotrf: return Call(LAPACK(potrf), uplo, n_, a, m_, Out(1));
      case Solver::kTrsm: return Trsm(a);
      case Solver::kGetrf: return Call(LAPACK(getrf), m_, n_, a, m_, Out(1), Out(2));
      case Solver::kGeqrf: return Sized(LAPACK(geqrf), m_, n_, a, m_, Out(1), work_, &info_);
      case Solver::kGeqp3:
        Take(1);
        return Sized(LAPACK(geqp3), m_, n_, a, m_, Out(1), Out(2), work_, Reals(2 * n), &info_);
      case Solver::kOrgqr:
        return Sized(LAPACK_OR(orgqr, ungqr), m_, n_, reflectors, a, m_, In(1), work_, &info_);
      case Solver::kOrmqr: {
        // It writes to the reflectors for a moment, and other threads may be reading them.
        const Array own = Scratch(copy_, BytesOfOne(operands_[1]));
        std::memcpy(own.bytes, In(1).bytes, BytesOfOne(operands_[1]));
        const char adjoint = kIsComplex ? 'C' : 'T';
        return Sized(LAPACK_OR(ormqr, unmqr), call_.left_side ? 'L' : 'R',
                     call_.transpose == MatrixTranspose::kNone ? 'N' : adjoint, m_, n_, reflectors,
                     own, order_, In(2), a, m_, work_, &info_);
      }
      case Solver::kSyevd: {
        const int64_t reals = 1 + n * (5 + 2 * n);
        if (reals > INT32_MAX) RefuseSize();
        return Sized(LAPACK_OR(syevd, heevd), job, uplo, n_, a, m_, Out(1), work_, Reals(reals),
                     IfComplex(static_cast<int>(reals)), Integers(3 + 5 * n), 3 + 5 * n_, Out(2));
      }
      case Solver::kGesdd:
        return Sized(
            LAPACK(gesdd), svd_job, m_, n_, a, m_, Out(1), Out(2), m_, Out(3), vt_rows, work_,
            Reals(call_.vectors ? k * std::max(5 * k + 7, 2 * (k + std::max(m_, n_)) + 1) : 7 * k),
            Integers(8 * k), Out(4));
      case Solver::kGesvd:
        return Sized(LAPACK(gesvd), svd_job, svd_job, m_, n_, a, m_, Out(1), Out(2), m_, Out(3),
                     vt_rows, work_, Reals(5 * k), Out(4));
      case Solver::kGeev:
        Sized(LAPACK(geev), call_.left_vectors ? 'V' : 'N', job, n_, a, m_, ValuesFor(1), Out(2),
              m_, Out(3), m_, work_, Reals(2 * n), Out(4));
        return JoinValues(1);
      case Solver::kGees:
        Sized(LAPACK(gees), job, 'N', Array(), n_, a, m_, &info_, ValuesFor(2), Out(1), m_, work_,
              Reals(n), Array(), Out(3));
        return JoinValues(2);
      case Solver::kGehrd:
        return Sized(LAPACK(gehrd), n_, static_cast<int>(call_.low),
                     static_cast<int>(call_.high.value_or(n_)), a, m_, Out(1), work_, &info_);
      case Solver::kSytrd:
        return Sized(LAPACK_OR(sytrd, hetrd), uplo, n_, a, m_, Out(1), Out(2), Out(3), work_,
                     &info_);
    }
  }

  // It is one of BLAS's.
  void Trsm(Array b) {
    const auto trsm = DECLARED(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm);
    const auto solve = [&](auto one) {
      constexpr std::array kTransposes = {CblasNoTrans, CblasTrans, CblasConjTrans};
      trsm(CblasColMajor, call_.left_side ? CblasLeft : CblasRight,
           call_.lower ? CblasLower : CblasUpper, kTransposes[static_cast<int>(call_.transpose)],
           call_.unit_diagonal ? CblasUnit : CblasNonUnit, m_, n_, one, In(1), order_, b, m_);
    };
    if constexpr (kIsComplex) {
      solve(one_.data());
    } else {
      solve(1);
    }
  }

  template <typename... Routines>
  auto Declared(const std::array<const char*, kTypes.size()>& names) {
    if (routine_ == nullptr) routine_ = OpenBlas().Find(names[kTypeNumber]);
    return reinterpret_cast<std::tuple_element_t<kTypeNumber, std::tuple<Routines...>>>(routine_);
  }

  // For a routine that has `work_` among its arguments. It is first asked how much that must be.
  void Sized(auto routine, const auto&... arguments) {
    if (work_.count < 0) {
      Call(routine, arguments...);
      // An f32 may have rounded it down.
      const double count = std::ceil(ToDouble(kType, asked_.Get(0)) * (1 + 0x1p-22)) + 1;
      if (count <= 0 || count >= INT32_MAX) RefuseSize();
      work_ = {Scratch(elements_, static_cast<int64_t>(count) * ByteWidth(kType)),
               static_cast<int>(count)};
    }
    Call(routine, arguments...);
    if (info_ < 0) RefuseSize();  // the count had wrapped around, to one that is too small
  }

  [[noreturn]] void RefuseSize() const {
    Unsupported({}, "a matrix of {} by {} is not supported: LAPACK counts in 32 bits", m_, n_);
  }

  static int64_t BytesOfOne(const Literal& array) {
    return array.shape().bytes() / array.dims()[0];
  }
  Array PartOf(const Literal& array) const { return {array.data() + number_ * BytesOfOne(array)}; }
  Array In(size_t i) const { return PartOf(operands_[i]); }
  Array Out(size_t i) const {
    return staged_.empty() ? PartOf(results_[i]) : Array{staged_[i].get()};
  }
  void Take(size_t i) const { std::memmove(Out(i).bytes, In(i).bytes, BytesOfOne(results_[i])); }

  // `memory` is only ever asked for one size.
  Array Scratch(std::shared_ptr<std::byte>& memory, int64_t bytes) const {
    if (memory == nullptr) memory = AllocateBytes(bytes + 2 * ByteWidth(kType) * std::max(m_, n_));
    return {memory.get()};
  }
  Array Integers(int64_t count) { return Scratch(integers_, 4 * count); }
  // Only the complex routines take this scratch.
  auto Reals(int64_t count) {
    return IfComplex(kIsComplex ? Scratch(reals_, count * ByteWidth(PartType(kType))) : Array());
  }
  static auto IfComplex([[maybe_unused]] auto argument) {
    if constexpr (kIsComplex) {
      return std::tuple(argument);
    } else {
      return std::tuple();
    }
  }

  // The real routines give the two parts of complex values apart, for JoinValues.
  auto ValuesFor([[maybe_unused]] size_t result) {
    if constexpr (kIsComplex) {
      return Out(result);
    } else {
      const Array parts = Scratch(copy_, 2 * ByteWidth(kType) * n_);
      return std::tuple(parts, Array{parts.bytes + n_ * ByteWidth(kType)});
    }
  }
  void JoinValues(size_t result) const {
    const int64_t width = ByteWidth(kType);
    for (int64_t i = 0; i < 2 * int64_t{n_} && !kIsComplex; ++i)
      std::memcpy(Out(result).bytes + i * width, copy_.get() + (i % 2 * n_ + i / 2) * width, width);
  }

  const SolverCall& call_;
  const std::span<const Literal> operands_, results_;
  const int m_, n_, order_;
  void* routine_ = nullptr;
  const Literal one_ = Literal::Filled(Shape(kType), MakeScalar(kType, 1)), asked_ = one_.Clone();
  Workspace work_{{asked_.data()}, -1};
  std::shared_ptr<std::byte> elements_, reals_, integers_, copy_;
  // OpenBLAS 0.3.21's complex gemv reads a row to one column past its end, so it is given scratch,
  // which has room for that.
  std::vector<std::shared_ptr<std::byte>> staged_{kIsComplex ? results_.size() : 0};
  int64_t number_ = 0;
  int info_ = 0;  // of the routines that cannot fail
};

template <size_t kTypeNumber>
void SolveEach(const SolverCall& call, std::span<const Literal> operands,
               std::span<const Literal> results, int64_t first, int64_t end) {
  const OpenBlasLease lease;
  Solving<kTypeNumber> solving(call, operands, results);
  for (int64_t number = first; number < end; ++number) solving.Run(number);
}

}  // namespace

void SolveWithLapack(const SolverCall& call, std::span<const Literal> operands,
                     std::span<const Literal> results, ThreadPool* threads) {
  constexpr int64_t kElementsPerTask = 4096;
  constexpr std::array kByType = {SolveEach<0>, SolveEach<1>, SolveEach<2>, SolveEach<3>};
  const auto solve = kByType[std::ranges::find(kTypes, operands[0].type()) - kTypes.begin()];
  const int64_t count = operands[0].dims()[0];
  const int64_t each = CeilDiv(count, CeilDiv(operands[0].size(), kElementsPerTask));
  // OpenBLAS's eliminations each take one global lock, which outlasts the work on a tiny matrix.
  constexpr int64_t kLargestContended = 64;
  const bool contends = call.Has(kEliminates) && operands[0].size() <= count * kLargestContended;
  const int64_t tasks = threads == nullptr || contends ? 1 : CeilDiv(count, each);
  OpenBlasLease::Reserve(tasks == 1 ? 1 : std::min(tasks, threads->size()));
  if (tasks == 1) return solve(call, operands, results, 0, count);
  threads->ForEach(tasks, [&](int64_t task) {
    solve(call, operands, results, task * each, std::min(count, (task + 1) * each));
  });
}

}  // namespace hlorun
