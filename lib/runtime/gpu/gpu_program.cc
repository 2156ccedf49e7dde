// The host waits for the device only to read a predicate or to call out. A stretch of steps that
// needs no such wait is launched one by one the first time, which also warms the libraries up, is
// recorded as a graph the second time, and is then replayed.
#include "runtime/gpu/gpu_program.h"

#include <set>

#include "runtime/footprint.h"
#include "runtime/gpu/gpu_device.h"
#include "runtime/plan_run.h"

namespace hlorun {
namespace {

[[noreturn]] void RefuseSize(const Program& program, const OutOfDeviceMemory& error) {
  MachineFailure("the module does not fit on the GPU. {}\n{}",
                 Footprint::Of(*program.plan()).LargestBuffers(), error.what());
}

class GpuRun : public PlanRun {
 public:
  GpuRun(const Program& program, const GpuCode& code, GpuDevice& device,
         std::shared_ptr<const GpuDevice::Resident> resident)
      : PlanRun(program, device, resident->constants),
        code_(code),
        context_(device.context()),
        platform_(device.platform()),
        resident_(std::move(resident)) {
    int64_t workspace_bytes = 0;
    for (const auto& [call, choice] : code.library_calls) {
      const std::vector<Engine> engines =
          device.libraries().EnginesFor(*call, choice.allows_tf32, choice.rank + 1);
      if (engines.size() <= choice.rank)
        MachineFailure("this GPU's libraries refuse {}, which was compiled for another's",
                       call->name);
      operations_[call] = engines.back().plan;
      workspace_bytes = std::max(workspace_bytes, engines.back().plan->workspace_bytes());
    }
    for (const std::vector<GpuCode::Kernel>& routine : code.routines) {
      for (const GpuCode::Kernel& kernel : routine) {
        if (!kernel.sort) continue;
        const Cub* cub = device.libraries().OpenedCub();
        if (cub == nullptr) MachineFailure("CUB does not start on this GPU, as it did on another");
        sorts_[&kernel] = cub->Plan(*kernel.sort);
        workspace_bytes = std::max(workspace_bytes, sorts_[&kernel]->workspace_bytes());
      }
    }
    workspace_ = context_.Allocate(workspace_bytes);
  }

  ~GpuRun() override {
    const ScopedContext scope(context_);
    Unbind();
    operations_.clear();
  }

  DeviceBuffers Enqueue(DeviceBuffers& arguments, HostState& host) override try {
    const ScopedContext scope(context_);
    DeviceBuffers results = PlanRun::Enqueue(arguments, host);
    if (host.profile && !platform_.has_clock) host.profile->kernels.clear();
    return results;
  } catch (const OutOfDeviceMemory& error) {
    RefuseSize(program(), error);
  }

  void CopyDonated(std::span<DeviceBuffer> arguments) override try {
    PlanRun::CopyDonated(arguments);
  } catch (const OutOfDeviceMemory& error) {
    RefuseSize(program(), error);
  }

  std::vector<std::string_view> Schedules() const override {
    return Join(code_.schedules, replayed_, SchedulesOfDevices());
  }

 private:
  double MillisecondsOf(const Work& work) override { return context_.MillisecondsOf(work); }

  std::optional<Action> BindNative(const Step& step) override {
    if (const auto* launch = std::get_if<Launch>(&step.form)) {
      Actions kernels;
      for (const GpuCode::Kernel& kernel : code_.routines[launch->routine])
        kernels.push_back(BindKernel(kernel, launch->buffers, launch->fusion->name));
      return InTurn(std::move(kernels));
    }
    if (const auto whole = code_.controls.find(&step); whole != code_.controls.end())
      return BindKernel(whole->second.kernel, whole->second.buffers, "a loop or conditional");
    if (operations_.contains(InstructionOf(step)))
      return BindLibraryCall(std::get<CallStep>(step.form));
    const CustomCall* definition = DefinitionOf(*InstructionOf(step));
    if (definition != nullptr && definition->call_on_device)
      return BindUsersCall(std::get<CallStep>(step.form));
    return std::nullopt;
  }

  std::vector<CUdeviceptr> AddressesOf(const BufferIds& buffers) const {
    std::vector<CUdeviceptr> list;
    for (const BufferId buffer : buffers) list.push_back(AsAddress(addresses()[buffer]));
    return list;
  }

