// The host waits for the device only to read a predicate or an outfeed. A stretch of steps that
// needs no such wait is launched one by one the first time, which also warms the libraries up, is
// recorded as a graph the second time, and is then replayed.
#include "codegen/gpu/executable.h"

#include "codegen/footprint.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::gpu {
namespace {

// A counted loop is written out within a graph up to this size, and beyond it replays its body.
constexpr int64_t kLargestGraph = 4096;

class GpuExecutable : public Executable {
 public:
  GpuExecutable(Shape result, Program program, std::vector<Entry> entries,
                std::unique_ptr<Libraries> libraries)
      : result_(std::move(result)),
        program_(std::move(program)),
        entries_(std::move(entries)),
        libraries_(std::move(libraries)),
        device_(libraries_->device()) {
    for (const Entry& entry : entries_) {
      loaded_[entry.kernel != nullptr ? static_cast<const void*>(entry.kernel) : entry.control] = {
          &entry, device_.FindKernel(entry.name)};
    }
  }

  void Load(std::span<const Literal> arguments) override {
    const std::vector<Literal> leaves = Literal::LeavesOf(arguments);
    int64_t given_bytes = 0;
    for (const Buffer& buffer : program_.buffers)
      given_bytes +=
          buffer.kind == Buffer::Kind::kArena ? 0 : RoundUp(buffer.bytes(), kDeviceAlignment);
    try {
      arena_ = device_.Allocate(program_.arena_bytes);
      given_ = device_.Allocate(given_bytes);
      workspace_ = device_.Allocate(libraries_->workspace_bytes());
    } catch (const Error& error) {
      MachineFailure("the module does not fit on the GPU. {}\n{}",
                     Footprint::Of(program_).LargestBuffers(), error.what());
    }
    addresses_.clear();
    for (CUdeviceptr next = *given_; const Buffer& buffer : program_.buffers) {
      addresses_.push_back(buffer.kind == Buffer::Kind::kArena ? *arena_ + buffer.place : next);
      if (buffer.kind == Buffer::Kind::kArena) continue;
      Upload(buffer.kind == Buffer::Kind::kArgument ? leaves[buffer.place] : buffer.constant, next);
      next += RoundUp(buffer.bytes(), kDeviceAlignment);
    }
    run_ = WithGraphs(Bind(program_.steps));
  }

  void Run(HostState& host) override {
    host_ = &host;
    run_();
    device_.Synchronize();
  }

  std::vector<BufferLife> Buffers() const override { return LivesOf(program_); }
  Literal Result() override { return Download(result_, program_.results); }

 private:
  using Work = std::function<void()>;

  struct Action {
    Work work;
    std::optional<int64_t> launches;  // that it adds to a graph, if it can be in one
  };
  using Actions = std::vector<Action>;

  void Upload(const Literal& leaf, CUdeviceptr to) {
    device_.Upload({leaf.data(), static_cast<size_t>(leaf.shape().bytes())}, to);
  }

  Literal Download(const Shape& shape, const Dims& buffers) {
    Literal value(shape);
    for (size_t i = 0; const Literal& leaf : value.Leaves()) {
      device_.Download(addresses_[buffers[i++]],
                       {leaf.data(), static_cast<size_t>(leaf.shape().bytes())});
    }
    return value;
  }

  uint64_t ReadScalar(Type type, int64_t buffer) {
    return Download(Shape(type), {buffer}).Get(0).bits;
  }

  std::vector<CUdeviceptr> AddressesOf(const Dims& buffers) const {
    std::vector<CUdeviceptr> addresses;
    for (const int64_t buffer : buffers) addresses.push_back(addresses_[buffer]);
    return addresses;
  }

  static Action InTurn(const Actions& actions) {
    std::optional<int64_t> launches = 0;
    for (const Action& action : actions)
      launches =
          launches && action.launches ? std::optional(*launches + *action.launches) : std::nullopt;
    return {[actions] {
              for (const Action& action : actions) action.work();
            },
            launches};
  }

  Work Replayed(const Action& stretch) {
    if (stretch.launches < 2) return stretch.work;
    return [this, work = stretch.work, runs = 0LL, graph = Device::Graph()]() mutable {
      if (++runs == 2) {
        Stopwatch stopwatch;
        graph = device_.Capture(work);
        stopwatch.Lap(graph ? "recording a graph" : "failing to record a graph");
      }
      graph ? device_.Launch(graph) : work();
    };
  }

