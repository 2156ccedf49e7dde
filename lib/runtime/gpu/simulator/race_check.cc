#include <absl/cleanup/cleanup.h>

#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

// Each order has a run of its own, so that the first sees just what a run on a GPU would.
class RaceCheckedRun : public Run {
 public:
  RaceCheckedRun(const Program& program, Device& device, const RunFactory& new_run)
      : Run(program, device), run_(new_run(program, device)), new_run_(new_run) {}

  DeviceBuffers Enqueue(DeviceBuffers& arguments, HostState& host) override {
    if (host.checkpoint.device) return run_->Enqueue(arguments, host);  // its caller goes twice
    HostState again = host;
    const Literal other = InAscendingOrder(arguments, again);
    DeviceBuffers results = run_->Enqueue(arguments, host);
    if (other != Download(results) || host.outfeed != again.outfeed)
      Bug("the result depends on the order of the GPU's threads");
    return results;
  }

  void CopyDonated(std::span<DeviceBuffer> arguments) override { run_->CopyDonated(arguments); }
  DeviceBuffers Upload(std::span<const Literal> values) override { return run_->Upload(values); }
  Literal Download(const DeviceBuffers& results) const override { return run_->Download(results); }
  std::vector<std::string_view> Schedules() const override { return run_->Schedules(); }

 private:
  Literal InAscendingOrder(const DeviceBuffers& arguments, HostState& host) {
    const absl::Cleanup restore = [] { CurrentThreadOrder() = ThreadOrder::kDescending; };
    CurrentThreadOrder() = ThreadOrder::kAscending;
    if (!ascending_) ascending_ = new_run_(program(), device());
    return Download(ascending_->Execute(arguments, host));
  }

  const std::unique_ptr<Run> run_;
  std::unique_ptr<Run> ascending_;
  const RunFactory& new_run_;
};

}  // namespace

RunFactory CheckingForRaces(RunFactory new_run) {
  return [new_run = std::move(new_run)](const Program& program, Device& device) {
    return std::make_unique<RaceCheckedRun>(program, device, new_run);
  };
}

}  // namespace hlorun::simulator
