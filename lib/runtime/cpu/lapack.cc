#include "runtime/cpu/lapack.h"

#include <cmath>
#include <cstring>

#include "runtime/cpu/openblas.h"
#include "support/error.h"
#include "support/memory.h"

namespace hlorun {
namespace {

char LetterOf(Type type) {
  return type == Type::kF32 ? 's' : type == Type::kF64 ? 'd' : type == Type::kC64 ? 'c' : 'z';
}

// One routine, for one matrix of the batch after another.
class Solving {
 public:
  Solving(void* function, const SolverCall& call, std::span<const Literal> operands,
          std::span<const Literal> results)
      : function_(function),
        call_(call),
        operands_(operands),
        results_(results),
        type_(operands[0].type()),
        is_complex_(IsComplex(type_)),
        m_(static_cast<int>(operands[0].dims()[2])),
        n_(static_cast<int>(operands[0].dims()[1])),
        uplo_(call.lower ? 'L' : 'U'),
        side_(call.left_side ? 'L' : 'R'),
        job_(call.vectors ? 'V' : 'N') {}

  void Run(int64_t number) {
    number_ = number;
    for (size_t i = 0; i < staged_.size(); ++i) Scratch(staged_[i], BytesOfOne(results_[i]));
    Solve();
    for (size_t i = 0; i < staged_.size(); ++i)
      std::memcpy(PartOf(results_[i]), staged_[i].get(), BytesOfOne(results_[i]));
  }

 private:
  void Solve() {
    std::byte* a = Out(0);
    Take(0);
    const int order = call_.left_side ? m_ : n_;
    const int reflectors = static_cast<int>(operands_.back().dims().back());
    switch (call_.routine) {
      case Solver::kPotrf: return Call(uplo_, n_, a, m_, Out(1));
      case Solver::kTrsm:
        return Call(side_, uplo_, "NTC"[static_cast<int>(call_.transpose)],
                    call_.unit_diagonal ? 'U' : 'N', m_, n_, one_.data(), In(1), order, a, m_);
      case Solver::kGetrf: return Call(m_, n_, a, m_, Out(1), Out(2));
      case Solver::kGeqrf: return WithWork([&] { Call(m_, n_, a, m_, Out(1), work_, &info_); });
      case Solver::kGeqp3:
        Take(1);
        return WithWork([&] {
          CallWithReals(std::tuple(m_, n_, a, m_, Out(1), Out(2), work_), 2 * int64_t{n_}, &info_);
        });
      case Solver::kOrgqr:
        return WithWork([&] { Call(m_, n_, reflectors, a, m_, In(1), work_, &info_); });
      case Solver::kOrmqr: {
        // It writes to the reflectors for a moment, and other threads may be reading them.
        std::byte* own = Scratch(copy_, BytesOfOne(operands_[1]));
        std::memcpy(own, In(1), BytesOfOne(operands_[1]));
        const char transpose = call_.transpose == MatrixTranspose::kNone ? 'N'
                               : is_complex_                             ? 'C'
                                                                         : 'T';
        return WithWork([&] {
          Call(side_, transpose, m_, n_, reflectors, own, order, In(2), a, m_, work_, &info_);
        });
      }
      case Solver::kSyevd: return HermitianEigenvalues(a);
      case Solver::kGesdd:
      case Solver::kGesvd: return SingularValues(a);
      case Solver::kGeev:
      case Solver::kGees: return Eigenvalues(a);
      case Solver::kGehrd: {
        const auto low = static_cast<int>(call_.low),
                   high = static_cast<int>(call_.high.value_or(n_));
        return WithWork([&] { Call(n_, low, high, a, m_, Out(1), work_, &info_); });
      }
      case Solver::kSytrd:
        return WithWork([&] { Call(uplo_, n_, a, m_, Out(1), Out(2), Out(3), work_, &info_); });
    }
  }

  // Stands for two arguments. A count of -1 asks for the best count, in the first element.
  struct Work {
    std::byte* elements;
    int count;
  };

  static int64_t BytesOfOne(const Literal& array) {
    return array.shape().bytes() / array.dims()[0];
  }
  std::byte* PartOf(const Literal& array) const {
    return array.data() + number_ * BytesOfOne(array);
  }
  std::byte* In(size_t i) const { return PartOf(operands_[i]); }
  std::byte* Out(size_t i) const {
    return staged_.empty() ? PartOf(results_[i]) : staged_[i].get();
  }
  void Take(size_t i) const { std::memmove(Out(i), In(i), BytesOfOne(results_[i])); }

  // `memory` is only ever asked for one size.
  std::byte* Scratch(std::shared_ptr<std::byte>& memory, int64_t bytes) const {
    if (memory == nullptr) memory = AllocateBytes(bytes + 2 * ByteWidth(type_) * std::max(m_, n_));
    return memory.get();
  }

  // Fortran takes everything by address, and then the length of each string.
  template <typename T>
  static auto Addresses(const T& argument) {
    if constexpr (std::is_same_v<T, Work>) {
      return std::tuple(argument.elements, &argument.count);
    } else if constexpr (std::is_pointer_v<T>) {
      return std::tuple(argument);
    } else {
      return std::tuple(&argument);
    }
  }
  void Call(const auto&... arguments) const {
    constexpr size_t kLength = 1;
    std::apply(
        [&](auto... all) { reinterpret_cast<void (*)(decltype(all)...)>(function_)(all...); },
        std::tuple_cat(Addresses(arguments)..., std::tuple(kLength, kLength, kLength, kLength)));
  }
  // The complex routines take `count` real numbers more of scratch, before the `last` arguments.
  void CallWithReals(const auto& first, int64_t count, const auto&... last) {
    std::apply(
        [&](const auto&... all) {
          is_complex_ ? Call(all..., Scratch(reals_, count * ByteWidth(PartType(type_))), last...)
                      : Call(all..., last...);
        },
        first);
  }