  Work WithGraphs(const Actions& actions) {
    Actions outer, stretch;
    for (const Action& action : actions) {
      if (!action.launches) outer.push_back({Replayed(InTurn(std::exchange(stretch, {})))});
      (action.launches ? stretch : outer).push_back(action);
    }
    outer.push_back({Replayed(InTurn(stretch))});
    return InTurn(outer).work;
  }

  Actions Bind(const Steps& steps) {
    Actions actions;
    for (const Step& step : steps) {
      actions.push_back(loaded_.contains(&step)
                            ? Start(&step, {}, "a loop or conditional")
                            : std::visit([&](const auto& form) { return Bind(form); }, step.form));
    }
    return actions;
  }

  // A kernel's parameters are slots among `buffers`.
  Action Start(const void* code, const Dims& buffers, std::string_view purpose) {
    const auto [entry, function] = loaded_.at(code);
    return {[=, this,
             arguments = AddressesOf(entry->kernel != nullptr ? Pick(buffers, entry->parameters)
                                                              : entry->parameters)]() mutable {
              device_.Launch(function, entry->blocks, entry->block_size, arguments, purpose);
            },
            1};
  }

  Action Bind(const Launch& launch) {
    Actions kernels;
    for (const Kernel& kernel : program_.routines[launch.routine].kernels)
      kernels.push_back(Start(&kernel, launch.buffers, launch.fusion->name));
    return InTurn(kernels);
  }

  Action Bind(const Copy& copy) {
    return {[this, copy] {
              device_.Copy(addresses_[copy.from], addresses_[copy.to],
                           program_.buffers[copy.to].bytes());
            },
            1};
  }

  Action Bind(const External& call) {
    const Instruction& x = *call.instruction;
    if (!x.Has(kSideEffect)) {
      return {[this, &x, plan = libraries_->PlanFor(x),
               buffers = AddressesOf(Join(call.inputs, Dims{call.outputs[0]}))] {
                plan->Enqueue(buffers, *workspace_, x.name);
              },
              1};
    }
    return {[this, &x, &call] {
      const Literal data =
          x.Is(Op::kOutfeed) ? Download(x.operand(0)->shape, call.inputs) : Literal();
      for (size_t i = 0; const Literal& leaf : host_->Perform(x, data).Leaves())
        Upload(leaf, addresses_[call.outputs[i++]]);
    }};
  }

  Action Bind(const Repeat& repeat) {
    const Actions body = Bind(repeat.body);
    if (!repeat.trip_count) {
      const Actions condition = Bind(repeat.condition);
      return {[this, &repeat, test = WithGraphs(condition),
               step_and_test = WithGraphs(Join(body, condition))] {
        for (test(); ReadScalar(Type::kPred, repeat.predicate) != 0;) step_and_test();
      }};
    }
    const Action once = InTurn(body);
    const int64_t trips = *repeat.trip_count;
    const bool is_written_out = once.launches && *once.launches * trips <= kLargestGraph;
    return {[trips, step = is_written_out ? once.work : WithGraphs(body)] {
              for (int64_t trip = 0; trip < trips; ++trip) step();
            },
            is_written_out ? std::optional(*once.launches * trips) : std::nullopt};
  }

  Action Bind(const Choice& choice) {
    std::vector<Work> branches;
    for (const Steps& branch : choice.branches) branches.push_back(WithGraphs(Bind(branch)));
    return {[this, &choice, branches] {
      const uint64_t branch = choice.is_by_predicate ? 1 - ReadScalar(Type::kPred, choice.selector)
                                                     : ReadScalar(Type::kU32, choice.selector);
      branches[std::min<uint64_t>(branch, branches.size() - 1)]();
    }};
  }

  Shape result_;
  Program program_;
  std::vector<Entry> entries_;
  std::unique_ptr<Libraries> libraries_;
  Device& device_;
  absl::flat_hash_map<const void*, std::pair<const Entry*, CUfunction>>
      loaded_;                                // by kernel, or by control step
  Device::Memory arena_, given_, workspace_;  // the second holds arguments and constants
  std::vector<CUdeviceptr> addresses_;        // by buffer
  Work run_;
  HostState* host_ = nullptr;
};

}  // namespace

std::unique_ptr<Executable> MakeExecutable(const Shape& result, Program program,
                                           std::vector<Entry> entries,
                                           std::unique_ptr<Libraries> libraries) {
  return std::make_unique<GpuExecutable>(result, std::move(program), std::move(entries),
                                         std::move(libraries));
}

}  // namespace hlorun::codegen::gpu
