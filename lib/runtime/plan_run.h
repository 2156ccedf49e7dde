// The one walk over a plan's steps. It binds each step to the addresses of its buffers, as a
// function to call. A backend supplies those for the steps that it has code for, and the host
// drives the rest.
#pragma once

#include "runtime/program.h"
#include "runtime/recycler.h"

namespace hlorun {

class Team;
class ThreadPool;

// A run of a program that has a plan. It owns the arena.
class PlanRun : public Run {
 public:
  DeviceBuffers Enqueue(DeviceBuffers& arguments, HostState& host) override;
  void CopyDonated(std::span<DeviceBuffer> arguments) override;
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

  // Never empty for a launch.
  virtual std::optional<Action> BindNative(const Step& step) = 0;
  // For actions that will be done in turn, again and again.
  virtual Work BindRepeated(const Actions& actions) { return InTurn(actions).work; }
  // For a loop with no known count, whose predicate is true: does `trip`, which ends with the
  // condition, at least once, and no more once the predicate is false.
  virtual Work BindTrips(const Actions& trip, BufferId /*predicate*/) { return BindRepeated(trip); }
  virtual ThreadPool* host_threads() { return nullptr; }
  // Does the backend's own `work`, and waits for it.
  virtual double MillisecondsOf(const Work& work);

  Action Bind(const Step& step);
  Actions Bind(const Steps& steps);
  void CallHost(const CallStep& call);
  // During an execution.
  const LogicalDevice& logical_device() const { return host_->logical_device; }
  static Action InTurn(Actions actions);
  // Drops whatever the actions hold, for a backend that must do so while its members live.
  void Unbind() { bindings_ = {}; }
  // Those of the calls on devices that have run.
  std::vector<std::string_view> SchedulesOfDevices() const;

  std::byte* arena() const { return arena_.get(); }
  const IdVector<BufferId, std::byte*>& addresses() const { return addresses_; }

 private:
  // An argument or a result, which may lie elsewhere each time.
  struct Port {
    BufferId id;
    Recycler recycler;
  };

  // The steps, for one set of the ports' addresses.
  struct Binding {
    std::vector<std::byte*> addresses;
    bool is_profiled = false;
    Work work;
  };

  void Connect(DeviceBuffers& arguments);
  const Work& BoundSteps();
  DeviceBuffers LeavesIn(const BufferIds& ids, std::span<const Shape* const> shapes) const;
  uint64_t ReadScalar(Type type, BufferId id) const;

  Action BindOnHost(const Step& step);
  Action BindOnHost(const WhileStep& loop);
  Action BindOnHost(const ConditionalStep& conditional);
  Action BindOnDevices(const CallStep& call);

  const Plan& plan_;
  const std::vector<const Shape*> result_shapes_;
  const std::shared_ptr<std::byte> arena_;
  std::vector<Port> ports_;                  // the arguments first, in their order
  IdVector<BufferId, DeviceBuffer> memory_;  // a port has some only during an execution
  IdVector<BufferId, std::byte*> addresses_;
  absl::flat_hash_map<const Instruction*, std::unique_ptr<Team>> teams_;
  // The latest first. A state that is fed back and not donated goes to and fro between two.
  std::array<Binding, 2> bindings_;
  HostState* host_ = nullptr;
};

}  // namespace hlorun