  Action BindKernel(const GpuCode::Kernel& kernel, const BufferIds& buffers,
                    std::string_view purpose) {
    if (kernel.sort) {
      return {[this, purpose, sort = sorts_.at(&kernel).get(),
               arrays = AddressesOf(Pick(buffers, kernel.slots))] {
                sort->Enqueue(std::span(arrays).first(2), std::span(arrays).last(2), *workspace_,
                              purpose);
              },
              1};
    }
    return {[this, &kernel, purpose,
             function =
                 context_.FindKernel(resident_->module, kernel.name, kernel.dynamic_shared_bytes),
             arguments = AddressesOf(Pick(buffers, kernel.slots))]() mutable {
              context_.Launch(function, kernel.blocks, kernel.block_size,
                              kernel.dynamic_shared_bytes, arguments, purpose);
            },
            1};
  }

  Action BindLibraryCall(const CallStep& call) {
    return {[this, &call, operation = operations_.at(call.instruction).get(),
             operands = AddressesOf(call.inputs), results = AddressesOf(call.outputs)] {
              operation->Enqueue(operands, results, *workspace_, call.instruction->name);
            },
            operations_.at(call.instruction)->can_be_recorded() ? std::optional(1) : std::nullopt};
  }

  // A user's code shows which machine it was written for when it is first called.
  Action BindUsersCall(const CallStep& call) {
    return {[this, &call, needs_device = false]() mutable {
      try {
        if (!needs_device) return CallHost(call);
      } catch (const NeedsDevice&) {
        needs_device = true;
      }
      std::vector<void*> arrays;
      for (const BufferId buffer : Join(call.inputs, call.outputs))
        arrays.push_back(addresses()[buffer]);
      platform_.lend_stream();
      const Instruction& x = *call.instruction;
      std::vector<std::shared_ptr<std::byte>> scratch;
      DefinitionOf(x)->call_on_device(
          x,
          {std::span(arrays).first(call.inputs.size()), std::span(arrays).last(call.outputs.size()),
           context_.stream(),
           [&](int64_t bytes) { return scratch.emplace_back(device().Allocate(bytes)); },
           [&](const void* from, void* to, int64_t bytes) {
             context_.Copy(AsAddress(from), AsAddress(to), bytes);
           }},
          logical_device());
      if (!scratch.empty()) context_.Synchronize();
    }};
  }

  Work BindRepeated(const Actions& actions) override {
    Actions outer, stretch;
    for (const Action& action : actions) {
      if (!action.launches) outer.push_back({Replayed(InTurn(std::exchange(stretch, {})))});
      (action.launches ? stretch : outer).push_back(action);
    }
    outer.push_back({Replayed(InTurn(std::move(stretch)))});
    return InTurn(std::move(outer)).work;
  }

  Work Replayed(const Action& stretch) {
    if (stretch.launches < 2) return stretch.work;
    return [this, work = stretch.work, runs = 0LL, graph = CudaContext::Graph()]() mutable {
      if (++runs == 2) {
        Stopwatch stopwatch;
        graph = context_.Capture(work);
        stopwatch.Lap(graph ? "recording a graph" : "failing to record a graph");
      }
      if (!graph) return work();
      replayed_.insert("graph");
      context_.Launch(graph);
    };
  }

  Work BindTrips(const Actions& actions, BufferId predicate) override {
    const Action trip = InTurn(actions);
    if (!trip.launches) return BindRepeated(actions);
    return [this, trip, once = Replayed(trip), address = AsAddress(addresses()[predicate]),
            trips_left = platform_.trips_before_while_node, loop = CudaContext::Graph()]() mutable {
      if (--trips_left == 0) loop = context_.CaptureLoop(trip.work, address);
      if (!loop) return once();
      replayed_.insert("while-node");
      context_.Launch(loop);
    };
  }

  const GpuCode& code_;
  const CudaContext& context_;
  const Platform& platform_;
  std::shared_ptr<const GpuDevice::Resident> resident_;
  absl::flat_hash_map<const Instruction*, std::shared_ptr<Operation>> operations_;
  absl::flat_hash_map<const GpuCode::Kernel*, std::shared_ptr<Operation>> sorts_;
  CudaContext::Memory workspace_;
  std::set<std::string_view> replayed_;  // the kinds of graph
};

}  // namespace

RunFactory RunsOf(GpuCode code) {
  return [code = std::move(code)](const Program& program, Device& device) {
    auto& gpu = dynamic_cast<GpuDevice&>(device);
    const ScopedContext scope(gpu.context());
    try {
      const auto resident = gpu.ResidentOf(&program, [&] {
        return GpuDevice::Resident{
            code.images.empty() ? nullptr : gpu.context().LoadModule(code.images),
            gpu.Upload(program.plan()->Constants(), {})};
      });
      return std::make_unique<GpuRun>(program, code, gpu, resident);
    } catch (const OutOfDeviceMemory& error) {
      RefuseSize(program, error);
    }
  };
}

}  // namespace hlorun
