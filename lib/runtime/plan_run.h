// The one walk over a plan's steps. It binds each step to the addresses of its buffers, as a
// function to call. A backend supplies those for the steps that it has code for, and the host
// drives the rest.
#pragma once

#include "runtime/program.h"
#include "support/stopwatch.h"

namespace hlorun {

class Team;
class ThreadPool;

class PlanRun : public Run {
 public:
  DeviceBuffers Execute(HostState& host) override;
  std::vector<KernelRun> Profile(HostState& host, DeviceBuffers* results) override;
  ~PlanRun() override;

 protected:
  using Work = std::function<void()>;

  struct Action {
    Work work;
    // How much it puts on a GPU's stream, unless the host has to wait for the device meanwhile.
    std::optional<int64_t> launches;
  };
  using Actions = std::vector<Action>;

  // `constants` are the plan's, on the device.
  PlanRun(const Program& program, Device& device, const DeviceBuffers& constants);

  // Never empty for a launch or a copy.
  virtual std::optional<Action> BindNative(const Step& step) = 0;
  // For actions that will be done in turn, again and again.
  virtual Work BindRepeated(const Actions& actions) { return InTurn(actions).work; }
  // For a loop with no known count, whose predicate is true: does `trip`, which ends with the
  // condition, at least once, and no more once the predicate is false.
  virtual Work BindTrips(const Actions& trip, BufferId /*predicate*/) { return BindRepeated(trip); }
  virtual void WaitForDevice() {}
  virtual ThreadPool* host_threads() { return nullptr; }
  // Does the backend's own `work`, and waits for it.
  virtual double MillisecondsOf(const Work& work);

  Action Bind(const Step& step);
  Actions Bind(const Steps& steps);
  void CallHost(const External& call);
  // During an execution.
  const LogicalDevice& logical_device() const { return host_->logical_device; }
  static Action InTurn(Actions actions);
  // Drops whatever the actions hold, for a backend that must do so while its members live.
  void Unbind() { work_ = nullptr; }
  // Those of the calls on devices that have run.
  std::vector<std::string_view> SchedulesOfDevices() const;

  const Plan& plan() const { return plan_; }
  std::byte* arena() const { return arena_.get(); }
  const IdVector<BufferId, std::byte*>& addresses() const { return addresses_; }

 private:
  bool HaveArgumentsMoved() const;
  void PlaceBuffers();
  DeviceBuffer BufferAs(BufferId id, const Shape& shape) const;
  DeviceBuffers LeavesIn(const BufferIds& ids, std::span<const Shape* const> shapes) const;
  uint64_t ReadScalar(Type type, BufferId id) const;

  Action BindOnHost(const Step& step);
  Action BindOnHost(const Repeat& repeat);
  Action BindOnHost(const Choice& choice);
  Action BindOnDevices(const External& call);

  const Plan& plan_;
  const std::vector<const Shape*> result_shapes_;
  std::shared_ptr<std::byte> arena_;
  absl::flat_hash_map<BufferId, DeviceBuffer> constants_;
  IdVector<BufferId, std::byte*> addresses_;
  BufferIds argument_buffers_;
  std::vector<std::unique_ptr<Team>> teams_;  // for each device program
  Work work_;                                 // empty until the steps have been bound
  HostState* host_ = nullptr;
  std::optional<std::vector<KernelRun>> profile_;  // while one is being taken
  Stopwatch clock_;
};

}  // namespace hlorun
