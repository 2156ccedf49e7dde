#include "runtime/cpu/cpu_program.h"

#include <csetjmp>
#include <cstring>

#include "runtime/cpu/host_device.h"
#include "runtime/plan_run.h"
#include "support/memory.h"

namespace hlorun {
namespace {

class CpuRun : public PlanRun {
 public:
  CpuRun(const Program& program, const CpuCode& code, HostDevice& device)
      : PlanRun(program, device, device.Upload(program.plan()->Constants(), {})),
        code_(code),
        threads_(device.threads()),
        scratch_(AllocateBytes(code.scratch_bytes * threads_.size())),
        callbacks_(code.callback_numbers.size()) {}

  std::vector<std::string_view> Schedules() const override {
    return Join(code_.schedules, SchedulesOfDevices());
  }

 private:
  ThreadPool* host_threads() override { return &threads_; }

  std::optional<Action> BindNative(const Step& step) override {
    if (const auto* launch = std::get_if<Launch>(&step.form)) return BindLaunch(*launch);
    if (const auto* copy = std::get_if<Copy>(&step.form))
      return Action{[this, copy] { Perform(*copy); }};
    if (!IsControl(step)) return std::nullopt;
    ForEachStep({&step, 1}, [&](const Step& inner) {
      if (const auto found = code_.callback_numbers.find(&inner);
          found != code_.callback_numbers.end())
        callbacks_[found->second] = Bind(inner).work;
    });
    return Action{[this, function = code_.controls.at(&step)] { RunControl(function); }};
  }

  Action BindLaunch(const Launch& launch) {
    std::vector<std::pair<const CpuCode::Kernel*, std::vector<std::byte*>>> calls;
    for (const CpuCode::Kernel& kernel : code_.routines[launch.routine]) {
      calls.emplace_back().first = &kernel;
      for (const int64_t slot : kernel.slots)
        calls.back().second.push_back(addresses()[launch.buffers[slot]]);
    }
    return {[this, calls = std::move(calls)] {
      for (const auto& [kernel, arguments] : calls) Perform(*kernel, arguments.data());
    }};
  }

  void Perform(const CpuCode::Kernel& kernel, std::byte* const* arguments) {
    const auto run = [&](int64_t first, int64_t end, int64_t thread) {
      kernel.function(arguments, first, end, scratch_.get() + thread * code_.scratch_bytes);
    };
    kernel.is_parallel ? threads_.Run(kernel.tasks, run) : run(0, kernel.tasks, 0);
  }

  void Perform(const Copy& copy) {
    constexpr int64_t kBytesPerTask = 64 << 10;
    const int64_t bytes = plan().buffers[copy.to].bytes();
    threads_.Run(CeilDiv(bytes, kBytesPerTask), [&](int64_t first, int64_t end, int64_t) {
      const int64_t start = first * kBytesPerTask;
      std::memcpy(addresses()[copy.to] + start, addresses()[copy.from] + start,
                  std::min(end * kBytesPerTask, bytes) - start);
    });
  }

  // An exception cannot unwind through compiled code, so it is carried around it.
  void RunControl(ControlFunction* function) {
    if (setjmp(escape_) != 0) std::rethrow_exception(failure_);  // NOLINT(*-avoid-setjmp-longjmp)
    function(std::to_address(addresses().begin()), arena(), scratch_.get(), CallBack, this);
  }

  static void CallBack(void* runner, int64_t first, int64_t end) {
    auto& self = *static_cast<CpuRun*>(runner);
    try {
      for (int64_t number = first; number < end; ++number) self.callbacks_[number]();
      return;
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    std::longjmp(self.escape_, 1);  // NOLINT(*-avoid-setjmp-longjmp)
  }

  const CpuCode& code_;
  ThreadPool& threads_;
  std::shared_ptr<std::byte> scratch_;
  std::vector<Work> callbacks_;
  std::exception_ptr failure_;
  std::jmp_buf escape_{};
};

class CpuProgram : public Program {
 public:
  CpuProgram(LoweredModule lowered, Plan plan, CpuCode code)
      : Program(std::move(lowered)), plan_(std::move(plan)), code_(std::move(code)) {}

  const Plan* plan() const override { return &plan_; }
  std::unique_ptr<Run> NewRun(Device& device) const override {
    return std::make_unique<CpuRun>(*this, code_, dynamic_cast<HostDevice&>(device));
  }

 private:
  Plan plan_;
  CpuCode code_;
};

}  // namespace

std::unique_ptr<const Program> MakeCpuProgram(LoweredModule lowered, Plan plan, CpuCode code) {
  return std::make_unique<CpuProgram>(std::move(lowered), std::move(plan), std::move(code));
}

}  // namespace hlorun
