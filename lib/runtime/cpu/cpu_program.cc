#include "runtime/cpu/cpu_program.h"

#include <csetjmp>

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
        scratch_(AllocateBytes(code.scratch_bytes * threads_.size())) {}

  std::vector<std::string_view> Schedules() const override {
    return Join(code_.schedules, SchedulesOfDevices());
  }

 private:
  // The steps that one control function calls back for, whose numbers follow one another.
  struct Callbacks {
    int64_t first = 0;
    std::vector<Work> work;
  };

  ThreadPool* host_threads() override { return &threads_; }

  std::optional<Action> BindNative(const Step& step) override {
    if (const auto* launch = std::get_if<Launch>(&step.form)) return BindLaunch(*launch);
    if (!IsControl(step)) return std::nullopt;
    Callbacks callbacks;
    ForEachStep({&step, 1}, [&](const Step& inner) {
      const auto found = code_.callback_numbers.find(&inner);
      if (found == code_.callback_numbers.end()) return;
      if (callbacks.work.empty()) callbacks.first = found->second;
      callbacks.work.push_back(Bind(inner).work);
    });
    return Action{[this, function = code_.controls.at(&step), callbacks = std::move(callbacks)] {
      callbacks_ = &callbacks;
      RunControl(function);
    }};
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
    if (!kernel.is_parallel) return run(0, kernel.tasks, 0);
    threads_.Run(kernel.tasks, run);
  }

  // An exception cannot unwind through compiled code, so it is carried around it.
  void RunControl(ControlFunction* function) {
    if (setjmp(escape_) != 0) std::rethrow_exception(failure_);  // NOLINT(*-avoid-setjmp-longjmp)
    function(std::to_address(addresses().begin()), arena(), scratch_.get(), CallBack, this);
  }

  static void CallBack(void* runner, int64_t first, int64_t end) {
    auto& self = *static_cast<CpuRun*>(runner);
    try {
      for (int64_t number = first; number < end; ++number)
        self.callbacks_->work[number - self.callbacks_->first]();
      return;
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    std::longjmp(self.escape_, 1);  // NOLINT(*-avoid-setjmp-longjmp)
  }

  const CpuCode& code_;
  ThreadPool& threads_;
  std::shared_ptr<std::byte> scratch_;
  const Callbacks* callbacks_ = nullptr;  // of the control function that is running
  std::exception_ptr failure_;
  std::jmp_buf escape_{};
};

}  // namespace

RunFactory RunsOf(CpuCode code) {
  return [code = std::move(code)](const Program& program, Device& device) {
    return std::make_unique<CpuRun>(program, code, dynamic_cast<HostDevice&>(device));
  };
}

}  // namespace hlorun
