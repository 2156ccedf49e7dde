#include "codegen/cpu/executable.h"

#include <csetjmp>
#include <cstring>

#include "codegen/cpu/schedules/vectors.h"
#include "runtime/cpu/thread_pool.h"
#include "support/memory.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::cpu {
namespace {

class CpuExecutable : public Executable {
 public:
  CpuExecutable(Shape result, Program program, Functions functions,
                const std::vector<std::string>& objects, std::shared_ptr<std::byte> arena)
      : result_(std::move(result)),
        program_(std::move(program)),
        functions_(std::move(functions)),
        code_(objects),
        arena_(std::move(arena)) {
    for (const Function& function : functions_.list) {
      if (function.kernel != nullptr)
        kernels_[function.kernel] = code_.Find<KernelFunction>(function.name);
      if (function.control != nullptr)
        controls_[function.control] = code_.Find<ControlFunction>(function.name);
    }
  }

  void Load(std::span<const Literal> arguments) override {
    scratch_ = AllocateBytes(scratch_bytes_ * pool_.size());
    const std::vector<Literal> leaves = Literal::LeavesOf(arguments);
    values_.clear();
    addresses_.clear();
    for (const Buffer& buffer : program_.buffers) {
      values_.push_back(buffer.kind == Buffer::Kind::kArgument ? leaves[buffer.place]
                        : buffer.kind == Buffer::Kind::kConstant
                            ? buffer.constant
                            : Literal(buffer.shape, {arena_, arena_.get() + buffer.place}));
      addresses_.push_back(values_.back().data());
    }
    outermost_.clear();
    callbacks_.clear();
    for (const Step& step : program_.steps) outermost_.push_back(Bind(step));
    for (const Step* step : functions_.callbacks) callbacks_.push_back(Bind(*step));
  }

  void Run(HostState& host) override {
    host_ = &host;
    for (const Action& action : outermost_) action();
  }

  std::vector<KernelRun> Profile(HostState& host) override {
    std::vector<KernelRun> runs;
    const Stopwatch clock;
    const auto timed = [&](const Step& step, const Action& action) -> Action {
      return [&, instruction = InstructionOf(step), action] {
        const double start = clock.milliseconds();
        action();
        if (instruction != nullptr)
          runs.push_back({instruction, start, clock.milliseconds() - start});
      };
    };
    const auto plain = std::pair(outermost_, callbacks_);
    for (size_t i = 0; i < outermost_.size(); ++i)
      outermost_[i] = timed(program_.steps[i], outermost_[i]);
    for (size_t i = 0; i < callbacks_.size(); ++i)
      callbacks_[i] = timed(*functions_.callbacks[i], callbacks_[i]);
    Run(host);
    std::tie(outermost_, callbacks_) = plain;
    return runs;
  }

  std::vector<BufferLife> Buffers() const override { return LivesOf(program_); }
  Literal Result() override { return ValueOf(result_, program_.results); }

 private:
  using Action = std::function<void()>;

  struct BoundKernel {
    KernelFunction* function;
    std::vector<std::byte*> arguments;
    int64_t tasks;
    bool is_parallel;
  };

  Literal ValueOf(const Shape& shape, const Dims& buffers) const {
    std::vector<Literal> leaves;
    for (const Shape* leaf : shape.Leaves())
      leaves.push_back(values_[buffers[leaves.size()]].ViewAs(*leaf));
    return Literal::FromLeaves(shape, leaves);
  }

  Action Bind(const Step& step) {
    if (const auto* launch = std::get_if<Launch>(&step.form)) return Bind(*launch);
    if (const auto* copy = std::get_if<Copy>(&step.form)) return [this, copy] { Perform(*copy); };
    if (const auto* call = std::get_if<External>(&step.form))
      return [this, call] { Perform(*call); };
    return [this, function = controls_.at(&step)] { RunControl(function); };
  }

  Action Bind(const Launch& launch) {
    std::vector<BoundKernel> kernels;
    for (const Kernel& kernel : program_.routines[launch.routine].kernels) {
      kernels.push_back({kernels_.at(&kernel),
                         {},
                         kernel.task_count,
                         kernel.task_count > 1 && TaskCountFor(kernel.work) > 1});
      for (const int64_t slot : SlotsOf(kernel))
        kernels.back().arguments.push_back(addresses_[launch.buffers[slot]]);
    }
    return [this, kernels = std::move(kernels)] {
      for (const BoundKernel& kernel : kernels) {
        const auto run = [&](int64_t first, int64_t end, int64_t thread) {
          kernel.function(kernel.arguments.data(), first, end,
                          scratch_.get() + thread * scratch_bytes_);
        };
        kernel.is_parallel ? pool_.Run(kernel.tasks, run) : run(0, kernel.tasks, 0);
      }
    };
  }

  void Perform(const Copy& copy) {
    constexpr int64_t kBytesPerTask = 64 << 10;
    const int64_t bytes = program_.buffers[copy.to].bytes();
    pool_.Run(CeilDiv(bytes, kBytesPerTask), [&](int64_t first, int64_t end, int64_t) {
      const int64_t start = first * kBytesPerTask;
      std::memcpy(addresses_[copy.to] + start, addresses_[copy.from] + start,
                  std::min(end * kBytesPerTask, bytes) - start);
    });
  }

  void Perform(const External& call) {
    const Instruction& effect = *call.instruction;
    const Literal data = effect.Is(Op::kOutfeed)
                             ? ValueOf(effect.operand(0)->shape, call.inputs).Clone()
                             : Literal();
    for (size_t i = 0; const Literal& leaf : host_->Perform(effect, data).Leaves()) {
      std::copy_n(leaf.data(), leaf.shape().bytes(), addresses_[call.outputs[i++]]);
    }
  }

  // An exception cannot unwind through compiled code, so it is carried around it.
  void RunControl(ControlFunction* function) {
    if (setjmp(escape_) != 0) std::rethrow_exception(failure_);  // NOLINT(*-avoid-setjmp-longjmp)
    function(addresses_.data(), arena_.get(), scratch_.get(), CallBack, this);
  }

  static void CallBack(void* runner, int64_t first, int64_t end) {
    auto& self = *static_cast<CpuExecutable*>(runner);
    try {
      for (int64_t number = first; number < end; ++number) self.callbacks_[number]();
      return;
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    std::longjmp(self.escape_, 1);  // NOLINT(*-avoid-setjmp-longjmp)
  }

  ThreadPool& pool_ = ThreadPool::Shared();
  Shape result_;
  Program program_;
  Functions functions_;
  LoadedCode code_;
  absl::flat_hash_map<const Kernel*, KernelFunction*> kernels_;
  absl::flat_hash_map<const Step*, ControlFunction*> controls_;
  int64_t scratch_bytes_ = ScratchBytes(program_);  // for each thread

  std::shared_ptr<std::byte> arena_, scratch_;
  std::vector<Literal> values_;  // by buffer
  std::vector<std::byte*> addresses_;
  std::vector<Action> outermost_, callbacks_;
  HostState* host_ = nullptr;
  std::exception_ptr failure_;
  std::jmp_buf escape_{};
};

}  // namespace

std::unique_ptr<Executable> MakeExecutable(const Shape& result, Program program,
                                           Functions functions,
                                           const std::vector<std::string>& objects,
                                           std::shared_ptr<std::byte> arena) {
  return std::make_unique<CpuExecutable>(result, std::move(program), std::move(functions), objects,
                                         std::move(arena));
}

}  // namespace hlorun::codegen::cpu