  [[noreturn]] void RefuseSize() const {
    Unsupported({}, "a matrix of {} by {} is not supported: LAPACK counts in 32 bits", m_, n_);
  }

  void WithWork(absl::FunctionRef<void()> call) {
    if (work_.count < 0) {
      call();
      // An f32 may have rounded it down.
      const double count = std::ceil(ToDouble(type_, asked_.Get(0)) * (1 + 0x1p-22)) + 1;
      if (count <= 0 || count >= INT32_MAX) RefuseSize();
      work_ = {Scratch(elements_, static_cast<int64_t>(count) * ByteWidth(type_)),
               static_cast<int>(count)};
    }
    call();
    if (info_ < 0) RefuseSize();  // the count had wrapped around, to one that is too small
  }

  void HermitianEigenvalues(std::byte* a) {
    const int64_t real_count = 1 + n_ * (5 + 2 * int64_t{n_});
    if (real_count > INT32_MAX) RefuseSize();
    const Work integers{Scratch(integers_, (3 + 5 * int64_t{n_}) * 4), 3 + 5 * n_};
    WithWork([&] {
      if (!is_complex_) return Call(job_, uplo_, n_, a, m_, Out(1), work_, integers, Out(2));
      const Work reals{Scratch(reals_, real_count * ByteWidth(PartType(type_))),
                       static_cast<int>(real_count)};
      Call(job_, uplo_, n_, a, m_, Out(1), work_, reals, integers, Out(2));
    });
  }

  void SingularValues(std::byte* a) {
    const int64_t k = std::min(m_, n_);
    const char job = !call_.vectors ? 'N' : call_.full_matrices ? 'A' : 'S';
    const auto arrays = std::tuple(m_, n_, a, m_, Out(1), Out(2), m_, Out(3),
                                   call_.full_matrices ? n_ : static_cast<int>(k));
    WithWork([&] {
      if (call_.routine == Solver::kGesvd)
        return CallWithReals(std::tuple_cat(std::tuple(job, job), arrays, std::tuple(work_)), 5 * k,
                             Out(4));
      CallWithReals(std::tuple_cat(std::tuple(job), arrays, std::tuple(work_)),
                    call_.vectors ? k * std::max(5 * k + 7, 2 * (k + std::max(m_, n_)) + 1) : 7 * k,
                    Scratch(integers_, 8 * k * 4), Out(4));
    });
  }

  // The real routines give the two parts of the values apart.
  void Eigenvalues(std::byte* a) {
    const int64_t width = ByteWidth(type_);
    const bool is_schur = call_.routine == Solver::kGees;
    std::byte *values = Out(is_schur ? 2 : 1), *parts = Scratch(copy_, 2 * width * n_);
    const auto run = [&](auto... found) {
      constexpr void* kUnused = nullptr;
      WithWork([&] {
        if (is_schur)
          return CallWithReals(
              std::tuple(job_, 'N', kUnused, n_, a, m_, &info_, found..., Out(1), m_, work_), n_,
              kUnused, Out(3));
        CallWithReals(std::tuple(call_.left_vectors ? 'V' : 'N', job_, n_, a, m_, found..., Out(2),
                                 m_, Out(3), m_, work_),
                      2 * int64_t{n_}, Out(4));
      });
    };
    if (is_complex_) return run(values);
    run(parts, parts + n_ * width);
    for (int64_t i = 0; i < 2 * int64_t{n_}; ++i)
      std::memcpy(values + i * width, parts + (i % 2 * n_ + i / 2) * width, width);
  }

  void* const function_;
  const SolverCall& call_;
  const std::span<const Literal> operands_, results_;
  const Type type_;
  const bool is_complex_;
  const int m_, n_;
  const char uplo_, side_, job_;
  const Literal one_ = Literal::Filled(Shape(type_), MakeScalar(type_, 1)), asked_ = one_.Clone();
  Work work_{asked_.data(), -1};
  std::shared_ptr<std::byte> elements_, reals_, integers_, copy_;
  // OpenBLAS 0.3.21's complex gemv reads a row to one column past its end, so it is given scratch,
  // which has room for that.
  std::vector<std::shared_ptr<std::byte>> staged_{is_complex_ ? results_.size() : 0};
  int64_t number_ = 0;
  int info_ = 0;  // of the routines that cannot fail
};

}  // namespace

void SolveWithLapack(const SolverCall& call, std::span<const Literal> operands,
                     std::span<const Literal> results, ThreadPool* threads) {
  constexpr int64_t kElementsPerTask = 4096;
  void* function =
      OpenBlas().Find((LapackName(call.routine, LetterOf(operands[0].type())) + "_").c_str());
  const int64_t count = operands[0].dims()[0];
  const int64_t each = CeilDiv(count, CeilDiv(operands[0].size(), kElementsPerTask));
  const auto run = [&](int64_t first, int64_t end) {
    const OpenBlasLease lease;
    Solving solving(function, call, operands, results);
    for (int64_t number = first; number < end; ++number) solving.Run(number);
  };
  const int64_t tasks = threads == nullptr ? 1 : CeilDiv(count, each);
  OpenBlasLease::Reserve(tasks == 1 ? 1 : std::min(tasks, threads->size()));
  if (tasks == 1) return run(0, count);
  threads->ForEach(tasks,
                   [&](int64_t task) { run(task * each, std::min(count, (task + 1) * each)); });
}

}  // namespace hlorun
